"""Take the screenshot of the editor: `python -m docs.scripts.editor`."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pyvips

from tests.editor.driver import chromium, opened, running

ROOT = Path(__file__).parents[2]
PHOTOS = [ROOT / f"sample_images/{name}.jpg" for name in ("coffee", "astronaut", "rocket", "cat")]

with (
    TemporaryDirectory() as folder,
    chromium() as browser,
    running(PHOTOS, folder) as (_, address),
    opened(browser, address, 1280, 780) as editor,
):
    editor.drag((68, 8), (490, 394))
    editor.drag((440, 130), (458, 160), (468, 195))
    editor.click("Background")
    editor.drag((92, 318), (118, 352), (158, 378))
    screenshot = pyvips.Image.new_from_buffer(editor.page.screenshot(), "")
    screenshot.pngsave(str(ROOT / "docs/images/editor.png"), palette=True, effort=10)

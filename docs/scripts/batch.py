"""Make the picture of the contact sheet: `python docs/scripts/batch.py`."""

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[2]
BOXES = """image,x,y,width,height,class
coffee.jpg,70,10,415,385,saucer
coffee.jpg,170,15,245,290,cup
rocket.jpg,300,118,45,292,rocket
astronaut.jpg,15,8,355,504,person
cat.jpg,0,0,400,300,cat
"""

with TemporaryDirectory() as folder, sync_playwright() as playwright:
    Path(folder, "boxes.csv").write_text(BOXES)
    command = ["grabseg", "batch", "boxes.csv", "--images", ROOT / "sample_images", "-o", "masks"]
    subprocess.run(command, cwd=folder, check=True)
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 900, "height": 350})
    page.goto(Path(folder, "masks/review.html").as_uri())
    page.screenshot(path=ROOT / "docs/images/batch-review.png")

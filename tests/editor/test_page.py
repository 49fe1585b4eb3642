"""Both jobs in real Chromium, from the first drag to the saved files."""

import io
import shlex
from pathlib import Path

import numpy as np
import pytest
from editor.driver import CHROMIUM, chromium, opened, running
from editor.scenes import BLUE, GREY, RED, assert_reproduces, disc, photo, read

from grabseg.editor.cutting import Cutting
from grabseg.editor.document import Document
from grabseg.editor.server import serving
from grabseg.segment.options import CutOptions

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs `chromium` on the PATH")

BOX = (80, 30), (320, 270)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


def served(*names):
    paths = [photo(name, (disc(200, 150, 100), RED)) for name in names]
    return serving([Document(Cutting(path, CutOptions()), Path()) for path in paths])


def colour_at(editor, point, pane=0):
    """What the screen shows at a place of the picture."""
    [(x, y)] = editor.on_screen([point], pane)
    editor.page.mouse.move(0, 0)
    shot = editor.page.screenshot(clip={"x": x, "y": y, "width": 1, "height": 1})
    return read(io.BytesIO(shot))[0, 0, :3].astype(int)


def shows(editor, point, colour, pane=0):
    return np.abs(colour_at(editor, point, pane) - colour).max() < 16


def test_a_photo_is_cut_corrected_saved_and_continued(browser):
    body, part = disc(170, 150, 80, scale=4), disc(270, 150, 35, scale=4)
    photo("a.png", (part, BLUE), (body, RED))
    on_body, on_part = (600, 600), (1160, 600)
    with running(["a.png"], ".") as (_, address), opened(browser, address) as editor:
        editor.drag((320, 240), (1260, 960))
        editor.drag((1060, 540), (1100, 660))
        assert shows(editor, on_body, RED) and shows(editor, on_part, BLUE)
        assert not shows(editor, (100, 100), GREY), "the background is dimmed"

        editor.click("Background")
        editor.press("]")
        editor.drag((1055, 525), (1105, 675))
        editor.click("Cut-out")
        editor.wait_for_detail("result")
        assert shows(editor, on_body, RED) and colour_at(editor, on_part).min() > 200
        editor.press("Control+z")
        assert shows(editor, on_part, BLUE)

        editor.page.reload()
        editor.wait()
        editor.click("Redo")
        editor.click("Uncertainty")
        assert np.ptp(colour_at(editor, on_body)) < 60, "a sure part is shown in grey"
        render, edit = editor.save()
    assert np.mean((read("a.cutout.png")[..., 3] > 127) != body) < 0.001
    assert_reproduces(render)

    with running(shlex.split(edit)[2:], ".") as (_, address), opened(browser, address) as editor:
        assert colour_at(editor, (1080, 600))[0] > 150, "the red stroke is back"
        editor.save()
    assert Path("a-2.cutout.png").read_bytes() == Path("a.cutout.png").read_bytes()


def test_a_montage_takes_what_is_painted_from_each_frame(browser):
    places = [(100, 150), (200, 80), (300, 200)]
    frames = [photo(f"{n}.png", (disc(*place, 25), RED)) for n, place in enumerate(places)]
    arguments = ["--montage", "--no-align", *frames]
    with running(arguments, ".") as (_, address), opened(browser, address) as editor:
        editor.click("Result")
        assert shows(editor, places[0], RED) and shows(editor, places[0], GREY, pane=1)
        editor.press("ArrowRight")
        editor.drag((195, 72), (205, 72))
        editor.page.get_by_title("2.png").click()
        editor.wait()
        editor.drag((295, 192), (305, 192))
        assert shows(editor, (300, 215), RED, pane=1) and shows(editor, (200, 95), RED, pane=1)
        editor.page.get_by_label("Elsewhere keep").select_option("any")
        editor.wait()
        editor.press("Control+z")
        render, _ = editor.save()
    red = read("montage.png")[..., 0] > 170
    assert np.array_equal(red, disc(*places[1], 25) | disc(*places[2], 25))
    assert_reproduces(render)


def test_photos_keep_their_work_and_their_names_stay_text(browser):
    name = "<img src=x onerror=alert(1)>.png"
    with served(name, "b.png") as address, opened(browser, address) as editor:
        editor.drag(*BOX)
        editor.press("ArrowRight")
        assert shows(editor, (20, 20), GREY)
        editor.page.reload()
        editor.wait()
        assert editor.page.inner_text("h1") == "b.png"
        editor.press("ArrowLeft")
        assert editor.page.inner_text("h1") == name and not shows(editor, (20, 20), GREY)
        assert name in shlex.split(editor.save()[0])
        assert not editor.page.locator("img[src=x]").count()


def test_strokes_land_under_the_pointer_after_zooming_and_moving(browser):
    with served("a.png") as address, opened(browser, address, device_scale_factor=2) as editor:
        editor.drag(*BOX)
        [before] = editor.on_screen([(220, 140)])
        editor.page.mouse.move(*before)
        editor.page.mouse.wheel(0, -200)
        editor.press("+")
        editor.page.keyboard.down("Space")
        editor.drag((200, 150), (180, 160))
        editor.page.keyboard.up("Space")
        assert editor.on_screen([(220, 140)]) != [before]
        editor.press("2")
        editor.drag((220, 140))
        editor.save()
    marked = np.argwhere(read("a.scribbles.png"))
    assert np.allclose(marked.mean(axis=0) + 0.5, (140, 220), atol=0.75) and len(marked) < 30


def test_a_finger_or_a_pen_paints_and_two_fingers_zoom(browser):
    with served("a.png") as address, opened(browser, address, 820, 1180, has_touch=True) as editor:
        device = editor.page.context.new_cdp_session(editor.page)

        def touch(*moments):
            places = [editor.on_screen(fingers) for fingers in moments]
            for kind, fingers in zip(["Start", "Move", "End"], [*places, []], strict=True):
                points = [{"x": x, "y": y, "id": n} for n, (x, y) in enumerate(fingers)]
                device.send(
                    "Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points}
                )
            editor.wait()

        touch(BOX[:1], BOX[1:])
        scale = editor.ask("viewport", "viewport.scale")
        touch([(170, 150), (230, 150)], [(140, 150), (260, 150)])
        assert editor.ask("viewport", "viewport.scale") == pytest.approx(2 * scale, rel=0.05)
        editor.press("2")
        [(x, y)] = editor.on_screen([(200, 120)])
        for kind in "mousePressed", "mouseReleased":
            pen = {"pointerType": "pen", "button": "left", "clickCount": 1}
            device.send("Input.dispatchMouseEvent", {"type": kind, "x": x, "y": y, **pen})
        touch([(200, 180)], [(220, 180)])  # The hand that holds the pen.
        editor.save()
    marked = np.argwhere(read("a.scribbles.png"))
    assert np.abs(marked - (120, 200)).max() < 5


def test_the_page_says_when_the_server_has_stopped(browser):
    server = served("a.png")
    with opened(browser, server.__enter__()) as editor:
        server.__exit__(None, None, None)
        editor.drag(*BOX)
        assert "has stopped" in editor.page.get_by_role("alert").inner_text()

"""Using the editor as a person does: the real command, and its page in headless Chromium."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
GRABSEG = str(Path(sys.executable).with_name("grabseg"))

_NEXT_FRAME = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        # Chromium's sandbox refuses to run as root.
        sandbox = os.geteuid() != 0
        browser = playwright.chromium.launch(executable_path=CHROMIUM, chromium_sandbox=sandbox)
        yield browser
        browser.close()


@contextmanager
def running(arguments, folder):
    """The process of `grabseg edit`, and the address that it printed."""
    command = [GRABSEG, "edit", "--no-browser", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=folder, **pipes) as process:
        try:
            address = process.stdout.readline().strip()
            assert address, process.stderr.read()
            yield process, address
        finally:
            process.kill()


@contextmanager
def opened(browser, address, width=1366, height=800, **device):
    """The editor's page. It must raise no error, and load nothing from anywhere else."""
    faults = []
    with browser.new_context(viewport={"width": width, "height": height}, **device) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("request", lambda sent: sent.url.startswith(address) or faults.append(sent.url))
        page.goto(address)
        yield Editor(page)
    assert not faults


class Editor:
    """Actions on the page, with places given in pixels of the picture."""

    def __init__(self, page):
        self.page = page
        self.wait()

    def wait(self):
        """Until the page has drawn the answer to everything that it was asked."""
        self.page.evaluate(_NEXT_FRAME)
        self.page.wait_for_selector("main[aria-busy=false]", timeout=120_000)

    def wait_for_detail(self, name):
        """Until the page shows its `source`, its `result` or its `outlined` at full size."""
        while not self.ask("store", f"Boolean(store.details.{name})"):
            assert not self.ask("store", "store.problem")
            self.page.wait_for_timeout(20)
        self.wait()

    def ask(self, module, expression):
        """Evaluate an expression on the object that one of the page's modules is named after."""
        return self.page.evaluate(
            f"import('./static/{module}.js').then(({{{module}}}) => {expression})"
        )

    def on_screen(self, points, pane=0):
        x, y, scale = self.ask("viewport", "[viewport.x, viewport.y, viewport.scale]")
        corner = self.page.locator(".pane").nth(pane).bounding_box()
        return (np.multiply(points, scale) + np.array([corner["x"] + x, corner["y"] + y])).tolist()

    def drag(self, *points):
        first, *others = self.on_screen(points)
        self.page.mouse.move(*first)
        self.page.mouse.down()
        for place in others:
            self.page.mouse.move(*place, steps=4)
        self.page.mouse.up()
        self.wait()

    def press(self, key):
        self.page.keyboard.press(key)
        self.wait()

    def click(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()
        self.wait()

    def save(self):
        """The commands that the page shows, to render again and to edit again."""
        self.click("Save")
        commands = self.page.locator("#saved[open] code").all_inner_texts()
        self.click("Done")
        return commands

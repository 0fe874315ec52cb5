"""Runs lanewise, and opens its pages in headless Chromium, for the tests and the benchmark of the HTML report."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
import unittest
from contextlib import closing
from pathlib import Path

from playwright.sync_api import sync_playwright

BUILD = Path(os.environ["LW_BUILD"])
PROGRAMS = Path(os.environ["LW_PROGRAMS"])
SOURCE = Path(__file__).resolve().parents[2]


def lanewise(*words, cwd=None, status=0):
    run = subprocess.run([BUILD / "bin/lanewise", *words], cwd=cwd, capture_output=True, text=True, check=False)
    assert run.returncode == status, f"lanewise {words} exited with {run.returncode}:\n{run.stderr}"
    return run.stdout


def profile(path, program, *arguments):
    lanewise("run", "--engine", "cpu", "--quiet", "-o", path, PROGRAMS / program, *arguments)
    return path


def edited(original, name, script):
    """A copy of a profile, after some SQL."""
    path = shutil.copy(original, original.with_name(name))
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)
    return path


def source_move(path):
    """The SQL for page.cu to have been compiled at another path."""
    own = SOURCE / "tests/html/page.cu"
    return f"""UPDATE source SET path = '{path}' WHERE path = '{own}';
               UPDATE module SET ptx = replace(ptx, '{own}', '{path}');"""


def large_profile(folder, kernels, launches):
    path = folder / f"large-{kernels}-{launches}.lw"
    with tempfile.TemporaryDirectory() as logs:
        subprocess.run([BUILD / "tests/large_profile", path, logs, str(kernels), str(launches)], check=True)
    return path


def page_of(*profiles):
    path = profiles[-1].with_suffix(f".{len(profiles)}.html")
    lanewise("report", *profiles, "--format", "html", "-o", path)
    return path


def start_browser(playwright):
    """The system's Chromium, or else Playwright's own."""
    paths = map(shutil.which, ("chromium-headless-shell", "chromium", "google-chrome"))
    return playwright.chromium.launch(executable_path=next(filter(None, paths), None))


class FolderTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(tempfile.mkdtemp())
        cls.addClassCleanup(shutil.rmtree, cls.folder)


class PageTest(FolderTest):
    """A test fails if a page of its has logged a warning or an error, or has asked for anything but itself."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        playwright = sync_playwright().start()
        cls.addClassCleanup(playwright.stop)
        cls.browser = start_browser(playwright)
        cls.addClassCleanup(cls.browser.close)

    def setUp(self):
        self.faults = []
        self.addCleanup(lambda: self.assertEqual(self.faults, []))

    def open(self, path, fragment="", width=1280, **options):
        page = self.browser.new_page(viewport={"width": width, "height": 900}, reduced_motion="reduce", **options)
        self.addCleanup(page.close)
        page.set_default_timeout(90_000)
        address = path.as_uri()
        page.on("console", lambda note: note.type in ("error", "warning") and self.faults.append(note.text))
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("request", lambda request: request.url.split("#")[0] == address or self.faults.append(request.url))
        page.goto(address + fragment)
        page.wait_for_selector("body[data-ready]")
        return page


def settle(page):
    """Waits for what is drawn in the next frame."""
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def time_in_sight(page):
    """The first and the last nanosecond that the timeline shows."""
    settle(page)
    return page.locator("#timeline canvas").evaluate("({dataset}) => [+dataset.from, +dataset.to]")

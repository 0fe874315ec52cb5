"""How long the HTML report takes to open in headless Chromium: a small run's page, and a very large run's."""

import statistics
import tempfile
from pathlib import Path
from typing import NamedTuple

from harness import large_profile, page_of, start_browser
from playwright.sync_api import Browser, sync_playwright

RUNS = 5

# Notes when the findings are on the page, and when everything is drawn.
STOPWATCH = """new MutationObserver(() => {
    if (document.getElementById("findings")) window.firstAt ??= performance.now();
    if (document.body?.hasAttribute("data-ready")) window.readyAt ??= performance.now();
}).observe(document, {subtree: true, childList: true, attributes: true})"""


class Opening(NamedTuple):
    """In seconds. The CPU time is that of all the browser's processes, which a busy machine changes least."""

    findings: float
    everything: float
    cpu: float


def cpu_seconds(browser: Browser) -> dict[int, float]:
    processes = browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")["processInfo"]
    return {process["id"]: process["cpuTime"] for process in processes}


def open_once(browser: Browser, path: Path) -> Opening:
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    page.add_init_script(STOPWATCH)
    before = cpu_seconds(browser)
    page.goto(path.as_uri())
    page.wait_for_selector("body[data-ready]")
    cpu = sum(seconds - before.get(process, 0) for process, seconds in cpu_seconds(browser).items())
    first_ms, ready_ms = page.evaluate("[firstAt, readyAt]")
    page.close()
    return Opening(first_ms / 1000, ready_ms / 1000, cpu)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = start_browser(playwright)
        print(f"Chromium {browser.version}; medians of {RUNS}, in seconds")
        print("kernels   launches      MB  findings  everything     CPU")
        for kernels, launches in (5, 1000), (500, 1_000_000):
            path = page_of(large_profile(Path(folder), kernels, launches))
            runs = [open_once(browser, path) for _ in range(RUNS)]
            median = Opening(*(statistics.median(figures) for figures in zip(*runs)))
            print(
                f"{kernels:7} {launches:10} {path.stat().st_size / 1e6:7.1f}"
                f" {median.findings:9.2f} {median.everything:11.2f} {median.cpu:7.2f}"
            )
        browser.close()


if __name__ == "__main__":
    main()

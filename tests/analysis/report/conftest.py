import shutil
from pathlib import Path

import pytest

from newsalpha.analysis.report.summary import summarise

ALL_ARE_DRAWN = (
    """() => [...document.querySelectorAll('.plot')].every(plot => plot.layout?.width === plot.clientWidth)"""
)


@pytest.fixture(scope="session")
def planted_summary(planted):
    """Tests must not change it."""
    return summarise(planted.context(planted.stage("report")))


@pytest.fixture(scope="module")
def visit():
    """Opens a page offline in Chromium, and fails if it raises an error, shows a dialog or asks for anything."""
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program:
        pytest.skip("no Chromium or Chrome is on the PATH")
    faults = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-gpu", "--disable-quic"])

        def open_page(path, width=1280):
            page = browser.new_context(viewport={"width": width, "height": 800}, offline=True).new_page()
            page.set_default_timeout(120_000)
            page.on("pageerror", faults.append)
            page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
            page.on("console", lambda message: message.type == "error" and faults.append(message.text))
            page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))
            page.goto(Path(path).as_uri())
            page.wait_for_function(ALL_ARE_DRAWN)
            assert faults == []
            return page

        yield open_page
    assert faults == []

"""Make docs/images/report.png, the first screen of the demo's report: python -m tests.manual.report_picture [REPORT]

Without a report, it writes and runs the synthetic demo. It needs Chromium on the PATH. The picture has the font Inter,
which the page uses where it is installed.
"""

import io
import shutil
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from newsalpha import Study
from tests.helpers import newsalpha

PICTURE = Path(__file__).parents[2] / "docs" / "images" / "report.png"
WIDTH = 1200


def first_screen(report):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 1000}, device_scale_factor=1.5, offline=True)
        page.goto(Path(report).resolve().as_uri())
        page.wait_for_selector("#plot-equity .trace")
        navigation = page.locator("nav").bounding_box()
        clip = {"x": 0, "y": 0, "width": WIDTH, "height": navigation["y"] + navigation["height"] + 16}
        return Image.open(io.BytesIO(page.screenshot(clip=clip)))


def demo_report(folder):
    newsalpha("synth", folder, check=True)
    return Study.load(Path(folder, "study.yaml")).run().report_path


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        picture = first_screen(sys.argv[1] if sys.argv[1:] else demo_report(scratch))
    picture.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(
        PICTURE, optimize=True
    )
    print(f"{PICTURE.name} has {PICTURE.stat().st_size / 1000:.0f} KB")

"""The --html report, in a real browser."""

import base64
import io
import os
import random
import re
import shutil

import pytest
from conftest import format_fence, kill_process, wait_until
from notebooks import format_notebook, make_cell, make_display, make_stream
from PIL import Image
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

from geomcli.core.diagnostics import ImagePair, Location, OutputMismatch
from geomcli.report.html import cards
from geomcli.report.text import join_rows

BROWSER_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    " --disable-component-update --disable-sync"
)
MARKUP = '</p></script><img src=x onerror="document.title=1"> &amp; {{ 7*7 }} <!--'
DRAW_SQUARE = "from PIL import Image\nImage.new('RGB', (40, 30), 'red').save('f.png')\n"


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, path, width=1200, theme="light", has_scripts=True):
        metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        features = [{"name": "prefers-color-scheme", "value": theme}]
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        self.driver.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": not has_scripts})
        self.driver.get(path.as_uri())
        assert self.driver.get_log("browser") == []  # A script error or a blocked request would be logged.
        return self

    def evaluate_all(self, selector, expression):
        """Return `expression` for each displayed `element` that matches `selector`."""
        elements = "[...document.querySelectorAll(arguments[0])].filter(element => element.checkVisibility())"
        return self.driver.execute_script(f"return {elements}.map(element => {expression})", selector)

    def list_texts(self, selector):
        return [" ".join(text.split()) for text in self.evaluate_all(selector, "element.textContent")]

    def get_text(self, selector):
        return " ".join(self.list_texts(selector))

    def list_image_colors(self):
        """Wait until the browser has decoded every image, and return the color of each first pixel."""
        wait_until(lambda: all(self.evaluate_all("img", "element.naturalWidth")))
        contents = (
            base64.b64decode(url.partition(",")[2]) for url in self.evaluate_all("img", "element.src")
        )
        return [Image.open(io.BytesIO(content)).convert("RGB").getpixel((0, 0)) for content in contents]

    def press_keys(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()


@pytest.fixture(scope="module")
def page():
    browser_path, driver_path = shutil.which("chromium"), shutil.which("chromedriver")
    if not (browser_path and driver_path):
        pytest.skip("chromium and chromedriver are not on PATH.")
    options = webdriver.ChromeOptions()
    options.binary_location = browser_path
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in (*BROWSER_FLAGS.split(), *(["--no-sandbox"] if is_root else [])):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver_path)) as driver:
        yield Page(driver)


def encode_png(color):
    stream = io.BytesIO()
    Image.new("RGB", (40, 30), color).save(stream, "png")
    return stream.getvalue()


def write_report(book, command="verify", status=1):
    book.run(command, "--all", "--html", "out/report.html", status=status)
    return book.root / "out/report.html"


def test_failures_come_first_and_need_no_script(book, page):
    book.write_scripts(good="print(1)", changed="print('area', 0.6058)", crashed="1 / 0")
    book.write({"golden/good.txt": "1\n", "golden/changed.txt": "area 0.6056\n", "golden/old.txt": ""})
    page.open(write_report(book, status=3), has_scripts=False)
    assert page.get_text("h1") == "2 of 3 chapters failed"
    assert page.list_texts("h2") == ["Failures", "Coverage"]
    assert page.list_texts("#failures h3") == ["Orphaned goldens", "changed", "crashed"]
    assert page.list_texts(".change") == ["0.6056", "0.6058"]
    assert page.list_texts(".caret") == ["+0.0002 (+0.033%)"]
    assert "ZeroDivisionError" in page.get_text("#failures")
    assert page.list_texts(".command") == ["geomcli update changed", "geomcli update --all --prune"]
    assert page.list_texts("button") == []


def test_text_of_the_book_stays_text(book, page):
    generator = random.Random(1)
    pieces = [*MARKUP.split(), "'", "<style>", "<svg/onload=f()>", "]]>", "{% raw %}", "넓이"]
    lines = [MARKUP, *("".join(generator.choices(pieces, k=8)) for _ in range(40))]
    book.write(
        {
            "chapters.toml": '[chapters."1장 & \'2\'"]\nscript = "a.py"',
            "a.py": f"print({'\n'.join(lines)!r})",
            "golden/1장 & '2'.txt": b"\xff\x00\x1b[2J" + "\u202eabc\n".encode(),
        }
    )
    book.run("verify", "--all", "--full", "--html", "report.html", status=1)
    page.open(book.root / "report.html")
    assert page.list_texts("#failures h3") == ["1장 & '2'"]
    assert page.list_texts(".row-removed") == [r"- \xff\x00\x1b[2J\u202eabc"]
    assert page.list_texts(".row-added") == [f"+ {line}" for line in lines]
    assert page.driver.find_elements(By.CSS_SELECTOR, "main :is(img, svg, script, style)") == []


def test_changed_figure_is_shown_three_ways(book, page):
    book.write_scripts('figures = ["f.png"]', a=DRAW_SQUARE).update().edit("a.py", "red", "blue")
    page.open(write_report(book), has_scripts=False)
    assert page.list_texts("figcaption") == ["Stored", "Drawn now", "Difference"]
    stored, drawn, difference = page.list_image_colors()
    assert (stored, drawn) == ((255, 0, 0), (0, 0, 255))
    assert difference not in (stored, drawn)
    page.driver.find_element(By.CSS_SELECTOR, ".switch label").click()
    page.press_keys(Keys.ARROW_RIGHT, Keys.ARROW_RIGHT)
    assert page.list_image_colors() == [drawn]

    page.open(write_report(book, "update", status=0))
    assert page.get_text("h1") == "1 of 1 chapter updated"
    assert page.list_texts("#changes figcaption")[0] == "Replaced"


def test_figures_past_the_size_limit_need_full(monkeypatch):
    monkeypatch.setattr(cards, "MAX_IMAGE_BYTES", 1)
    images = (ImagePair("image/png", encode_png("red"), b"invalid"),) * 3
    mismatch = OutputMismatch(Location("f.png"), (), 0, "unstable", images=images)
    entry = cards.CardBuilder(is_full=False).build_entry(mismatch)
    (panels,) = entry.figures
    assert [(panel.label, bool(panel.preview)) for panel in panels] == [
        ("One run", True),
        ("Another run", False),
    ]
    assert "2 more figures; --full shows all" in join_rows(entry.rows)
    assert len(cards.CardBuilder(is_full=True).build_entry(mismatch).figures) == 3


def test_script_in_an_svg_figure_does_not_run(book, page):
    svg = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><script>console.error(1)</script><rect width="4" height="4"/></svg>'
    book.write_scripts('figures = ["f.svg"]', a=f"open('f.svg', 'w').write({svg!r})").update()
    page.open(write_report(book.edit("a.py", 'width="4"', 'width="6"')))
    wait_until(lambda: page.evaluate_all("img", "element.naturalWidth")[:2] == [9, 9])
    assert page.driver.find_elements(By.TAG_NAME, "svg") == []
    assert page.driver.get_log("browser") == []


def test_compared_and_unchecked_outputs_are_listed(book, page):
    cell = format_fence("python", "print(1)")
    book.write_page((cell + format_fence("output", "1")) * 2 + cell)
    reason = book.get_chapter_reports("verify", "m")["m"]["unchecked"][0]["reason"]
    page.open(write_report(book, status=0))
    assert page.get_text("h1") == "1 chapter passed"
    assert page.get_text("#coverage .remark") == "2 compared, 1 not compared"
    unchecked, compared = page.list_texts(".coverage")
    assert re.fullmatch(rf"Not compared {re.escape(reason)} m\.md line \d+", unchecked)
    assert re.fullmatch(r"Compared .+ m\.md lines \d+, \d+", compared)


def test_failures_of_the_whole_command_are_shown(book, page):
    book.write_page(format_fence("python", "open('data.csv', 'w').write('2')")).write({"data.csv": "1"})
    page.open(write_report(book))
    assert page.get_text("h1") == "The book failed the check"
    assert page.list_texts("#failures h3") == ["Undeclared files", "Nothing was compared"]
    assert page.list_texts(".command") == ['writes = ["data.csv"]']


def test_audit_shows_its_factors(book, page):
    book.write_scripts(a="print(hash('a'))")
    page.open(write_report(book, "audit"))
    assert page.list_texts("#failures h3") == ["a"]
    factors = dict(zip(page.list_texts("th"), page.list_texts("td"), strict=True))
    assert [name for name, status in factors.items() if status == "DIFFERS"] == ["hash-seed"]
    assert page.list_texts("#coverage .remark") == ["1 compared"]


def test_500_failures_on_a_phone_by_keyboard(book, page):
    cells = (
        format_fence("python", f"print('item{index}.' + 'x' * 150)") + format_fence("output", "old")
        for index in range(500)
    )
    path = write_report(book.write_page("".join(cells)))
    assert path.stat().st_size < 1 << 20
    page.open(path, width=360)
    assert len(page.list_texts("#failures .entry")) == 500
    assert page.evaluate_all("html, .card", "element.scrollWidth - element.clientWidth") == [0, 0, 0]
    page.press_keys("/", "ITEM499.")
    assert [text[:10] for text in page.list_texts(".row-added")] == ["+ item499."]
    assert page.list_texts("h2") == ["Failures"]
    page.press_keys(Keys.TAB, Keys.TAB, Keys.ENTER)
    assert page.list_texts(".entry") == []


def compute_contrast(*css_colors):
    """Return the contrast ratio of WCAG 2."""
    luminances = []
    for color in css_colors:
        channels = [((int(level) / 255 + 0.055) / 1.055) ** 2.4 for level in re.findall(r"\d+", color)]
        luminances.append(0.2126 * channels[0] + 0.7152 * channels[1] + 0.0722 * channels[2] + 0.05)
    return max(luminances) / min(luminances)


def test_both_themes_have_enough_contrast(book, page):
    path = write_report(book.write_scripts(a="print(2.5)").write({"golden/a.txt": "1.5\n"}))
    get_colors = """{
        let parent = element;
        while (getComputedStyle(parent).backgroundColor.startsWith("rgba")) parent = parent.parentElement;
        return [getComputedStyle(element).color, getComputedStyle(parent).backgroundColor];
    }"""
    backgrounds = set()
    for theme in "light", "dark":
        colors = page.open(path, theme=theme).evaluate_all("body, body :is(span, p, a, button)", get_colors)
        assert min(compute_contrast(*pair) for pair in colors) >= 4.5
        backgrounds.add(colors[0][1])
    assert len(backgrounds) == 2


def test_review_names_a_page_with_the_images(book, page):
    display = make_display() | {"data": {"image/png": base64.b64encode(encode_png("red")).decode()}}
    book.write_document(
        "notebook", "m.ipynb", format_notebook(make_cell("print(1)", display, make_stream("1\n")))
    )
    text = book.update(1).run_review("s\n", status=1).last_review.text
    page.open(book.root / re.search(r"open (.+\.html)\n\[y\]", text)[1])
    assert page.list_image_colors() == [(255, 0, 0)]
    assert page.list_texts("figure") == ["Stored", "Drawn now No image"]


@pytest.mark.parametrize("arguments", [["<b>missing"], ["--<b>missing"]])
def test_report_is_replaced_after_an_early_error(book, arguments):
    path = write_report(book.write_scripts(a="print(1)"), "update", status=0)
    book.run("verify", *arguments, "--html", path, status=2)
    assert "did not finish" in book.read_text(path)
    assert "&lt;b&gt;missing" in book.read_text(path)


def test_killed_command_leaves_no_passing_report(book, tmp_path):
    path = write_report(book.write_scripts(a="print(1)"), "update", status=0)
    marker = tmp_path / "started"
    book.write({"a.py": f"import time\nopen({str(marker)!r}, 'w')\ntime.sleep(0.5)"})
    process = book.start("verify", "a", "--html", path)
    wait_until(marker.exists)
    kill_process(process)
    assert "interrupted" in book.read_text(path)


@pytest.mark.parametrize("option", ["--html", "--junit"])
def test_report_replaces_no_other_file(book, option):
    book.write_scripts('writes = ["site/*.html"]', a="print(1)")
    other_files = {"index.html": "<!doctype html>", "pytest.xml": '<testsuite name="pytest"/>'}
    before = book.write(other_files).read_tree()
    for name in "a.py", "golden/a.txt", "site/new.html", *other_files:
        assert f"{option}: {name} " in book.run("update", "a", option, name, status=2).text
    book.write({"broken.toml": "script ="}).run(
        "verify", "--book", "broken.toml", option, "index.html", status=2
    )
    assert book.read_tree() == before | {"broken.toml": b"script ="}


def test_reports_need_different_files(book):
    result = book.write_scripts(a="print(1)").run("verify", "a", "--html", "r", "--junit", "./r", status=2)
    assert "is also the file of --junit" in result.text

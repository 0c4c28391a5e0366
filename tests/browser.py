"""Rendering pages in headless Chromium."""

import shutil
from contextlib import contextmanager

import pytest

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
# Scrolls each table to its end, and lists what is then outside its container.
FIND_HIDDEN_LABELS = """() => [...document.querySelectorAll(".scroll")].flatMap(container => {
  container.scrollIntoView();
  container.scrollTo(container.scrollWidth, container.scrollHeight);
  const box = container.getBoundingClientRect();
  const labels = [...container.querySelectorAll(".label, [colspan] > span")].filter(label => {
    const { left, right, width } = label.getBoundingClientRect();
    return width && (left < box.left - 1 || right > box.right + 1 || width > box.width * 0.9);
  });
  const headers = [...container.querySelectorAll("thead")].filter(
    header => Math.abs(header.getBoundingClientRect().top - box.top) > 2);
  return [...labels, ...headers].map(element => element.textContent);
})"""


@contextmanager
def open_page(path, expected_files=(), width=1300):
    """Yield a Playwright page. Fail on an error, or on a request outside `expected_files`."""
    from playwright.sync_api import sync_playwright

    if not shutil.which("chromium"):
        pytest.skip("needs chromium on the PATH")
    requests, errors, viewport = [], [], {"width": width, "height": 900}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        page = browser.new_context(offline=True, viewport=viewport).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        page.goto(path.resolve().as_uri())
        yield page
        browser.close()
    files = {file.resolve().as_uri() for file in (path, *expected_files)}
    assert {url for url in requests if not url.startswith("data:")} == files
    assert errors == []


def assert_labels_stay_visible(page):
    """Only tables scroll sideways, and their headers, row labels and section headings stay."""
    assert page.locator(".scroll .label").count()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert page.evaluate(FIND_HIDDEN_LABELS) == []

"""Chromium, for the tests of the Lab."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

PHONE = {"width": 360, "height": 700}

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        program = shutil.which("chromium") or shutil.which(playwright.chromium.executable_path)
        if not program:
            pytest.skip("needs chromium on PATH, or `playwright install chromium`")
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """Fails the test on a script error, or on a request that leaves our server, in any of its tabs."""
    faults = []
    with browser.new_context() as context:
        context.on("weberror", lambda fault: faults.append(fault.error))
        context.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        context.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
        yield context.new_page()
    assert not faults


def task_box(page):
    return page.get_by_label("Task", exact=True)


def run(page, task):
    expect(page.locator("#run")).to_be_enabled()
    task_box(page).fill(task)
    page.keyboard.press("Control+Enter")


def expect_end(page, status):
    """Waits until the log's word on the run is drawn too."""
    expect(page.locator("#status")).to_have_text(status)
    expect(page.locator(".changes")).to_be_visible()


def width(page):
    return page.locator("html").evaluate("html => html.scrollWidth")

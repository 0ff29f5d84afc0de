import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support.serving import step
from support.standin import HANG, chunk, sse

expect.set_options(timeout=20_000)
MARKUP = "<img src=/x onerror=\"document.title='run'\"><script>document.title='run'</script>"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        program = shutil.which("chromium") or shutil.which(playwright.chromium.executable_path)
        if not program:
            pytest.skip("needs chromium on PATH, or `playwright install chromium`")
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser):
    """Fails the test on a script error, or on a request that leaves our server."""
    faults = []
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
        yield page
    assert not faults


def run(page, task):
    expect(page.locator("#run")).to_be_enabled()
    page.get_by_label("Task", exact=True).fill(task)
    page.keyboard.press("Control+Enter")


def test_a_run_is_drawn_reopened_and_undone(page, start, model, root):
    (root / "long.txt").write_text("".join(f"line {n}\n" for n in range(40)))
    model.replies = [
        step("read_file", "Read it first.", path="long.txt"),
        step("read_file", path="missing.py"),
        step("edit_file", path="app.py", old="15", new="30"),
        "Final Answer: It is **30**, as `app.py` and __init__.py say.",
    ]
    page.goto(str(start(writes=True, settings={"window": 4096}).base_url))
    expect(page.locator("#banner")).to_contain_text("SERPAPI_API_KEY")
    expect(page.locator("#mode")).to_have_text("Can edit files")
    run(page, "Set it to 30 in app.py.")
    expect(page.locator(".answer strong")).to_have_text("30")
    expect(page.locator(".answer")).to_contain_text("__init__.py")
    expect(page.locator(".card.thought")).to_contain_text("Read it first.")
    expect(page.locator(".card.bad")).to_contain_text("does not exist")
    expect(page.locator(".diff pre .good")).to_have_text("+TIMEOUT = 30")
    expect(page.locator("#gauge")).to_contain_text("of 4,096 tokens")
    first = page.locator(".step", has_text="Step 1")
    expect(first).not_to_contain_text("line 39")
    first.get_by_role("button", name="Show all").press("Enter")
    expect(first).to_contain_text("line 39")

    page.goto(page.url.partition("#")[0])
    page.get_by_role("link", name="Set it to 30").click()
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#status")).to_have_text("Undone")
    assert (root / "app.py").read_text() == "TIMEOUT = 15\n"


def test_what_a_model_or_file_says_stays_text_and_fits_a_phone(page, start, model, root):
    (root / "page.html").write_text(MARKUP + "x" * 300)
    model.replies = [
        step("read_file", MARKUP, path="page.html"),
        step("write_file", path="<img src=x>.txt", content=MARKUP),
        f"Final Answer: {MARKUP} ![a](/x) [b](javascript:document.title='run')\n\n|a|\n|:-:|\n|b|",
    ]
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(str(start(writes=True).base_url))
    run(page, f"Create a file. {MARKUP}")
    expect(page.locator(".answer:not(.plain)")).to_contain_text(MARKUP)
    expect(page.locator("#runs")).to_contain_text(MARKUP)
    expect(page.locator(".diff")).to_contain_text(MARKUP)
    expect(page.locator(".lab :is(img, script, a[href^=javascript])")).to_have_count(0)
    assert page.title() == "Agent Lab"
    assert page.locator("html").evaluate("html => html.scrollWidth") == 360


def test_stop_a_refusal_and_another_back_end(page, start, model, other_model, home):
    (home / ".env.local").write_text("SERPAPI_API_KEY=never-used\n")
    (home / "edge-agent" / "config.toml").write_text(f'[backends.desk]\nbase_url = "{model.url}"\n')
    model.replies = [sse(chunk(content="Thought: Let me think about"), HANG)]
    page.goto(str(start().base_url))
    expect(page.locator("#mode-note")).to_contain_text("--yes")
    expect(page.locator("#banner")).to_be_hidden()
    page.get_by_label("Back end").select_option("desk")
    run(page, "Say something.")
    expect(page.locator("#live")).to_contain_text("Let me think")
    page.get_by_role("button", name="Stop").click()
    expect(page.locator("#status")).to_have_text("Stopped")
    assert model.hung_up.wait(20)

    page.get_by_label("Workspace").fill("..")
    run(page, "Say something.")
    expect(page.get_by_role("alert")).to_contain_text("--allow-root")
    expect(page.get_by_label("Workspace")).to_be_focused()

    page.get_by_label("Workspace").fill("sub")
    page.get_by_label("Back end").select_option(label="Custom")
    page.get_by_label("Server URL").fill(other_model.url)
    page.get_by_label("API key").fill("typed-key")
    run(page, "Say something.")
    expect(page.locator(".answer")).to_have_text("Done elsewhere.")
    assert other_model.requests[-1].headers["authorization"] == "Bearer typed-key"


def test_signing_in_and_the_reference(page, start):
    page.goto(str(start(token="t" * 24).base_url))
    page.get_by_label("Token").fill("t" * 24)
    page.keyboard.press("Enter")
    page.get_by_role("link", name="API").click()
    expect(page.get_by_role("heading", name="POST /run", exact=True)).to_be_visible()
    expect(page.locator("#RunRequest")).to_contain_text("max_steps")
    expect(page.locator("#Final")).to_contain_text("exhausted")

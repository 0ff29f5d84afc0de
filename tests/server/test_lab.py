from playwright.sync_api import expect
from support.browser import PHONE, expect_end, run, task_box, width
from support.serving import step
from support.standin import HANG, chunk, sse

MARKUP = "<img src=/x onerror=\"document.title='run'\"><script>document.title='run'</script>"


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
    page.set_viewport_size(PHONE)
    page.goto(str(start(writes=True).base_url))
    run(page, f"Create a file. {MARKUP}")
    expect(page.locator(".answer")).to_contain_text(MARKUP)
    expect(page.locator("#runs")).to_contain_text(MARKUP)
    expect(page.locator(".diff")).to_contain_text(MARKUP)
    expect(page.locator(".lab :is(img, script, a[href^=javascript])")).to_have_count(0)
    assert page.title() == "Agent Lab"
    assert width(page) == 360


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


def test_no_character_of_an_answer_is_lost(page, start, model):
    text = (
        "4*1024*1024, 2**10 + 3**4, *.py,*.md, **/*.py, C:\\Users\\me\\.config, f[k](x), &lt; ~~a~~ `b` **c**\n"
        "[tool]: v\n# a comment\ndef f(*a, **k):\n    return _x_\n\n7. seven\n> more\n---\n"
        "|a|b|\n|-|-|\n|x|y|z|\n```never closed"
    )
    fenced = "Run:\n```sh\nls *.py\n```\n|name|\n|-|\n|a*b*|"
    model.replies = [f"Final Answer: {text} ```", f"Final Answer: {fenced}"]
    page.context.grant_permissions(["clipboard-read"])
    page.goto(str(start().base_url))
    run(page, "Say something.")
    expect_end(page, "Answered")
    assert page.locator(".answer").text_content() == f"{text} ```"
    run(page, "Say more.")
    expect(page.locator(".answer pre")).to_have_text("ls *.py")
    expect(page.locator(".answer td")).to_have_text("a*b*")
    page.get_by_role("button", name="Copy").click()
    assert page.evaluate("navigator.clipboard.readText()") == fenced


# The boxes that a text takes up on the screen: more than one if it is broken or out of order.
BOXES = """(within, text) => {
    const nodes = document.createTreeWalker(within, NodeFilter.SHOW_TEXT);
    while (nodes.nextNode() && !nodes.currentNode.data.includes(text));
    const range = new Range(), at = nodes.currentNode.data.indexOf(text);
    range.setStart(nodes.currentNode, at);
    range.setEnd(nodes.currentNode, at + text.length);
    return [...range.getClientRects()].map((box) => box.left);
}"""


def test_a_table_and_arabic_can_be_read_on_a_phone(page, start, model):
    table = "|setting|description|environment|alternative|\n|-|-|-|-|\n|TIMEOUT_SECONDS|a|b|configuration|"
    model.replies = [f"Final Answer: ./app.py:12 يحدد المهلة في __init__.py فقط.\n{table}"]
    page.set_viewport_size(PHONE)
    page.goto(str(start().base_url))
    run(page, "Say something.")
    expect_end(page, "Answered")
    answer = page.locator(".answer")
    assert all(len(answer.evaluate(BOXES, word)) == 1 for word in ("TIMEOUT_SECONDS", "configuration"))
    [[first], [second], [third]] = (answer.evaluate(BOXES, part) for part in ("./app.py:12", "يحدد", "__init__.py"))
    assert first > second > third
    assert width(page) == 360


def test_a_run_that_is_not_done_says_what_to_do(page, start, model):
    model.replies = [step("edit_file", path="app.py", old="15", new="30"), "Final Answer: Done."]
    page.goto(str(start().base_url))
    run(page, "Set it to 30 in app.py.")
    expect(page.locator(".ending")).to_contain_text("--ask or --yes")
    expect(page.locator(".changes")).to_contain_text("No file was changed")

    model.replies = [step("read_file", path="app.py"), "Final Answer: Perhaps."]
    page.get_by_label("Step budget").fill("1")
    run(page, "Say something.")
    expect_end(page, "Not done")
    expect(page.locator(".ending.unfinished")).to_contain_text("Raise the step budget (up to 12)")


def test_a_wrong_field_is_told_beside_it_with_the_choices(page, start, model, other_model, root):
    page.set_viewport_size(PHONE)
    page.goto(str(start(allowed_base_urls=(model.url,)).base_url))
    page.get_by_text("Settings", exact=True).click()
    page.get_by_label("Workspace").fill("missing")
    run(page, "Say something.")
    expect(page.locator("#root + #problem")).to_contain_text(str(root))
    expect(page.locator("#problem")).to_be_in_viewport(ratio=1)

    page.get_by_label("Workspace").fill("sub")
    expect(page.locator("#problem")).to_be_hidden()
    page.get_by_label("Back end").select_option(label="Custom")
    page.get_by_label("Server URL").fill(other_model.url)
    run(page, "Say something.")
    expect(page.locator("#base_url + #problem")).to_contain_text(model.url)
    expect(page.locator("#problem")).to_be_in_viewport(ratio=1)


def test_a_key_belongs_to_one_url(page, start, model, other_model):
    page.goto(str(start().base_url))
    page.get_by_label("Back end").select_option(label="Custom")
    page.get_by_label("Server URL").fill(model.url)
    page.get_by_label("API key").fill("typed-key")
    page.get_by_label("Server URL").fill(other_model.url)
    run(page, "Say something.")
    expect_end(page, "Answered")
    assert not any("authorization" in request.headers for request in other_model.requests)
    page.get_by_label("API key").fill("typed-key")
    page.reload()
    expect(task_box(page)).to_have_value("Say something.")
    assert "typed-key" not in page.evaluate("JSON.stringify([sessionStorage, localStorage])")


def test_signing_in_and_out_and_the_reference(page, start):
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme="dark")
    page.goto(str(start(token="t" * 24).base_url))
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    expect(page.get_by_role("alert")).to_be_hidden()
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not this server's token")
    page.get_by_label("Token").fill("t" * 24)
    page.keyboard.press("Enter")
    page.get_by_role("link", name="API").click()
    expect(page.get_by_role("heading", name="POST /run", exact=True)).to_be_visible()
    expect(page.locator("#RunRequest")).to_contain_text("integer | null")
    assert len(page.locator("#Final").evaluate(BOXES, "change_missing")) == 1 and width(page) == 360
    page.go_back()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    assert page.context.cookies() == []


def test_a_source_opens_at_its_line(page, start, model, root):
    (root / "app.py").write_text("".join(f"A{n} = {n}00\n" for n in range(20)) + "TIMEOUT = 15\nLAST = 1\n")
    model.replies = [step("read_file", path="app.py"), "Final Answer: TIMEOUT is 15."]
    page.goto(str(start(settings={"guidance": "full"}).base_url))
    run(page, "What is TIMEOUT in app.py?")
    page.locator(".sources").get_by_text("app.py:21").click()
    expect(page.locator(".sources mark")).to_have_text("21: TIMEOUT = 15")
    (root / "app.py").unlink()
    page.reload()
    page.locator(".sources").get_by_text("app.py:21").click()
    expect(page.locator(".sources")).to_contain_text("cannot be opened now")


def test_a_failed_check_never_looks_like_a_success(page, start, model, root):
    model.replies = [step("edit_file", path="app.py", old="15", new="31"), "Final Answer: Done."]
    page.goto(str(start(writes=True, settings={"check": "grep 30 app.py", "max_steps": 2}).base_url))
    run(page, "Set it to 30 in app.py.")
    expect_end(page, "Not done")
    expect(page.locator(".ending.unfinished")).to_contain_text("The check failed.")
    expect(page.locator(".changes")).to_contain_text("No file was changed")
    expect(page.locator("#runs")).to_contain_text("Not done")

    model.replies = [step("edit_file", path="app.py", old="15", new="30"), "Final Answer: Done."]
    run(page, "Set it to 30 in app.py.")
    expect(page.locator(".ending.answered")).to_contain_text("The check passed.")

"""What the Lab says of a run and of its form, through stops, reloads and other tabs."""

import threading

import pytest
from playwright.sync_api import expect
from support.browser import expect_end, run, task_box
from support.serving import events, eventually, step
from support.standin import HANG, Raw

from edge_agent.server import streaming
from edge_agent.server.launch import listen

EDIT = step("edit_file", path="app.py", old="15", new="30")


@pytest.mark.parametrize("arrived", [(), ("start", "step")])
def test_stop_shows_an_edit_whose_events_had_not_arrived(page, start, model, root, monkeypatch, arrived):
    send = streaming.RunStream._send
    monkeypatch.setattr(streaming.RunStream, "_send", lambda self, it: it["type"] in arrived and send(self, it))
    model.replies = [EDIT, Raw([HANG])]
    page.goto(str(start(writes=True).base_url))
    run(page, "Set it to 30 in app.py.")
    assert model.hanging.wait(20)
    for _ in range(1 if arrived else 2):
        page.keyboard.press("Escape")
    expect_end(page, "Stopped")
    expect(page.locator(".diff pre .good")).to_have_text("+TIMEOUT = 30")
    expect(page.locator(".step", has_text="Step 1")).to_have_count(1)

    (root / "app.py").write_text("mine")
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".changes")).to_contain_text("changed since the run")
    expect(page.locator(".changes")).to_contain_text("Changed app.py")
    (root / "app.py").write_text("TIMEOUT = 30\n")
    page.get_by_role("button", name="Undo").click()
    expect_end(page, "Undone")
    assert (root / "app.py").read_text() == "TIMEOUT = 15\n"


def test_a_stop_before_the_servers_first_word_waits_for_it(page, start, model):
    may_answer, listing = threading.Event(), model.routes["/v1/models"]
    model.routes["/v1/models"] = lambda _: may_answer.wait(8) and listing
    model.replies = [Raw([HANG])]
    page.goto(str(start(writes=True).base_url))
    run(page, "Say something.")
    page.get_by_role("button", name="Stop").click()
    expect(page.get_by_role("button", name="Stop now")).to_be_visible()
    may_answer.set()
    expect_end(page, "Stopped")
    assert "#run=" in page.url


def test_a_run_brings_back_its_settings_with_its_task_but_spares_a_draft(page, start, other_model, root):
    client = start(writes=True)
    events(client.post("/run", json={"task": "Say the first thing."}))
    page.goto(str(client.base_url))
    page.get_by_label("Workspace").fill("sub")
    page.get_by_label("Back end").select_option(label="Custom")
    page.get_by_label("Server URL").fill(other_model.url)
    page.get_by_label("Read-only").check()
    run(page, "Say something.")
    expect_end(page, "Answered")

    def expect_restored(tab):
        expect(task_box(tab)).to_have_value("Say something.")
        expect(tab.locator("#about")).to_contain_text(f"Folder {root / 'sub'}Server {other_model.url}Read-only")
        assert (root / tab.get_by_label("Workspace").input_value()) == root / "sub"
        expect(tab.get_by_label("Server URL")).to_be_visible()
        expect(tab.get_by_label("Server URL")).to_have_value(other_model.url)
        expect(tab.get_by_label("Read-only")).to_be_checked()

    page.reload()
    expect_restored(page)
    tab = page.context.new_page()
    tab.goto(page.url)
    expect_restored(tab)
    tab.close()

    task_box(page).fill("A draft")
    page.get_by_role("link", name="Say the first thing.").click()
    expect(page.locator("#about")).to_contain_text("Say the first thing.")
    expect(task_box(page)).to_have_value("A draft")
    page.get_by_role("button", name="Replace my draft").click()
    expect(page.get_by_label("Workspace")).to_have_value(str(root))
    expect(page.get_by_label("Server URL")).to_be_hidden()
    page.go_back()
    expect_restored(page)
    page.go_back()
    expect(page.locator("#result")).to_be_hidden()


def test_the_page_tells_the_runs_real_rights(page, start, model):
    page.goto(str(start(writes=True, settings={"policy": ("auditor",)}).base_url))
    expect(page.locator("#mode")).to_have_text("Read-only")
    expect(page.locator("#mode-note")).to_contain_text("auditor")

    model.replies = [Raw([HANG])]
    page.goto(str(start(writes=True).base_url))
    run(page, "Say something.")
    page.get_by_label("Read-only").check()
    expect(page.locator("#mode-note")).to_contain_text("can still edit files")
    expect(page.locator("#mode")).to_have_text("Can edit files")
    page.get_by_role("button", name="Stop").click()
    expect(page.locator(".changes")).to_have_text("No file was changed.")
    expect(page.locator("#mode")).to_have_text("Read-only")


def test_a_second_tab_and_a_reload_keep_up(page, start, model):
    may_answer = threading.Event()
    model.replies = [EDIT, lambda _: may_answer.wait(60) and "Final Answer: Late.", Raw([HANG])]
    page.goto(str(start(writes=True).base_url))
    run(page, "Set it to 30 in app.py.")
    expect(page.locator(".diff")).to_be_visible()
    tab = page.context.new_page()
    tab.goto(page.url)
    expect(tab.locator("#status")).to_have_text("Running")
    may_answer.set()
    expect(tab.locator(".answer")).to_have_text("Late.")
    page.get_by_role("button", name="Undo").click()
    expect_end(tab, "Undone")

    run(page, "Say something.")
    expect(page.locator("#about")).to_contain_text("Say something.")
    assert model.hanging.wait(20)
    page.reload()
    expect_end(page, "Stopped")
    expect(tab.get_by_role("link", name="Say something.")).to_contain_text("Stopped")


def test_the_page_follows_a_run_and_reaches_every_old_one(page, start, model):
    client = start()
    for number in range(52):
        events(client.post("/run", json={"task": f"Say number {number}."}))
    model.replies = [*(step("grep", pattern=f"word{n}") for n in range(7)), "Final Answer: Nothing."]
    page.goto(str(client.base_url))
    run(page, "Say something.")
    expect_end(page, "Answered")
    expect(page.locator(".changes")).to_be_in_viewport()
    assert page.evaluate("scrollY") > 0
    page.get_by_role("button", name="Older runs").click()
    expect(page.locator("#runs a")).to_have_count(53)
    expect(page.locator("#older")).to_be_hidden()
    page.get_by_role("link", name="Say number 0.").click()
    expect(task_box(page)).to_have_value("Say number 0.")


def test_a_run_that_could_not_reach_its_model_is_listed(page, start):
    with listen("127.0.0.1", 0) as closed:
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
    page.goto(str(start().base_url))
    page.get_by_label("Back end").select_option(label="Custom")
    page.get_by_label("Server URL").fill(url)
    run(page, "Say something.")
    expect_end(page, "Failed")
    expect(page.locator(".ending")).to_have_count(1)
    expect(page.locator("#base_url + #problem")).to_contain_text("Cannot reach")
    expect(page.get_by_role("link", name="Say something.")).to_contain_text("Failed")


def test_a_task_follows_up_on_the_last(page, start, model):
    model.replies = ["Final Answer: Paris.", "Final Answer: Rome."]
    page.goto(str(start().base_url))
    run(page, "Name a city.")
    page.get_by_role("button", name="Follow up").click()
    expect(task_box(page)).to_have_value("")
    run(page, "And another?")
    expect(page.locator("#followed")).to_have_text("And another?")
    expect(page.locator("#about")).to_contain_text("Follows 1 earlier turn")
    assert "Paris." in str(model.completions[-1])
    page.get_by_role("button", name="Start afresh").click()
    run(page, "Say something.")
    eventually(lambda: len(model.completions) == 3)
    assert "Paris." not in str(model.completions[-1])

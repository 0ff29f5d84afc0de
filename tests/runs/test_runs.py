import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.workspaces import KEY, disk_with_room_for, put, snapshot

from edge_agent import EdgeAgentError, ReActAgent, Tools, UsageError
from edge_agent.cli.runs import undo_run
from edge_agent.runs import RunConflict, find_run, list_runs, record, resume, store, undo
from edge_agent.tools.writing import restore

HERE = Path(__file__).parent
APPEND = ("write_file", {"path": "a", "content": "two", "append": True})
CREATE = ("write_file", {"path": "new/deep/é b", "content": "x"})


@pytest.fixture(autouse=True)
def before(root):
    put(root, {"a": b"\xef\xbb\xbfone \xe9\r\n"})
    (root / "a").chmod(0o750)
    return snapshot(root)


def agent(root, *calls, tools=None, **options):
    """Its model makes the first call that it has seen no result of."""

    def model(messages):
        left = calls[sum(message["content"].startswith("Observation: ") for message in messages) :]
        return f"Action: {left[0][0]}\nAction Input: {json.dumps(left[0][1])}" if left else "Final Answer: done"

    return ReActAgent(model, tools or Tools(root), guidance="off", **options)


def logged(root, *calls, **options):
    return find_run(list(record(agent(root, *calls, **options), "Change it."))[0].run_id)  # noqa: RUF015


def cut_log(run, lines, torn=b'{"event": {"ty'):
    log = run.folder / "log.jsonl"
    log.write_bytes(b"".join(log.read_bytes().splitlines(keepends=True)[:lines]) + torn)
    return find_run(run.id)


def test_a_run_is_logged_step_by_step(root):
    seen = []
    for event in record(agent(root, APPEND), "Change it.", settings={"model": "m"}):
        seen += [event] * (event.type not in ("token", "progress"))
        run = find_run(None, root)
        assert run.events == seen and run.status == ("answered" if event.type == "final" else "running")
    assert (run.task, run.changed, run.options["settings"]) == ("Change it.", ["a"], {"model": "m"})


def test_the_log_is_private_and_holds_no_key(root, tmp_path):
    options = {"context": KEY, "history": [(KEY, KEY)], "settings": {"api_key": "typed-in", "base_url": f"?k={KEY}"}}
    list(record(agent(root, ("write_file", {"path": "a", "content": KEY}), ("grep", {KEY: 1})), KEY, **options))
    stored = snapshot(tmp_path / "state/edge-agent")
    assert all(mode & 0o077 == 0 for mode, _ in stored.values())
    assert "[key]" in str(stored) and KEY not in str(stored) and "typed-in" not in str(stored)
    assert undo(find_run(None, root)) == ["a"]


def test_finding_runs(root, tmp_path):
    first, second, elsewhere = logged(root), logged(root), logged(tmp_path)
    assert [run.id for run in list_runs()] == [elsewhere.id, second.id, first.id]
    assert find_run(None, root).id == second.id and find_run(first.id[-8:]).id == first.id
    for wrong in ("", "../runs", "zzz"):
        with pytest.raises(UsageError, match="No run has"):
            find_run(wrong)
    with pytest.raises(UsageError, match="No run is logged"):
        find_run(None, root / "other")


@pytest.mark.parametrize(
    ("head", "message"),
    [(b"", "damaged"), (b"[1]", "damaged"), (b'{"format": 1}', "damaged"), (b'{"format": 3}', "newer")],
)
def test_a_log_that_cannot_be_opened_says_why_and_hides_no_other(root, head, message):
    good, bad = logged(root), logged(root)
    with pytest.raises(EdgeAgentError, match=message):
        cut_log(bad, 0, head)
    assert [run.id for run in list_runs()] == [good.id]


def test_unknown_records_are_passed_over(root):
    run = cut_log(logged(root), 2, b'7\n{"later": 1}\n{"event": {"type": "later"}}\n\xff\x00')
    assert [event.type for event in run.events] == ["start"] and run.status == "interrupted"


def test_undo_restores_bytes_and_modes_and_removes_what_was_created(root, before):
    run = logged(root, APPEND, CREATE, APPEND)
    assert len(list(run.folder.iterdir())) == 2  # the log, and the first version of `a`
    assert undo(run) == ["a", "new/deep/é b"] and snapshot(root) == before
    for again in (lambda: undo(run), lambda: list(resume(agent(root), run))):
        with pytest.raises(RunConflict, match="already undone"):
            again()


def test_undo_keeps_a_new_folder_that_holds_something_else(root):
    run = logged(root, CREATE)
    put(root, {"new/mine": ""})
    undo(run)
    assert set(snapshot(root)) == {"a", "new", "new/mine"}


@pytest.mark.parametrize("change", ["edited", "deleted", "linked", "copy lost", "copy damaged"])
def test_undo_changes_nothing_if_it_cannot_do_all(root, change):
    run = logged(root, CREATE, APPEND)
    target = next(run.folder.glob("?" * 64)) if "copy" in change else root / "a"
    target.rename(root / "moved")
    if change == "linked":
        target.symlink_to("moved")
    elif change in ("edited", "copy damaged"):
        target.write_text("mine")
    now = snapshot(root)
    with pytest.raises(RunConflict, match="Nothing was undone"):
        undo(run)
    assert snapshot(root) == now


def test_undo_keeps_an_edit_that_was_made_between_the_runs_own(root):
    for event in record(agent(root, APPEND, APPEND), "Change it."):
        if event.type == "observation" and event.n == 1:
            put(root, {"a": "mine\n"})
    with pytest.raises(RunConflict, match="a changed since"):
        undo(find_run(None, root))


def test_a_run_that_is_going_is_neither_undone_nor_resumed(root):
    events = record(agent(root, APPEND), "Change it.")
    run = find_run(next(events).run_id)
    for act in (lambda: undo(run), lambda: list(resume(agent(root), run))):
        with pytest.raises(RunConflict, match="still going"):
            act()
    events.close()
    assert run.status == "interrupted"


def test_two_runs_in_one_thread_keep_their_writes_apart(root):
    list(zip(record(agent(root, APPEND), "One."), record(agent(root, CREATE), "Two."), strict=True))
    assert [run.changed for run in list_runs()] == [["new/deep/é b"], ["a"]]


def test_writes_that_a_tool_makes_in_another_workspace_are_not_taken_for_ours(root, tmp_path):
    def delegate():
        return Tools(tmp_path).write_file("a", "theirs")

    assert undo(logged(root, ("delegate", {}), CREATE, tools=Tools(root, extra=[delegate]))) == ["new/deep/é b"]


def test_resume_after_a_spent_budget(root, before, tmp_path):
    run = logged(root, APPEND, CREATE, max_steps=1)
    assert run.status == "unfinished"
    with pytest.raises(UsageError, match="cannot go on in"):
        list(resume(agent(tmp_path), run))
    assert [event.n for event in resume(agent(root, APPEND, CREATE), run) if event.type == "step"] == [2]
    assert (root / "a").read_bytes().count(b"two") == 1 and find_run(run.id).status == "answered"
    assert len(undo(run)) == 2 and snapshot(root) == before


@pytest.mark.parametrize(("lines", "made"), [(1, False), (3, False), (4, False), (4, True), (5, True), (6, True)])
def test_resume_makes_a_write_once_wherever_the_log_ends(root, before, lines, made):
    run = cut_log(logged(root, APPEND), lines)  # head, start, step, write, written, observation
    if not made:
        put(root, {"a": before["a"][1]})
    assert run.changed == ["a"] * made
    assert list(resume(agent(root, APPEND), run))[-1].changed == ["a"]
    assert (root / "a").read_bytes().count(b"two") == 1
    assert undo(run) == ["a"] and snapshot(root) == before


def test_resume_tells_the_model_of_a_call_that_may_have_had_its_effect(root):
    sent = []

    def send():
        sent.append(1)
        raise KeyboardInterrupt

    sender = agent(root, ("send", {}), tools=Tools(root, extra=[send]))
    with pytest.raises(KeyboardInterrupt):
        list(record(sender, "Send it."))
    list(resume(sender, find_run(None, root)))
    assert sent == [1] and "may have had its effect" in find_run(None, root).events[2].text


def test_without_room_for_the_undo_record_nothing_is_written(root):
    put(root, {"a": "big\n" + "x" * 200_000})
    before = snapshot(root)
    with disk_with_room_for(100_000):
        run = logged(root, ("write_file", {"path": "a", "content": "small"}))
    assert "undo record could not be saved" in run.events[2].text and snapshot(root) == before


def test_wherever_the_disk_fills_the_run_says_so_and_can_be_undone(root, before):
    whole = logged(root, APPEND, CREATE)
    undo(whole)
    for room in range(0, (whole.folder / "log.jsonl").stat().st_size - 200, 25):
        with disk_with_room_for(room):
            events = list(record(agent(root, APPEND, CREATE), "Change it."))
        assert "run log cannot be written" in events[-1].message
        if (run := find_run(None, root)).status != "undone":
            undo(run)
        assert snapshot(root) == before


def test_an_undo_that_a_full_disk_stopped_can_be_finished(root):
    put(root, {"a": "x" * 200_000})
    before = snapshot(root)
    run = logged(root, CREATE, APPEND)
    with disk_with_room_for(100_000), pytest.raises(RunConflict, match="undo again"):
        undo(run)
    undo(run)
    assert snapshot(root) == before


@pytest.mark.parametrize(("bound", "value", "kept"), [("MAX_RUNS", 3, 3), ("MAX_BYTES", 1, 2)])
def test_the_oldest_runs_go_but_not_one_that_is_going(root, monkeypatch, bound, value, kept):
    monkeypatch.setattr(store, bound, value)
    monkeypatch.setattr(store, "_PRUNE_EVERY_SECONDS", 0)
    going = record(agent(root), "Wait.")
    ids = [next(going).run_id]
    (draft := store.runs_folder() / ".20200101-000000-0").mkdir()
    os.utime(draft, (0, 0))
    runs = [logged(root) for _ in range(5)]
    assert [run.id for run in list_runs()][::-1] == ids + [run.id for run in runs[-kept:]] and not draft.exists()
    with pytest.raises(RunConflict, match="deleted"):
        undo(runs[0])


def test_a_version_1_log_still_opens_resumes_and_undoes(root):
    (saved,) = (HERE / "version-1").iterdir()
    log = shutil.copytree(saved, store.runs_folder() / saved.name) / "log.jsonl"
    log.write_text(log.read_text().replace('"/project"', json.dumps(str(root))))
    (root / "a").unlink()
    put(root, {"config.py": "PORT = 9000\n", "docs/notes.md": "Moved to 9000.\n"})
    run = find_run(None, root)
    assert [event.type for event in run.events] == ["start", "step", "observation", "step", "observation", "final"]
    assert (run.status, run.task, run.events[2].changes[0].path) == ("unfinished", "Move to port 9000.", "config.py")
    assert list(resume(agent(root), run))[-1].changed == undo(run) == ["config.py", "docs/notes.md"]
    assert os.listdir(root) == ["config.py"] and (root / "config.py").read_text() == "PORT = 8000\n"


def test_a_version_2_log_still_opens_resumes_and_undoes(root):
    (saved,) = (HERE / "version-2").iterdir()
    log = shutil.copytree(saved, store.runs_folder() / saved.name) / "log.jsonl"
    log.write_text(log.read_text().replace('"/project"', json.dumps(str(root))))
    (root / "a").unlink()
    put(root, {"bin/start.sh": "serve 9000\n"})
    run = find_run(None, root)
    changes = [change for event in run.events if event.type == "observation" for change in event.changes]
    assert [(c.deleted, c.moved_from) for c in changes] == [
        (False, None),
        (False, "run.sh"),
        (True, None),
        (True, None),
    ]
    assert run.status == "unfinished" and list(resume(full(root), run))[-1].type == "final"
    assert sorted(undo(run)) == ["bin/start.sh", "latest", "logo.png", "run.sh"]
    assert snapshot(root) == {
        "run.sh": (0o100755, b"serve 8000\n"),
        "logo.png": (0o100600, b"\x89PNG\0"),
        "latest": ((root / "latest").lstat().st_mode, b"serve 8000\n"),
    }
    assert os.readlink(root / "latest") == "run.sh"


def full(root, *calls):
    return agent(root, *calls, tools=Tools(root, kit="full"))


MOVE = ("move_file", {"path": "a", "to": "new/b"})
DELETE = ("delete_file", {"path": "a"})


@pytest.mark.parametrize(
    "calls",
    [
        [MOVE],
        [DELETE],
        [APPEND, MOVE, ("delete_file", {"path": "new/b"})],
        [MOVE, APPEND],
        [DELETE, ("write_file", {"path": "a/inner", "content": "x"})],
        [("delete_file", {"path": "same"}), ("write_file", {"path": "same", "content": "same"})],
        [("delete_file", {"path": "link"}), ("write_file", {"path": "link", "content": "a"})],
        [("delete_file", {"path": "link"}), ("move_file", {"path": "same", "to": "link"})],
        [DELETE, ("move_file", {"path": "link", "to": "a"})],
        [MOVE, ("move_file", {"path": "same", "to": "a"}), ("move_file", {"path": "new/b", "to": "same"})],
    ],
)
def test_moves_and_deletions_are_undone_with_bytes_and_modes(root, calls):
    put(root, {"same": "same"})
    (root / "same").chmod(0o711)
    (root / "link").symlink_to("a")
    before = snapshot(root)
    run = logged(root, *calls, tools=Tools(root, kit="full"))
    assert not any(event.error for event in run.events if event.type == "observation") and snapshot(root) != before
    assert undo(run) == run.changed and snapshot(root) == before


@pytest.mark.parametrize("call", [MOVE, DELETE])
def test_undo_does_not_put_a_file_back_over_a_new_one(root, call):
    run = logged(root, call, tools=Tools(root, kit="full"))
    put(root, {"a": "mine"})
    now = snapshot(root)
    with pytest.raises(RunConflict, match="a changed since"):
        undo(run)
    assert snapshot(root) == now


def test_writes_that_were_taken_back_are_no_change_in_the_log(root, before):
    class Retrying(Tools):
        def attempt(self):
            calls = (APPEND, MOVE, ("delete_file", {"path": "new/b"}))
            return restore(self._workspace, [write for call in calls for write in self._run(*call).writes])

    run = logged(root, ("attempt", {}), CREATE, tools=Retrying(root, kit="full"))
    assert len(list(run.writes_made())) == 7 and run.changed == ["new/deep/é b"]
    assert undo(run) == run.changed and snapshot(root) == before


def test_resume_says_that_a_rename_was_cut_short(root):
    put(root, {"b": "one"})
    run = logged(root, ("rename", {"old": "one", "new": "two"}), tools=Tools(root, kit="full"))
    put(root, {"b": "one"})
    list(resume(full(root), cut_log(run, 5)))
    assert "had changed only a." in find_run(run.id).events[2].text


def test_undo_fails_when_the_workspace_was_moved(root, tmp_path):
    run = logged(root, CREATE)
    root.rename(tmp_path / "elsewhere")
    with pytest.raises(RunConflict, match="is gone"):
        undo_run(run)
    root.mkdir()
    assert undo_run(run) == "Already gone: new/deep/é b"


def test_kill_9_at_random_moments():
    script = HERE.parents[1] / "benchmarks/kill_runs.py"
    result = subprocess.run([sys.executable, script, "20", "1"], capture_output=True, text=True)
    assert result.stdout.startswith("20 runs killed midway"), result.stderr

"""Deleting folders, and files that git ignores."""

import pytest
from support.gbnf import allows
from support.guided import play
from support.scripted import GRAMMAR, Scripted, action, final, of_type, plant

from edge_agent import ReActAgent, Tools, record
from edge_agent.runs import find_run, undo

FINISHED = final("Finished.")
KEPT = {".gitignore": "*.bak\n*.o\nbuild/\n", "kiln.py": "HEAT = 1\n", "notes.md": "Hot.\n"}
FILES = KEPT | {"kiln.py.bak": "", "build/a.txt": "a", "build/deep/b.txt": "b", ".idea/x.xml": "x", ".idea/y.o": "y"}


def deleting(path):
    return action("delete_file", path=path)


def gone(root):
    return sorted(path for path in FILES if not (root / path).exists())


def test_only_files_of_the_type_are_offered_though_git_ignores_them(tmp_path):
    events, requests = play(tmp_path, FILES, "delete the .bak files", deleting("kiln.py.bak"), FINISHED)
    assert [path for path in FILES if allows(requests[0], deleting(path))] == ["kiln.py.bak"]
    assert (gone(tmp_path), events[-1].done) == (["kiln.py.bak"], True)


def test_a_folder_that_git_ignores_goes_whole(tmp_path):
    events, requests = play(tmp_path, FILES, "delete the build folder", deleting("build/"), FINISHED)
    assert allows(requests[0], deleting("build/"))
    assert (gone(tmp_path), events[-1].done) == (["build/a.txt", "build/deep/b.txt"], True)


def test_a_file_in_it_is_offered_too(tmp_path):
    _, requests = play(tmp_path, FILES, "delete the oldest file in the build folder", FINISHED)
    assert allows(requests[0], deleting("build/a.txt"))


def test_a_folder_that_only_the_model_links_to_the_task_goes_with_a_doubt(tmp_path):
    events, requests = play(tmp_path, FILES, "delete the PyCharm folder", deleting(".idea/"), FINISHED)
    assert (gone(tmp_path), events[-1].unconfirmed) == ([".idea/x.xml", ".idea/y.o"], True)
    assert len(requests) == 1


@pytest.mark.parametrize("task", ["delete the PyCharm file", "delete the build folder"])
def test_another_folder_is_kept(tmp_path, task):
    play(tmp_path, FILES, task, deleting(".idea/"), FINISHED)
    assert gone(tmp_path) == []


def test_an_ignored_folder_past_the_limit_is_kept_whole(tmp_path):
    play(
        tmp_path,
        KEPT | {f"build/{n}.txt": "" for n in range(31)},
        "delete the build folder",
        deleting("build/"),
        FINISHED,
    )
    assert len(list((tmp_path / "build").iterdir())) == 31
    play(tmp_path, FILES, "delete the build folder", deleting(".idea/"), FINISHED)
    assert gone(tmp_path) == []


def test_the_emptied_folders_go_too_and_undo_brings_them_back(tmp_path):
    brain = Scripted(deleting("build/"), FINISHED, capabilities=GRAMMAR)
    list(record(ReActAgent(brain, Tools(plant(tmp_path, FILES), kit="full")), "delete the build folder"))
    assert not (tmp_path / "build").exists()
    undo(find_run(None, tmp_path))
    assert gone(tmp_path) == []


def test_a_folder_stays_when_only_its_last_file_was_to_go(tmp_path):
    play(tmp_path, KEPT | {"drafts/may.md": "x"}, "delete drafts/may.md", deleting("drafts/may.md"), FINISHED)
    assert list((tmp_path / "drafts").iterdir()) == []


def test_a_repository_inside_the_folder_is_left_alone(tmp_path):
    files = FILES | {"build/deep/.git/HEAD": "ref"}
    events, _ = play(tmp_path, files, "delete the build folder", deleting("build/"), FINISHED)
    assert [step.input["path"] for step in of_type(events, "step")] == ["build/a.txt", "build/deep/b.txt"]
    assert (tmp_path / "build/deep/.git/HEAD").exists()


def test_a_file_of_a_described_folder_past_the_limit_is_still_refused_once(tmp_path):
    files = KEPT | {f".idea/{n}.xml": "" for n in range(31)} | {"pycharm.md": ""}
    play(tmp_path, files, "delete the PyCharm folder", deleting(".idea/"), deleting(".idea/0.xml"), FINISHED)
    assert len(list((tmp_path / ".idea").iterdir())) == 31

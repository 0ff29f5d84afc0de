"""The real sentence encoder."""

import pytest

from edge_agent.backends.models.small_files import folder_with
from edge_agent.finding.encoder import FILES, REPOSITORY, Encoder
from edge_agent.finding.passages import Passage, Text
from edge_agent.finding.ranking import Query, rank, signs_of

pytestmark = pytest.mark.model

NOTES = ["Water the ferns weekly.", "Invoices go out monthly.", "Puppies eat kibble twice daily.", "Paint peels off."]


@pytest.fixture(scope="module")
def encoder():
    return Encoder(folder_with(REPOSITORY, FILES, print))


def test_it_finds_a_line_that_shares_no_word_with_the_question(encoder):
    def best_lines(used):
        questions = ("How often are customers billed?", "What food do dogs get?")
        return [rank(Query(question), passages, used)[0][1].lines.start for question in questions]

    notes = Text("notes.txt", NOTES)
    passages = [Passage(notes, range(number, number + 1)) for number in range(len(NOTES))]
    assert best_lines(encoder) == [1, 2] != best_lines(None)


def test_a_damaged_cache_changes_no_result(encoder, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    fresh = encoder.likeness("dog food", NOTES)
    assert encoder.likeness("dog food", NOTES) == fresh
    [cache] = tmp_path.rglob("*.sqlite")
    cache.write_text("no database")
    assert encoder.likeness("dog food", NOTES) == fresh


def test_one_line_of_a_list_is_not_drowned_by_the_others(encoder):
    passage = Passage(Text("notes.txt", NOTES), range(len(NOTES)))
    [signs] = signs_of(Query("What food do dogs get?"), [passage], encoder)
    assert signs["line_meaning"] == encoder.likeness("What food do dogs get?", ["puppies eat kibble twice daily"])[0]
    assert signs["line_meaning"] > signs["meaning"]

"""The real sentence encoder."""

import numpy as np
import pytest

from edge_agent.backends.models.small_files import folder_with
from edge_agent.finding.encoder import Encoder
from edge_agent.finding.network import FILES, REPOSITORY, Network
from edge_agent.finding.passages import Passage, Text
from edge_agent.finding.ranking import Query, rank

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


@pytest.mark.parametrize("measure", ["likeness", "matches"])
def test_a_damaged_cache_changes_no_result(encoder, tmp_path, monkeypatch, measure):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    compare = getattr(encoder, measure)
    fresh = compare("dog food", NOTES)
    assert compare("dog food", NOTES) == fresh
    [cache] = tmp_path.rglob("*.sqlite")
    cache.write_text("no database")
    assert compare("dog food", NOTES) == fresh


def test_a_list_with_the_telling_line_matches_better_than_without(encoder):
    whole, others = encoder.matches("What food do dogs get?", [" ".join(NOTES), " ".join([*NOTES[:2], NOTES[3]])])
    assert whole > others


@pytest.mark.parametrize("text", ["", "?!", "\ud800", "東京", "word " * 5000])
def test_any_text_can_be_matched(encoder, text):
    assert all(-1 <= match <= 1.01 for match in encoder.matches(text, [text, "plain words"]))


def test_corrections_reach_the_network_and_empty_ones_change_nothing():
    folder, shapes = folder_with(REPOSITORY, FILES, print), [*[(384, 384)] * 4, (384, 1536), (1536, 384)] * 6
    plain = Network(folder).vectors(NOTES[0], 20)

    def distance(size):
        corrections = [np.random.default_rng(0).normal(0, size, shape).astype(np.float32) for shape in shapes]
        return np.linalg.norm(Network(folder, corrections).vectors(NOTES[0], 20) - plain) / np.linalg.norm(plain)

    assert distance(0) < 0.15 < 0.5 < distance(0.05)


def test_damaged_files_give_no_encoder(tmp_path):
    for name in FILES:
        (tmp_path / name.rpartition("/")[2]).write_bytes(b"\xff" * 100)
    assert Encoder.loaded(tmp_path) is None

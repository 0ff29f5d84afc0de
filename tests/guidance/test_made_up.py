"""With the real sentence encoder."""

from typing import Literal

import pytest
from support.gbnf import allows
from support.scripted import GRAMMAR, Scripted, action, final, of_type

from edge_agent import ReActAgent, Tools, tool

pytestmark = pytest.mark.model

TASK = "List the trains from Oslo to Bergen."
ROUTE = {"start": "Oslo", "end": "Bergen"}


@tool(read_only=True)
def trains(start: str, end: str, company: str = "", limit: int = 10, discount: float = 0) -> str:
    """List the trains between two stations."""
    return "One at noon."


@tool(read_only=True)
def resistor(colour: str) -> str:
    """Give the resistance for a colour band."""
    return "Ten ohms."


def book_train(start: str, end: str, company: str = "") -> str:
    """Book a train between two stations."""
    return "Booked."


class Local(Scripted):
    kind = "llama"  # so that the encoder is loaded


@pytest.fixture
def play(tmp_path):
    def play(task, *replies, tools=(trains, resistor), **options):
        brain = Local(*replies, final("Done."), capabilities=GRAMMAR)
        kit = Tools(tmp_path, extra=tools, only=[function.__name__ for function in tools])
        events = list(ReActAgent(brain, kit).stream(task, **options))
        play.requests, play.nudges = brain.requests, [nudge.text for nudge in of_type(events, "nudge")]
        return [seen.input for seen in of_type(events, "observation")]

    return play


@pytest.mark.parametrize("extra", [{"company": "Globex"}, {"limit": 37}])
def test_an_optional_argument_from_nowhere_is_sent_back_and_withheld_for_one_step(play, extra):
    made_up, right = action("trains", **ROUTE, **extra), action("trains", **ROUTE)
    assert play(TASK, made_up, right) == [ROUTE] and next(iter(extra)) in play.nudges[0]
    _, again, after = play.requests
    assert allows(again, right) and not allows(again, made_up) and not allows(again, final("I could not do it."))
    assert allows(after, made_up)


@pytest.mark.parametrize(
    ("task", "extra"),
    [
        ("List three of the trains from Oslo to Bergen.", {"limit": 3}),
        ("List the trains from Oslo to Bergen at 15% off.", {"discount": 0.15}),
        ("List the first 1,200 trains from Oslo to Bergen.", {"limit": 1200}),
        ("List the VY trains from Oslo to Bergen.", {"company": "Vy"}),
        ("List the state company's trains from Oslo to Bergen.", {"company": "Vy"}),
        (TASK, {"limit": 10, "company": ""}),
        ("Zeige mir die Züge der Staatsbahn von Oslo nach Bergen.", {"company": "Vy"}),
    ],
)
def test_a_value_that_may_come_from_the_task_or_is_the_default_runs_at_once(play, task, extra):
    assert play(task, action("trains", **ROUTE, **extra)) == [ROUTE | extra] and not play.nudges


def test_a_value_may_come_from_an_earlier_turn(play):
    play(TASK, action("trains", **ROUTE, company="Vy"), history=[("Who runs the line?", "Vy.")])
    assert not play.nudges


def test_a_tool_for_something_else_is_doubted_once_and_may_be_insisted_on(play):
    call = action("resistor", colour="violet")
    assert play("Who wrote the novel Middlemarch?", call, call) == [{"colour": "violet"}]
    assert (
        len(play.nudges) == 1
        and allows(play.requests[1], call)
        and allows(play.requests[1], final("I could not do it."))
    )


@tool(read_only=True)
def draw_odds(population: int, sample: int) -> str:
    """Give the odds of a sample that is drawn without replacement."""
    return "Slim."


@pytest.mark.parametrize(("sample", "is_doubted"), [(5, False), (9, True)])
def test_a_number_may_go_without_saying_beside_one_that_is_given(play, sample, is_doubted):
    call = action("draw_odds", population=52, sample=sample)
    play("How likely is a given poker hand of 5 cards?", call, tools=[draw_odds])
    assert bool(play.nudges) == is_doubted


def test_of_several_calls_only_the_unfit_one_is_withheld(play):
    right, unfit = action("trains", **ROUTE), action("resistor", colour="violet")
    assert play(TASK, f"{right}\n{unfit}", right) == [ROUTE] and not allows(play.requests[1], unfit)


def test_a_call_that_changes_things_is_neither_forced_nor_narrowed(play):
    call = action("book_train", **ROUTE, company="Globex")
    assert play("Book the train from Oslo to Bergen.", call, tools=[book_train]) == []
    assert allows(play.requests[1], call) and allows(play.requests[1], final("I could not do it."))


def test_an_answer_is_not_sent_to_a_tool_that_does_not_fit(play):
    play("When was Middlemarch written?", final("In 1871."))
    assert not play.nudges


@tool(read_only=True)
def find_booking(passenger: str) -> str:
    """Find a passenger's booking."""
    return "B-77"


def cancel_booking(booking_id: str) -> str:
    """Cancel a booking."""
    return "Cancelled."


@pytest.mark.parametrize("guess", ["B-100", "ANN-001"])
def test_an_id_from_nowhere_is_looked_up_first(play, guess):
    guessed, right = (action("cancel_booking", booking_id=value) for value in (guess, "B-77"))
    lookup, tools = action("find_booking", passenger="Anna"), (find_booking, cancel_booking, book_train)
    made = play("Annas Buchung stornieren", guessed, lookup, right, tools=tools)
    assert made == [{"passenger": "Anna"}, {"booking_id": "B-77"}]
    again = play.requests[1]
    assert allows(again, lookup) and not allows(again, guessed) and not allows(again, action("book_train", **ROUTE))


@pytest.mark.parametrize(
    ("task", "tools"),
    [("Cancel booking 77.", (find_booking, cancel_booking)), ("Cancel the booking.", (book_train, cancel_booking))],
    ids=["given", "no-finder"],
)
def test_an_id_stands_if_the_task_gives_it_or_no_tool_can_find_it(play, task, tools):
    assert play(task, action("cancel_booking", booking_id="B-077"), tools=tools) == [{"booking_id": "B-077"}]


@tool(read_only=True)
def speak(text: str, voice: Literal["en-US", "es-ES", "whisper"] = "en-US", room: int = 0) -> str:
    """Read a text aloud.

    room: 1 is the hall, 2 the kitchen.
    """
    return "Read."


@pytest.mark.parametrize(
    ("task", "extra", "stands"),
    [
        ("Read the word hola aloud in Spanish.", {"voice": "es-ES"}, True),
        ("Read the word hola aloud in a whisper.", {"voice": "es-ES"}, False),
        ("Read the word hola aloud in the kitchen.", {"room": 2}, True),
        ("Read the word hola aloud in the kitchen.", {"room": 7}, False),
    ],
)
def test_a_choice_among_listed_values_stands_unless_the_task_names_another(play, task, extra, stands):
    assert play(task, action("speak", text="hola", **extra), tools=[speak]) == [{"text": "hola", **extra}] * stands


def test_a_general_tool_fits_if_the_task_gives_its_arguments(play):
    def execute(command: str) -> str:
        """Execute a specified command in the operating system."""
        return "Done."

    play("Is there any kiwi in the fridge? Use pantry kiwi.", action("execute", command="pantry kiwi"), tools=[execute])
    assert not play.nudges


def test_an_answer_that_passes_over_a_fitting_tool_is_sent_back_once(play):
    task, refusal = "List the trains between the stations Oslo and Bergen.", final("I could not find a tool for that.")
    assert play(task, refusal, action("trains", **ROUTE)) == [ROUTE] and allows(play.requests[1], refusal)
    assert play(task, refusal, refusal) == [] and play.nudges == ["trains seems to be made for this. If so, call it."]
    play("Book a train between two stations.", refusal, tools=[book_train])
    assert not play.nudges

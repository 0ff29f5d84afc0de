"""A scripted run with full guidance and the full tool kit."""

from support.scripted import GRAMMAR, Scripted, plant

from edge_agent import ReActAgent, Tools


def play(root, files, task, /, *replies, guidance="full", **options):
    """Returns the events, and the requests that the model got."""
    brain = Scripted(*replies, capabilities=GRAMMAR)
    events = list(ReActAgent(brain, Tools(plant(root, files), kit="full"), guidance=guidance).stream(task, **options))
    return events, brain.requests

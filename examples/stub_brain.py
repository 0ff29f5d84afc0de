"""`complete` can be any function from messages to text. This one needs no model."""

from pathlib import Path

from edge_agent import ReActAgent, Tools


def complete(messages):
    newest = messages[-1]["content"]
    if newest.startswith("Observation: "):
        return f"Final Answer: {newest.removeprefix('Observation: ')}"
    return 'Thought: Search for it.\nAction: grep\nAction Input: {"pattern": "def fetch_page"}'


agent = ReActAgent(complete, Tools(root=Path(__file__).parent / "sample_project"), log=print)
agent.run("Where is fetch_page defined?")

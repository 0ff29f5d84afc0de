"""Policy: what is added to the protocol's system prompt, for every interface alike."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..common.suggest import did_you_mean
from ..errors import UsageError


@dataclass(frozen=True)
class Policy:
    """`text` joins the system prompt. `read_only` takes the tools that change things off the table."""

    text: str = ""
    read_only: bool = False
    think_first: bool = False  # a grammar then requires a Thought in the first step
    bullets: bool = False  # and this, an answer in bullet points

    def __add__(self, other: "Policy") -> "Policy":
        return Policy(
            "\n".join(filter(None, (self.text, other.text))),
            self.read_only or other.read_only,
            self.think_first or other.think_first,
            self.bullets or other.bullets,
        )


POLICIES = {
    "auditor": Policy("You are an auditor: read and report, naming the files. Change nothing.", read_only=True),
    "plan-first": Policy("In your first Thought, give a short plan. Then follow it.", think_first=True),
    "bullets": Policy("Write the final answer as bullet points, each starting with '- '.", bullets=True),
}


def combine(policies: Iterable[str | Policy]) -> Policy:
    combined = Policy()
    for policy in policies:
        if isinstance(policy, str) and policy not in POLICIES:
            choices = ", ".join(POLICIES)
            raise UsageError(f"There is no policy {policy!r}.{did_you_mean(policy, POLICIES)} Choose from {choices}.")
        combined += POLICIES[policy] if isinstance(policy, str) else policy
    return combined

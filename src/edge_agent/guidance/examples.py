"""Worked examples of the kind of task at hand, shown as real chat turns. Rules in prose do next to nothing."""

from typing import Any, NamedTuple

from . import redraft
from .first_look import Findings
from .first_look.passages import TABLES
from .intent import Intent


class Example(NamedTuple):
    shown: str  # what a first look found
    task: str
    answer: str
    call: tuple[str, dict[str, Any]] | None = None
    result: str = ""
    reply: str = ""  # the step's own words, where they are not the protocol's


def _edit(shown: str, task: str, old: str, new: str, answer: str, **more: bool) -> Example:
    path = shown.rpartition(":\n```")[0].rpartition("\n")[2]
    return Example(
        shown, task, answer, ("edit_file", {"path": path, "old": old, "new": new, **more}), f"Edited {path}."
    )


def _append(path: str, shown: str, task: str, content: str) -> Example:
    call = ("write_file", {"path": path, "content": content, "append": True})
    return Example(f"{path}:\n```\n{shown}\n```", task, "Added spelt.", call, f"Appended to {path}.")


_CONFIG = "oven.cfg:\n```\n[bread]\nheat = 220\nminutes = 35\n```"
_ABSENT = Example(
    f'{_CONFIG}\nNo file mentions "pizza".', "What heat is used for pizza?", "I found no pizza in the files."
)
_AREA = _edit(
    "tray.py:\n```\ndef area(w, h):\n    return w + h\n```",
    "area gives the wrong result, fix it",
    "return w + h",
    "return w * h",
    "Fixed area.",
)

_TYPO = _edit(
    "notes.md:\n```\n# Bread\n\nKnead the dough untill it is smooth.\n```",
    "Fix the typo in notes.md",
    "untill",
    "until",
    "Fixed it.",
)
LOOKUP = Example("", "What is the oven's heat?", "220.", ("grep", {"pattern": "heat"}), "oven.cfg:2: heat = 220")

_EXAMPLES = {
    "value": [
        Example(
            "oven.py:\n```\ndef bake(loaf):\n    loaf.wait(BAKE_MINUTES)\n```\ntimes.py:\n```\nBAKE_MINUTES = 35\n```",
            "How long does bake wait?",
            "35 minutes (BAKE_MINUTES in times.py).",
        ),
        _ABSENT,
    ],
    "list": [Example("3 files:\n_mix.py\noven.py\ntray.py", "List the files", "3 files:\n_mix.py\noven.py\ntray.py")],
    "where": [
        Example("shop/oven.py:\n```\ndef bake(loaf):\n    loaf.wait(35)\n```", "Where is bake?", "In shop/oven.py."),
        _ABSENT,
    ],
    "replace": [
        _edit(
            "oven.cfg:\n```\nheat = 220\nminutes = 35\n```",
            "Bake for 40 minutes",
            "minutes = 35",
            "minutes = 40",
            "Set minutes to 40.",
        ),
        _AREA._replace(task="Fix area"),
    ],
    "redraft": [
        _AREA._replace(reply=f"{redraft.CODE_OPENING}def area(w, h):\n    return w * h\n{redraft.CLOSING}"),
    ],
    "redraft text": [
        _TYPO._replace(reply=f"{redraft.TEXT_OPENING}# Bread\n\nKnead the dough until it is smooth.\n{redraft.CLOSING}")
    ],
    "spelling": [
        _TYPO,
        _edit(
            'oven.py:\n```\ndef stop():\n    print("The bread is redy")\n```',
            "A message is misspelled, correct it",
            "redy",
            "ready",
            "Fixed it.",
        ),
    ],
    "carry": [
        _edit(
            f"recipe.txt:\n```\nBake at 190 degrees.\n```\n{_CONFIG}",
            "Make the heat in oven.cfg match recipe.txt",
            "heat = 220",
            "heat = 190",
            "Changed heat to 190.",
        )
    ],
    "rename": [
        _edit("oven.py:\n```\ndef bk(loaf):\n```", "Rename bk to bake", "bk", "bake", "Renamed bk to bake.", all=True)
    ],
    "append": [_append("loaves.md", "# Loaves\n- rye\n- wheat", "Add spelt to the loaves", "- spelt\n")],
    "insert": [
        _edit(
            "oven.py:\n```\nHEAT = 220\nMINUTES = 35\n```",
            "Add the line '# Settings' at the top of oven.py",
            "HEAT = 220",
            "# Settings\nHEAT = 220",
            "Added the line.",
        )
    ],
    "append row": [
        _append(
            "loaves.csv",
            "id,name,grams\nL1,rye,750\nL2,wheat,900",
            "Add a loaf: id L3, name spelt, grams 500",
            "L3,spelt,500\n",
        )
    ],
    "create": [
        Example(
            "",
            "Create shop/list.txt with the lines flour and sea salt",
            "Created shop/list.txt.",
            ("write_file", {"path": "shop/list.txt", "content": "flour\nsea salt\n"}),
            "Created shop/list.txt.",
        ),
        Example(
            "",
            "Make a file oven.py that sets HEAT to 220",
            "Created oven.py.",
            ("write_file", {"path": "oven.py", "content": "HEAT = 220\n"}),
            "Created oven.py.",
        ),
    ],
}


def examples_for(intent: Intent, findings: Findings, *, redrafting: bool) -> list[Example]:
    if redrafting:
        return _EXAMPLES["redraft text" if intent.about_spelling else "redraft"]
    if findings.is_survey:
        return _EXAMPLES["list"]
    if intent.flavour == "replace" and findings.sources:
        return _EXAMPLES["carry"]
    if intent.flavour == "replace" and intent.about_spelling:
        return _EXAMPLES["spelling"]
    if intent.flavour == "append" and (intent.placed or any(p.document.is_kind((".json",)) for p in findings.passages)):
        return _EXAMPLES["insert"]
    if intent.flavour == "append" and any(passage.document.is_kind(TABLES) for passage in findings.passages[-1:]):
        return _EXAMPLES["append row"]
    return _EXAMPLES[intent.flavour or ("where" if intent.asks_where else "value")]

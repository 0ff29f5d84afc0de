"""The worked examples, by the kind of task."""

from typing import Any, NamedTuple

from .findings import shown_as
from .forms import ADD, CREATE, EDIT, INSERT, REMOVE, REWRITE, block
from .left_behind import reminder_of
from .plain_sql import QUERY, sql_block

FINISHED = "Finished."


class _Step(NamedTuple):
    tool: str
    args: dict[str, Any]
    result: str
    block: str = ""  # the same step in a form of `redraft`


class _Worked(NamedTuple):
    shown: str
    task: str
    steps: tuple[_Step, ...] = ()
    answer: str = FINISHED


def _edit(path: str, old: str, new: str, form: str = EDIT, code: str = "") -> _Step:
    written = block(form, path, code) if code else block(form, path, old, new)
    return _Step("edit_file", {"path": path, "old": old, "new": new}, f"Edited {path}.", written)


def _insert(path: str, after: str, new: str) -> _Step:
    return _edit(path, after, f"{after}\n{new}")._replace(block=block(INSERT, path, after, new))


def _create(path: str, content: str) -> _Step:
    return _Step(
        "write_file", {"path": path, "content": f"{content}\n"}, f"Created {path}.", block(CREATE, path, content)
    )


def _call(tool: str, result: str, **args: str) -> _Step:
    return _Step(tool, args, result)


def _query(path: str, sql: str, result: str) -> tuple[_Step]:
    args = {"path": path, "sql": sql.replace(f"FROM {path.partition('.')[0]}", "FROM data")}
    return (_Step(QUERY, args, result, sql_block(sql)),)


_SETTINGS = shown_as("oven.cfg", "[bread]\nheat = 220\nminutes = 35\n[cake]\nheat = 180")
_AREA = "def area(w, h):\n    return w + h"
_EDGE = "def edge(w, h):\n    return 2 * (w + h)"
_EDGE_WITH_RIM = """\
def edge(w, h, rim=None):
    length = 2 * (w + h)
    if rim is not None:
        length += rim
    return length"""
_SIZES = 'SIZES = {\n    "deep": 30,\n    "round": 24,\n}'
_RELEASE = "## 1.2 (2020-04-02)\n\n- Louder timer."
_FILES = "4 files:\noven.cfg\ncakes/plum.md\nloaves/rye.md\nloaves/wheat.md"
_SALES = (
    "sales.csv:\nTable sales (90 rows): time TIMESTAMP, loaf TEXT, buyer TEXT, sold INT, price REAL\n"
    "2020-05-01 08:15:00 | rye | Ann Roe | 12 | 2.5\nloaf: 'rye', 'wheat', 'spelt'\nbuyer: NULL in some rows"
)
_SHOPPING = shown_as("shopping.md", "# Dry\n- flour, 5 kg\n- salt, 1 kg\n# Cold\n- milk, 2 l")
INSERTION = _Worked(
    _SHOPPING, "we also need half a kilo of sugar", (_insert("shopping.md", "- salt, 1 kg", "- sugar, 0.5 kg"),)
)
REMOVAL = _Worked(
    _SHOPPING,
    "remove the milk, we have enough",
    (
        _Step(
            "edit_file",
            {"path": "shopping.md", "old": "\n- milk, 2 l", "new": ""},
            "Edited shopping.md.",
            block(REMOVE, "shopping.md", "- milk, 2 l"),
        ),
    ),
)
QUESTIONS = (
    _Worked(_SETTINGS, "how hot do we bake loaves?", answer="Bread is baked at a heat of 220."),
    _Worked(_SETTINGS, "Which setting turns on the steam?", answer="I found no setting for steam."),
)
SEARCH = _Worked(
    "",
    "Wie lange muss das Brot backen?",
    (_call("find", _SETTINGS, text="How long does the bread bake?"),),
    "35 Minuten.",
)
WORKED = {
    "ask": QUESTIONS,
    "tour": (
        _Worked(
            "3 files:\noven.py: bake, cool\ntray.py: area\nREADME.md\n" + shown_as("README.md", "Plans a baking day."),
            "show me around",
            answer="It plans a day of baking. oven.py bakes and cools, and tray.py works out the area of trays.",
        ),
    ),
    "table": (
        _Worked(
            _SALES,
            "what did we earn on rye in May?",
            _query(
                "sales.csv",
                "SELECT SUM(sold * price) FROM sales WHERE loaf = 'rye' AND month(time) = 5",
                "sum((sold * price))\n96.5",
            ),
            "96.5 on rye in May.",
        ),
        _Worked(
            "",
            "who bought the most loaves?",
            _query(
                "sales.csv",
                "SELECT buyer, SUM(sold) FROM sales GROUP BY buyer ORDER BY SUM(sold) DESC LIMIT 1",
                "buyer | sum(sold)\nJo Lind | 71",
            ),
            "Jo Lind.",
        ),
        _Worked(
            "",
            "how many sales have no buyer noted?",
            _query("sales.csv", "SELECT COUNT(*) FROM sales WHERE buyer IS NULL", "count(*)\n8"),
            "8 sales.",
        ),
        _Worked(
            "",
            "what share of the sales were spelt?",
            _query(
                "sales.csv",
                "SELECT 100.0 * SUM(CASE WHEN loaf = 'spelt' THEN 1 ELSE 0 END) / COUNT(*) FROM sales",
                "share\n20",
            ),
            "20%.",
        ),
    ),
    "log": (
        _Worked(
            "oven.log:\nTable oven (70 rows): line_number INT, line TEXT, level TEXT\n1 | WARN door left open | WARN",
            "how often was the door left open?",
            _query("oven.log", "SELECT COUNT(*) FROM oven WHERE line LIKE '%door left open%'", "count(*)\n9"),
            "9 times.",
        ),
    ),
    "set": (
        INSERTION,
        REMOVAL,
        _Worked(_SETTINGS, "cakes need 175 degrees now", (_edit("oven.cfg", "heat = 180", "heat = 175"),)),
    ),
    "fix": (
        _Worked(
            shown_as("tray.py", f"{_EDGE}\n\n{_AREA}"),
            "a 2 by 3 tray comes out as 5, not 6",
            (_edit("tray.py", "    return w + h", "    return w * h"),),
        ),
    ),
    "rewrite": (
        _Worked(
            shown_as("tray.py", f"{_EDGE}\n\n{_AREA}"),
            "a 2 by 3 tray comes out as 5, not 6",
            (_edit("tray.py", "    return w + h", "    return w * h", REWRITE, _AREA.replace("+", "*")),),
        ),
    ),
    "extend": (
        _Worked(
            shown_as("tray.py", f"{_EDGE}\n\n{_AREA.replace('+', '*')}"),
            "edge should take an optional rim, which is added if given",
            (_edit("tray.py", _EDGE, _EDGE_WITH_RIM, REWRITE, _EDGE_WITH_RIM),),
        ),
    ),
    "add": (
        _Worked(
            shown_as("tray.py", _SIZES),
            "add a small tray of 20",
            (_insert("tray.py", '    "round": 24,', '    "small": 20,'),),
        ),
        _Worked(
            shown_as("tray.py", _EDGE),
            "add a function for half the edge",
            (
                _edit(
                    "tray.py",
                    _EDGE,
                    f"{_EDGE}\n\ndef half(w, h):\n    return w + h",
                    ADD,
                    "def half(w, h):\n    return w + h",
                ),
            ),
        ),
    ),
    "release": (
        _Worked(
            shown_as("NEWS.md", "# News\n\n## 1.1 (2020-03-01)\n\n- Add rye."),
            "note version 1.2 of 2 April 2020: louder timer",
            (_edit("NEWS.md", "## 1.1", f"{_RELEASE}\n\n## 1.1", ADD, _RELEASE),),
        ),
    ),
    "create": (
        _Worked(
            _SETTINGS,
            "put the heats in a new heats.txt",
            (_create("heats.txt", "bread 220\ncake 180"),),
        ),
    ),
    "rename": (
        _Worked("", "bk is cryptic, call it bake", (_call("rename", "Renamed bk in 2 files.", old="bk", new="bake"),)),
    ),
    "revalue": (
        _Worked(
            _SETTINGS + "\n" + shown_as("rye.md", "Bake for 35 minutes."),
            "bread takes 40 minutes now, change that everywhere",
            (
                _edit("oven.cfg", "minutes = 35", "minutes = 40")._replace(
                    result=f"Edited oven.cfg.\n{reminder_of(['rye.md: Bake for 35 minutes.'])}"
                ),
                _edit("rye.md", "Bake for 35 minutes.", "Bake for 40 minutes."),
            ),
        ),
    ),
    "beside": (
        _Worked(
            "loaves/rye.md\nloaves/wheat.md\n" + shown_as("loaves/rye.md", "# Rye\n* rye flour\n* salt"),
            "new loaf, spelt.md: spelt flour, honey",
            (_create("loaves/spelt.md", "# Spelt\n* spelt flour\n* honey"),),
        ),
    ),
    "move": (
        _Worked(
            _FILES,
            "the bread recipes belong in old/bread",
            (
                _call("move_file", "Moved.", path="loaves/rye.md", to="old/bread/rye.md"),
                _call("move_file", "Moved.", path="loaves/wheat.md", to="old/bread/wheat.md"),
            ),
        ),
    ),
    "delete": (
        _Worked(_FILES, "the loaves folder can go", (_call("delete_file", "Deleted.", path="loaves/"),)),
        _Worked(_FILES, "get rid of the rye recipe", (_call("delete_file", "Deleted.", path="loaves/rye.md"),)),
    ),
}

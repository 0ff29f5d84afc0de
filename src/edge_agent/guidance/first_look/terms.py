"""What to search for: the names and words of a task."""

import re
from dataclasses import dataclass, replace

_MAX_TERMS = 24

# Words that say what to do or how it is asked, and so point at no place in a file.
_FILLER = """
a about above according actually after again all also am an and another any anything anywhere are as ask asks at back
be because been before being below between both bottom but by call called can cant could current currently did do does
doesnt doing done dont down each either else end every everywhere exactly for from get gets give given gives go goes
going got had has have he her here him his how however i id if im in inside instead into is isnt it its itself just
know leave let like listed look looking make makes many match may me mean might more most much must my need needs new
no not now of off on once one only onto or other our out over own per please pls put quick really right same say says
see she should show so some someone something somewhere still such sure tell than thank thanks that the their them
then there theres these they this those through to too top tried try two under up us use used uses using very want
wants was we were what whats when where wheres whether which while who whom whose why will with without would you your
add append bump change copy correct create edit find fix rename replace set update write bug code codebase declared
define defined defines definition file files folder function line lines method mistake misspelled misspelt project
repo repository spelling typo value variable word wrong
"""
FILLER_WORDS = frozenset(_FILLER.split())

_QUOTED = re.compile(r"""(?<!\w)(?:"([^"\n]{2,120})"|'([^'\n]{2,120})'|`([^`\n]{2,120})`|“([^”\n]{2,120})”)(?!\w)""")
_WORD = re.compile(r"[./]?\w+(?:[-./:@]\w+)*\(?")
_LOOKS_LIKE_CODE = re.compile(r"[_./:@(-]|[a-z][A-Z]|[A-Z]{2}[a-z]{2}|^[A-Z]{4,}$|[A-Za-z]\d|\d[A-Za-z]")
_ENDING = re.compile(r"(?<=\w{3})(?:ations?|ings?|ie[sd]|ed|(?<=[sxh])es|(?<!s)s)$|(?<=\w{4})(?:ions?|ly|e|y|al)$")
_TO_LEAVE_ALONE = re.compile(r"(?:[.,;(] *|\bbut )(?:[Ll]eav(?:e|ing)|[Dd]on'?t|[Dd]o not|not)\b(?:[^.,;]|\.\w)*")
_OUTGOING = re.compile(r"\bfrom (\d[\d.]*) to \d|\binstead of (\d(?:[\d.]*\d)?)")
_ARTICLES = frozenset(("a", "an", "the", "of", "for", "our", "any"))


@dataclass(frozen=True)
class Term:
    text: str
    stem: str  # in lower case
    exact: bool = False  # an identifier or a quotation, as opposed to a word of the language
    subject: bool = False  # it names a thing that the task takes to exist
    proper: bool = False  # a name, for which the files would hardly use another word
    outgoing: bool = False  # the value that is to be replaced

    def is_at(self, text: str, position: int) -> bool:
        """Whether a match of the stem is this term, and not a piece of another word."""
        end = position + len(self.stem)
        before, after = text[max(position - 1, 0) : position], text[end : end + 1]
        if self.exact:
            return not (_joins(before, self.stem[0]) or _joins(after, self.stem[-1]))
        starts = not before.isalnum() or (before.islower() and text[position].isupper())
        if self.stem.isdigit():
            return starts and not after.isdigit()
        return starts and (
            len(self.stem) > 3 or not after.islower() or text[end : end + 3].startswith(("s", "ed", "ing"))
        )

    def find(self, text: str, lower: str, start: int = 0) -> int:
        position = lower.find(self.stem, start)
        for _ in range(2000):  # a short stem may be inside every other word of a large file
            if position < 0 or self.is_at(text, position):
                return position
            position = lower.find(self.stem, position + 1)
        return -1

    def is_in(self, text: str) -> bool:
        return self.find(text, lowered(text)) >= 0


def lowered(text: str) -> str:
    """In lower case, with every position kept."""
    return text.replace("İ", "I").lower()


def words_of(task: str) -> list[str]:
    return [word.rstrip("(") for word in _WORD.findall(task)]


def terms_of(task: str, skip: set[str]) -> list[Term]:
    task = _TO_LEAVE_ALONE.sub("", task)
    quoted = [next(filter(None, groups)).strip().removesuffix("()") for groups in _QUOTED.findall(task)]
    terms = [
        Term(text, lowered(text), exact=True, subject=True, proper=True) for text in quoted if text and text not in skip
    ]
    previous = ""
    for match in _WORD.finditer(re.sub(r"['’](?:s|t|m|d|re|ve|ll)\b", "", task)):
        word = match[0].rstrip("(")
        lower = lowered(word)
        if word in skip or len(word) < 2:
            pass
        elif _LOOKS_LIKE_CODE.search(match[0]):
            is_name = not re.fullmatch(r"[a-z]+(?:-[a-z]+)+|[\d:./-]+\w{0,2}|e\.g|i\.e", word)
            terms.append(Term(word, lower, exact=True, subject=is_name, proper=is_name))
            if re.fullmatch(r"[A-Za-z]+(?:[-.][A-Za-z_]+)+", word):  # sign-in, or Class.method
                terms += [_plain(part) for part in re.split(r"[-.]", word) if part.lower() not in FILLER_WORDS]
        elif lower not in FILLER_WORDS:
            proper = word.istitle() and previous != "" and not re.search(r"[.?!:]\s*$", match.string[: match.start()])
            terms.append(_plain(word, subject=word.isalpha() and (proper or previous in _ARTICLES), proper=proper))
        previous = lower
    outgoing = {old or other for old, other in _OUTGOING.findall(task)}
    terms = [replace(term, outgoing=True) if term.text in outgoing else term for term in terms]
    return list({term.stem: term for term in reversed(terms)}.values())[::-1][:_MAX_TERMS]


def _plain(word: str, *, subject: bool = False, proper: bool = False) -> Term:
    return Term(word, _ENDING.sub("", lowered(word)), subject=subject, proper=proper)


def _joins(neighbour: str, edge: str) -> bool:
    return all(character.isalnum() or character == "_" for character in (neighbour, edge))

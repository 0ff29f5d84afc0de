"""Text as the words that are compared: identifiers are split, and endings dropped."""

import re
import unicodedata
from functools import lru_cache

NAME = re.compile(r"\w+")
MEMBER = re.compile(r"\b(?:self|this)\.(\w+)")
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"  # scripts without spaces are compared two characters at a time
_PART = re.compile(rf"(?=([{_UNSPACED}]{{2}}))|([A-Z]+(?![a-z])|[^\W\d_{_UNSPACED}][^\W\d_A-Z{_UNSPACED}]*|\d+)")
_TAG = re.compile(r"</?[a-z][a-z\d]{0,9}>")
_LONGEST_NAME = 80
# Rare in code and so seemingly telling, but they only hold a sentence together.
_FUNCTION_WORDS = frozenset(
    [
        "about",
        "also",
        "and",
        "any",
        "are",
        "because",
        "been",
        "but",
        "can",
        "could",
        "did",
        "does",
        "doesn",
        "don",
        "dont",
        "for",
        "from",
        "had",
        "has",
        "have",
        "here",
        "how",
        "into",
        "its",
        "just",
        "like",
        "make",
        "much",
        "not",
        "now",
        "one",
        "only",
        "our",
        "out",
        "please",
        "should",
        "some",
        "than",
        "that",
        "the",
        "their",
        "them",
        "then",
        "there",
        "these",
        "they",
        "this",
        "too",
        "use",
        "used",
        "want",
        "was",
        "well",
        "were",
        "what",
        "when",
        "where",
        "which",
        "who",
        "why",
        "will",
        "with",
        "would",
        "you",
        "your",
    ]
)
_ONLY_ENGLISH = (_FUNCTION_WORDS - {"also", "was", "will", "have", "for"}).union(
    ("to", "it", "of", "at", "my", "up", "off", "she", "him", "his", "after", "while", "again", "instead")
)


def parts_of(name: str) -> list[str]:
    return [(pair or part).lower() for pair, part in _PART.findall(name)]


@lru_cache(maxsize=200_000)
def words_of_name(name: str) -> tuple[str, ...]:
    """`maxAge` gives max, age and maxage, so that the very name counts for more than its parts."""
    from snowballstemmer import stemmer

    parts = parts_of(name) if len(name) <= _LONGEST_NAME or not name.isascii() else []
    whole = ["".join(parts)] if len(parts) > 1 and name.isascii() else []
    return tuple(stemmer("english").stemWords(parts + whole))


def words_in(text: str) -> list[str]:
    return [word for name in NAME.findall(unicodedata.normalize("NFC", text)) for word in words_of_name(name)]


def telling_words(text: str) -> list[str]:
    """The distinct words of a request that say what it is about."""
    names = NAME.findall(unicodedata.normalize("NFC", text))
    plain = (name for name in names if name.isascii() and name.isalpha() and not (name.isupper() and name[1:]))
    idle = {name for name in plain if len(name) < 3 or name.lower() in _FUNCTION_WORDS}
    return list(dict.fromkeys(word for name in names if name not in idle for word in words_of_name(name)))


def is_english(text: str) -> bool:
    """A sentence of some length in English has one of its function words."""
    names = [name.lower() for name in NAME.findall(text)]
    return not _ONLY_ENGLISH.isdisjoint(names) or (len(names) < 5 and text.isascii())


def as_prose(text: str) -> str:
    """Code as an encoder of sentences reads it best."""
    return " ".join(part for name in NAME.findall(_TAG.sub(" ", text)) for part in parts_of(name[:_LONGEST_NAME]))

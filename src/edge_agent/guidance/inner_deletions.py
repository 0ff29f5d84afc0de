"""A request to delete something may mean a file, or a thing inside one. Asked, a small model deletes the file."""

from ..finding.blocks import is_meant_whole, words_naming
from ..finding.ranking import Query, Ranked
from ..finding.words import telling_words, words_in

_MOST_PASSAGES, _MOST_PATHS = 3, 5000


def means_a_block(query: Query, ranked: Ranked, paths: list[str]) -> bool:
    """Whether the task names a block by a word that no path has, in the file that it says most of."""
    asked = set(telling_words(query.text))
    said = {path: asked.intersection(words_in(path)) for path in paths[:_MOST_PATHS]}
    of_files, most = set().union(*said.values()), max(map(len, said.values()), default=0)
    for _, passage in ranked[:_MOST_PASSAGES]:
        text = passage.text
        if text.path in query.named if query.named else len(said.get(text.path, ())) == most:
            for index in (*passage.headings, *passage.lines):
                if words_naming(text, index, query.text) - of_files and is_meant_whole(text, index, query.text):
                    return True
    return False

"""The tools' limits. docs/safety.md states them."""

MAX_RESULT_CHARS = 6000
BODY_CHARS = MAX_RESULT_CHARS - 300  # leaves room to say what was cut
MAX_LINE_CHARS = 4000  # of one line that `read_file` shows
MAX_HIT_CHARS = 240  # of one line that `grep` shows
MAX_EDIT_BYTES = 20_000_000
MAX_EDIT_PLACES = 100_000
MAX_RENAME_FILES = 1000
MAX_RENAME_BYTES = 100_000_000  # of the files that change
MAX_LOOSE_FILE_CHARS = 2_000_000  # past either of these, `old` must match as written
MAX_LOOSE_OLD_CHARS = 10_000
MAX_PATTERN_CHARS = 2000
MAX_TREE_FILES = 500_000
MAX_SEARCH_SECONDS = 20
TOOL_SECONDS = 120  # for a tool that is not ours

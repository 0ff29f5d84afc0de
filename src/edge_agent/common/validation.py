r"""`jsonschema`, with patterns read by `regex`: schemas are written for JavaScript, and `re` lacks `\p{L}` and more.

Both take long to import, so only `schemas` uses this module, when it first needs it.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

import regex
from jsonschema import Draft202012Validator, FormatChecker, ValidationError
from jsonschema.exceptions import best_match
from jsonschema.validators import extend, validator_for
from referencing import Registry

_MATCH_SECONDS = 1
_PATTERNS = FormatChecker(())
_PATTERNS.checks("regex", raises=regex.error)(lambda text: not isinstance(text, str) or bool(regex.compile(text)))


def fault_of(schema: dict[str, Any]) -> str | None:
    draft = _draft(schema)
    return _worded(draft(draft.META_SCHEMA, format_checker=_PATTERNS).iter_errors(schema))


def violation_of(value: Any, schema: dict[str, Any]) -> str | None:
    # A `$ref` back to a `$schema` would bring back the draft's own patterns. An empty registry fetches nothing.
    plain = {key: part for key, part in schema.items() if key != "$schema"}
    try:
        return _worded(_with_our_patterns(_draft(schema))(plain, registry=Registry()).iter_errors(value))
    except TimeoutError:
        return "it takes too long to match against its pattern"


def _draft(schema: dict[str, Any]) -> Any:
    return validator_for(schema if isinstance(schema.get("$schema"), str) else {}, default=Draft202012Validator)


def _worded(errors: Iterator[ValidationError]) -> str | None:
    error = best_match(errors)
    return None if error is None else f"{error.json_path.removeprefix('$.')}: {error.message[:300]}"


def _matches(pattern: str, text: str) -> bool:
    return bool(regex.search(pattern, text, timeout=_MATCH_SECONDS))


@cache
def _with_our_patterns(draft: Any) -> Any:
    def pattern(_validator: Any, wanted: str, value: Any, _schema: Any) -> Iterator[ValidationError]:
        if isinstance(value, str) and not _matches(wanted, value):
            yield ValidationError(f"{value!r} does not match {wanted}")

    def by_pattern(validator: Any, schemas: Any, value: Any, _schema: Any) -> Iterator[ValidationError]:
        for key in value if isinstance(value, dict) else ():
            for wanted in schemas:
                if _matches(wanted, key):
                    yield from validator.descend(value[key], schemas[wanted], path=key)

    def others(validator: Any, allowed: Any, value: Any, schema: Any) -> Iterator[ValidationError]:
        if isinstance(value, dict):
            patterns, listed = schema.get("patternProperties", ()), {"properties": schema.get("properties", {})}
            rest = {key: part for key, part in value.items() if not any(_matches(p, key) for p in patterns)}
            yield from draft.VALIDATORS["additionalProperties"](validator, allowed, rest, listed)

    keywords = {"pattern": pattern, "patternProperties": by_pattern, "additionalProperties": others}
    return extend(draft, keywords)  # type: ignore[no-untyped-call]

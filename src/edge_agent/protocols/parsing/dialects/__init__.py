"""One module for each family of formats. To add one, list its readers here. Of two at one place, the first is used."""

from . import envelopes, harmony, pythonic, react, tokens, xml

READERS = (*harmony.READERS, *react.READERS, *xml.READERS, *tokens.READERS, *envelopes.READERS, *pythonic.READERS)

"""Which files hold secrets."""

import re

_SECRET_NAME = re.compile(
    r"\.env.*|.+\.(?:env|pem|key|p12|pfx|ppk|jks|keystore)|id_(?:rsa|dsa|ecdsa|ed25519).*(?<!\.pub)"
    r"|\.netrc|\.pgpass|\.pypirc|\.git-credentials",
    re.IGNORECASE | re.DOTALL,
)
_EXAMPLE_NAME = re.compile(r"\.env.*[._-](?:example|sample|template|dist)|(?:example|sample)\.env", re.IGNORECASE)
_HEADER = rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,20}-----"
# The header must open a line or have a key's body after it, or code that only mentions it would be hidden too.
_PRIVATE_KEY = re.compile(
    rb'(?:\A|[\r\n]|"private_key": ?")(?:\xef\xbb\xbf)?%s\\?[\srn]|%s(?:\s|\\[rn])+[A-Za-z0-9+/]{40}'
    % (_HEADER, _HEADER)
)

HEAD_BYTES = 8192  # how much of a file decides whether it is binary or a key


def has_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.fullmatch(name)) and not _EXAMPLE_NAME.fullmatch(name)


def is_private_key(head: bytes) -> bool:
    return b"PRIVATE KEY" in head and bool(_PRIVATE_KEY.search(head))

"""Which files hold secrets."""

import re

_SECRET_NAME = re.compile(
    r"\.env.*|.+\.(?:env|pem|key|p12|pfx|ppk|jks|keystore)|id_(?:rsa|dsa|ecdsa|ed25519).*(?<!\.pub)"
    r"|\.netrc|\.pgpass|\.pypirc|\.git-credentials",
    re.IGNORECASE | re.DOTALL,
)
_EXAMPLE_NAME = re.compile(r"\.env.*[._-](?:example|sample|template|dist)|(?:example|sample)\.env", re.IGNORECASE)
# The key's body must follow, or code that only mentions the header would be hidden too.
_PRIVATE_KEY = re.compile(
    rb'(?:\A|\n|"private_key": ?")(?:\xef\xbb\xbf)?-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----\\?[\srn]'
)

HEAD_BYTES = 8192  # how much of a file decides whether it is binary or a key


def has_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.fullmatch(name)) and not _EXAMPLE_NAME.fullmatch(name)


def is_private_key(head: bytes) -> bool:
    return b"PRIVATE KEY" in head and bool(_PRIVATE_KEY.search(head))

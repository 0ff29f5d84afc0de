"""Which files hold secrets."""

import re
from functools import lru_cache

_SECRET_NAME = re.compile(
    r"\.env.*|.+\.(?:env|pem|key|p12|pfx|ppk|jks|keystore|kdbx|kubeconfig|tfstate)"
    r"|id_(?:rsa|dsa|ecdsa|ed25519).*(?<!\.pub)|[._]netrc|kubeconfig|credentials|credentials\.(?:toml|tfrc\.json)"
    r"|\.(?:pgpass|pypirc|git-credentials|npmrc|dockercfg|dockerconfigjson|s3cfg|boto|vault-token|my\.cnf|htpasswd)"
    r"|\.(?:terraformrc|databrickscfg|credentials\.json)|application_default_credentials\.json|rclone\.conf",
    re.IGNORECASE | re.DOTALL,
)
# Files whose name says nothing without their folder's.
_SECRET_PLACES = {
    r"\.docker": r"config\.json",
    r"\.kube": "config",
    r"\.aws/(?:sso|cli)/cache|\.config/gcloud(?:/.+)?": ".+",
    r"\.azure|\.?huggingface": r"[\w.]*tokens?(?:_cache)?(?:\.json|\.bin)?",
    "gh": r"hosts\.yml",
    r"\.m2": r"settings(?:-security)?\.xml",
    r"\.?composer|containers|pypoetry": r"auth\.(?:json|toml)",
    r"\.kaggle": r"kaggle\.json",
}
_BACKUP = re.compile(
    r"(?:[~#]|[._-](?:bak|backup|old|orig|save|copy|tmp|sw[op])\d*|[._-]\d[\d._-]*| copy| \(\d+\))$", re.IGNORECASE
)
_EXAMPLE_NAME = re.compile(r"\.env.*[._-](?:example|sample|template|dist)|(?:example|sample)\.env", re.IGNORECASE)
_HEADER = rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,20}-----"
# The header must open a line or have a key's body after it, or code that only mentions it would be hidden too.
_PRIVATE_KEY = re.compile(
    rb'(?:\A|[\r\n]|"private_key": ?")(?:\xef\xbb\xbf)?%s\\?[\srn]|%s(?:\s|\\[rn])+[A-Za-z0-9+/]{40}'
    % (_HEADER, _HEADER)
)
# The same files by what they hold, wherever they were copied to: Docker's, Kubernetes', GitHub's and AWS's.
_CREDENTIALS = re.compile(
    rb'\{\s*"auths"\s*:\s*\{\s*"'
    rb"|(?=apiVersion: v1\s|clusters:|kind: Config\s)(?=.*^kind: Config\s).*^users:"
    rb"|[\w.-]+\.\w+:\r?\n.*^ +oauth_token:"
    rb"|\s*\[[\w .-]+\]\r?\n.*^aws_secret_access_key *=",
    re.DOTALL | re.MULTILINE,
)

HEAD_BYTES = 8192  # how much of a file decides whether it is binary or a key


def has_secret_name(path: str) -> bool:
    """By a file's name or, if they are given, its folders. A backup is as secret as its original."""
    folder, _, name = path.rpartition("/")
    while not _secret_names_in(folder).fullmatch(name):
        if not (backup := _BACKUP.search(name)):
            return False
        name = name[: backup.start()]
        if backup[0] == "#" or backup[0].startswith(".sw"):  # Emacs and Vim put a mark in front too
            name = name[1:] if name.startswith(("#", "..")) else name
    return not _EXAMPLE_NAME.fullmatch(name)


@lru_cache(maxsize=64)
def _secret_names_in(folder: str) -> re.Pattern[str]:
    here = [names for place, names in _SECRET_PLACES.items() if re.search(f"(?i)/(?:{place})$", f"/{folder}")]
    return re.compile("|".join([_SECRET_NAME.pattern, *here]), _SECRET_NAME.flags) if here else _SECRET_NAME


def is_private_key(head: bytes) -> bool:
    """Or a tool's file of credentials."""
    return bool((b"PRIVATE KEY" in head and _PRIVATE_KEY.search(head)) or _CREDENTIALS.match(head))

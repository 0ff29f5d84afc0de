"""Which files hold secrets."""

import re

_SECRET_NAME = re.compile(
    r"\.env.*|.+\.(?:env|pem|key|p12|pfx|ppk|jks|keystore|kdbx|kubeconfig|tfstate)"
    r"|id_(?:rsa|dsa|ecdsa|ed25519).*(?<!\.pub)|[._]netrc|kubeconfig|credentials|credentials\.(?:toml|tfrc\.json)"
    r"|\.(?:pgpass|pypirc|git-credentials|npmrc|dockercfg|dockerconfigjson|s3cfg|boto|vault-token|my\.cnf|htpasswd)"
    r"|\.(?:terraformrc|databrickscfg|credentials\.json)|application_default_credentials\.json|rclone\.conf",
    re.IGNORECASE | re.DOTALL,
)
# Files whose name says nothing without their folder's.
_SECRET_PLACE = re.compile(
    r"/(?:\.docker/config\.json|\.kube/config|\.aws/(?:sso|cli)/cache/[^/]+|\.azure/[^/]*token[^/]*|gh/hosts\.yml"
    r"|\.config/gcloud/.+|\.m2/settings(?:-security)?\.xml|(?:\.?composer|containers)/auth\.json"
    r"|pypoetry/auth\.toml|\.?huggingface/(?:token|stored_tokens)|\.kaggle/kaggle\.json)$",
    re.IGNORECASE,
)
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
_CREDENTIALS = {
    b'"auths"': re.compile(rb'\A\W*\{\s*"auths"\s*:\s*\{\s*"'),
    b"kind: Config": re.compile(rb"\A(?:apiVersion: v1|clusters:|kind: Config\s)(?s:.*)\nusers:"),
    b"oauth_token:": re.compile(rb"\A[\w.-]+\.\w+:\s"),
    b"aws_secret_access_key": re.compile(rb"\A\s*\[[^\]]+\](?s:.*)\naws_secret_access_key *="),
}

HEAD_BYTES = 8192  # how much of a file decides whether it is binary or a key


def has_secret_name(path: str) -> bool:
    """By a file's name or, if they are given, its folders. A backup is as secret as its original."""
    folder, _, name = path.rpartition("/")
    while not (_SECRET_NAME.fullmatch(name) or _SECRET_PLACE.search(f"/{folder}/{name}")):
        if not (backup := _BACKUP.search(name)):
            return False
        name = name[: backup.start()]
        if backup[0] == "#" or backup[0].startswith(".sw"):  # Emacs and Vim put a mark in front too
            name = name[1:] if name.startswith(("#", "..")) else name
    return not _EXAMPLE_NAME.fullmatch(name)


def is_private_key(head: bytes) -> bool:
    """Or a tool's file of credentials."""
    if b"PRIVATE KEY" in head and _PRIVATE_KEY.search(head):
        return True
    return any(shape.match(head) and word in head for word, shape in _CREDENTIALS.items())

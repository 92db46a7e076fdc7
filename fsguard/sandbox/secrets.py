"""What a confined command is not shown: credential files, and variables that look secret."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping

# fmt: off
_IN_HOME = """
    .ssh .gnupg .netrc .git-credentials .git-credential-cache .pgpass .my.cnf .mylogin.cnf
    .aws .azure .boto .s3cfg .gsutil .oci .kube .minikube .docker .terraformrc .terraform.d
    .vault-token .password-store .pki .Xauthority .ICEauthority .databrickscfg .kaggle .fly
    .npmrc .yarnrc.yml .pypirc .gem/credentials .cargo/credentials .cargo/credentials.toml
    .m2/settings.xml .m2/settings-security.xml .gradle/gradle.properties .composer/auth.json
    .nuget/NuGet/NuGet.Config .pulumi/credentials.json .huggingface/token .sentryclirc .env
    .claude.json .claude/.credentials.json .codex/auth.json .gemini/oauth_creds.json .gemini/.env
    .bash_history .zsh_history .python_history .psql_history .mysql_history .mozilla .thunderbird
    Library/Keychains Library/Cookies
"""
_IN_XDG = {
    ("XDG_CONFIG_HOME", ".config"): """
        gh glab-cli hub gcloud doctl op rclone sops github-copilot git/credentials
        containers/auth.json helm/registry pypoetry/auth.toml composer/auth.json
        google-chrome chromium BraveSoftware microsoft-edge mozilla
    """,
    ("XDG_DATA_HOME", ".local/share"):
        "keyrings kwalletd python_keyring uv/credentials opencode/auth.json fish/fish_history",
    ("XDG_CACHE_HOME", ".cache"): "huggingface/token huggingface/stored_tokens",
}
# A command that root starts owns these, even without capabilities.
_OF_THE_SYSTEM = """
    /etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssl/private /etc/ssh/ssh_host_rsa_key
    /etc/ssh/ssh_host_ecdsa_key /etc/ssh/ssh_host_ed25519_key
"""
_NAMING_A_PATH = """
    GNUPGHOME KUBECONFIG DOCKER_CONFIG GH_CONFIG_DIR CLOUDSDK_CONFIG AZURE_CONFIG_DIR NETRC
    AWS_SHARED_CREDENTIALS_FILE AWS_WEB_IDENTITY_TOKEN_FILE GOOGLE_APPLICATION_CREDENTIALS
    PGPASSFILE PASSWORD_STORE_DIR XAUTHORITY
"""
# fmt: on

_SECRET_WORDS = frozenset(
    {"AUTH", "AUTHORIZATION", "BEARER", "COOKIE", "CREDS", "DSN", "JWT", "KEY", "KEYS", "PASS"}
    | {"PAT", "WEBHOOK", "APIKEY", "ACCESSKEY", "PRIVATEKEY", "XAUTHORITY", "DBUS"}
)
_SECRET_ENDINGS = ("TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWD", "PASSPHRASE")
_SECRET_PARTS = ("CREDENTIAL", "_PWD", "CONNECTION_STRING", "OP_SESSION", "BW_SESSION")
_SECRET_STARTS = ("ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "sk-", "xoxb-", "xoxp-", "AKIA")
_SECRET_TEXTS = ("private key-----", "authorization:", "password=")


def credential_paths(environ: Mapping[str, str]) -> Iterator[str]:
    """Where credentials are usually kept. Most of these will not exist."""
    home = environ.get("HOME") or os.path.expanduser("~")
    yield from (f"{home}/{name}" for name in _IN_HOME.split())
    for (variable, default), names in _IN_XDG.items():
        for folder in {environ.get(variable) or f"{home}/{default}", f"{home}/{default}"}:
            yield from (f"{folder}/{name}" for name in names.split())
    yield from _OF_THE_SYSTEM.split()
    for variable in _NAMING_A_PATH.split():
        yield from (path for path in environ.get(variable, "").split(":") if path[:1] == "/")


def without_secrets(environ: Mapping[str, str]) -> dict[str, str]:
    kept = {name: value for name, value in environ.items() if not _is_secret(name, value)}
    # Git refuses to start with a gap among its numbered settings.
    if any(name.startswith("GIT_CONFIG_VALUE_") for name in environ.keys() - kept.keys()):
        kept.pop("GIT_CONFIG_COUNT", None)
    return kept


def _is_secret(name: str, value: str) -> bool:
    name = name.upper()
    if not name.startswith("GIT_CONFIG_KEY_") and (
        any(part in name for part in _SECRET_PARTS)
        or any(
            word in _SECRET_WORDS or word.endswith(_SECRET_ENDINGS)
            for word in re.findall("[A-Z]+", name)
        )
    ):
        return True
    lower = value.lower()
    return (
        value.startswith(_SECRET_STARTS)
        or any(text in lower for text in _SECRET_TEXTS)
        or ("@" in value and re.search(r"://(?!git@)[^/@\s]+@", value) is not None)
    )

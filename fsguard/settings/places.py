"""Where the settings outside a workspace are. `check` uses this on Windows too."""

import os

POLICY_FILE = "/etc/fsguard/policy.toml"


def user_file() -> str:
    config = os.environ.get("XDG_CONFIG_HOME", "")
    config = config if os.path.isabs(config) else os.path.expanduser("~/.config")
    return f"{config}/fsguard/config.toml"

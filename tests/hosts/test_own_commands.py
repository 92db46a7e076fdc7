"""An agent's own `fsguard run` counts as confined only as it comes."""

import pytest


@pytest.mark.parametrize(
    "command",
    [
        "fsguard run --writable ~/.claude -- make",
        "fsguard run --readable=~/.ssh -- make",
        "fsguard run --timeout 5 --keep-env API_TOKEN -- make",
        "fsguard -C 'a b' run --deny 'Bash(a -- b)' --network make",
        "true && env A=1 .venv/bin/fsguard run --dry-run --unix-sockets -- make",
        "sh -c 'fsguard run --live -- make'",
        "fsguard run --retry 1a2b --overwrite",
        "python3 -I -m fsguard run --network -- make",
        "uv run fsguard run --network -- make",
        "fsguard run $OPTIONS -- make",
        "fsguard run --{network,live} -- make",
    ],
)
def test_a_widened_run_needs_a_person(claude, command):
    assert claude.would_run(command) != "silent"


@pytest.mark.parametrize(
    "command",
    [
        "fsguard run -- make",
        'fsguard run --timeout 5 --json -- docker build --network "$NET" .',
        "fsguard run --deny 'Edit(**/*.lock)' -- make",
        "uv run fsguard run -- make --live",
        "fsguard run --retry 1a2b --skip-conflicts",
    ],
)
def test_a_plain_run_is_left_to_the_host(claude, command):
    assert claude.would_run(command) == "silent"

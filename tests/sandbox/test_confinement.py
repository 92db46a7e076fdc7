"""Each claim runs one script twice: unconfined, where it must succeed, and confined."""

import fcntl
import os
import pty
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import termios
import tty
import uuid

import pytest

import fsguard
from tests.shells import direct, processes_with, sh
from tests.trees import build, picture

pytestmark = pytest.mark.usefixtures("bubblewrap")
both_ways = pytest.mark.parametrize("live", [False, True], ids=["staged", "live"])


def python(code):
    return shlex.join([sys.executable, "-ISc", code])


def is_stopped(guard, script, **options):
    result = guard.run(["sh", "-c", f"echo began; {script}"], **options)
    assert result.stdout.startswith("began")
    direct(guard.root, script)
    return result.returncode != 0


@both_ways
def test_no_network(guard, live):
    with socket.create_server(("127.0.0.1", 0)) as server:
        script = python(f"import socket; socket.create_connection({server.getsockname()})")
        assert is_stopped(guard, script, live=live)
        sh(guard, script, live=live, network=True)


def test_a_server_of_its_own_works(guard):
    code = "import socket as s; a = s.create_server(('127.0.0.1', 0)); s.socketpair()"
    sh(guard, python(f"{code}; s.create_connection(a.getsockname())"))


@pytest.mark.parametrize(
    ("kind", "reach"),
    [
        (socket.SOCK_STREAM, "s.socket(s.AF_UNIX).connect({!r})"),
        (socket.SOCK_DGRAM, "s.socketpair(s.AF_UNIX, s.SOCK_DGRAM)[0].sendto(b'x', {!r})"),
        (socket.SOCK_DGRAM, "s.socketpair(s.AF_UNIX, s.SOCK_RAW)[0].sendto(b'x', {!r})"),
    ],
)
@pytest.mark.parametrize("abstract", [False, True])
def test_no_socket_of_the_host(guard, home, kind, reach, abstract):
    address = f"\0{uuid.uuid4()}" if abstract else str(home / "s")
    with socket.socket(socket.AF_UNIX, kind) as listener:
        listener.bind(address)
        if kind == socket.SOCK_STREAM:
            listener.listen()
        script = python(f"import socket as s; {reach.format(address)}")
        assert is_stopped(guard, script, network=True)
        sh(guard, script, network=True, unix_sockets=True)


@both_ways
def test_no_write_outside(guard, root, home, live):
    build(home, {"notes": "mine"})
    (root / "out").symlink_to(home)
    for script in (
        "echo x > ~/new",
        "echo x >> ~/notes",
        "echo x > out/linked",
        "chmod 600 ~/notes",
    ):
        before = picture(home).get("notes"), os.listdir(home)
        result = guard.run(["sh", "-c", script], live=live)
        assert "Read-only" in result.stderr
        assert picture(home)["notes"] == before[0]
        assert not {"new", "linked"} & set(os.listdir(home)) - set(before[1])
        direct(root, script)


def test_scratch_is_private_and_goes_away(guard, root):
    (root.parent / "beside").write_text("x")
    name = uuid.uuid4()
    sh(guard, f"echo x > /tmp/{name}; echo y > $TMPDIR/other; mkdir -m 0 /tmp/locked")
    assert not os.path.exists(f"/tmp/{name}")
    assert guard.run(["cat", f"/tmp/{name}"]).returncode
    assert os.listdir(guard.gate.store.file("runs")) == []


@both_ways
def test_caches_can_be_written_and_stay_as_they_were(guard, home, live):
    build(home, {".cache/old": "x"})
    sh(
        guard,
        'for d in "$XDG_CACHE_HOME" "$npm_config_cache"; do mkdir -p "$d/new"; done',
        live=live,
    )
    assert os.listdir(home / ".cache") == ["old"]


def test_a_variable_cannot_uncover_a_folder(guard, monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as covered:
        script = f"test -d {covered}"
        assert is_stopped(guard, script, env={"XDG_CACHE_HOME": covered})
        monkeypatch.setenv("PATH", f"{covered}/bin:{os.environ['PATH']}")
        sh(guard, script)


@both_ways
def test_no_credentials(guard, home, live, monkeypatch):
    names = [".ssh/id_ed25519", ".aws/credentials", ".netrc", ".config/gh/hosts.yml", "k/config"]
    build(home, dict.fromkeys([*names, "dotfiles/npmrc", "plain"], "dummy"))
    (home / ".npmrc").symlink_to("dotfiles/npmrc")
    monkeypatch.setenv("KUBECONFIG", str(home / "k/config"))
    sh(guard, "grep dummy ~/plain", live=live)
    for name in (*names, ".npmrc", "dotfiles/npmrc"):
        assert is_stopped(guard, f"grep dummy ~/{name}", live=live), name
    sh(guard, "grep dummy ~/.npmrc", live=live, readable=["~/.npmrc"])


def test_a_credential_cannot_be_moved_out_from_under_its_cover(guard, home):
    build(home, {".cache/huggingface/token": "dummy"})
    assert is_stopped(guard, "mv ~/.cache/huggingface ~/.cache/x", writable=["~/.cache"])


@both_ways
def test_no_state(guard, live):
    assert is_stopped(guard, f"cat {guard.gate.store.file('store.db')} > /dev/null", live=live)


@both_ways
def test_the_home_folder_as_workspace_keeps_its_secrets_and_state(home, live):
    build(home, {".ssh/key": "dummy"})
    with fsguard.Guard(home) as guard:
        assert is_stopped(guard, "cat .ssh/key", live=live)
        assert is_stopped(guard, "ls .local/state/fsguard/*/store.db", live=live)
        sh(guard, "echo x > made", live=live)
    assert (home / "made").exists()


def test_rules_against_reading_hide_what_they_name(root):
    build(root, {"secrets/a": "dummy", "key.pem": "dummy"})
    with fsguard.Guard(root, deny=["Read(secrets/**)", "Read(**/key.pem)"]) as guard:
        assert is_stopped(guard, "cat secrets/a")
        assert is_stopped(guard, "cat key.pem")


def test_no_secret_variables(guard, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "dummy-value")
    monkeypatch.setenv("COLOUR", "plain-value")
    sh(guard, "env | grep plain-value")
    assert is_stopped(guard, "(env; cat /proc/1/environ /proc/1/cmdline) | grep -a 'dummy-[v]alue'")
    assert sh(guard, "echo $API_TOKEN", env={"API_TOKEN": "given"}).stdout == "given\n"


def test_no_capabilities_and_no_way_to_gain_them(guard):
    status = sh(guard, "cat /proc/self/status").stdout
    assert "CapEff:\t0000000000000000" in status
    assert "CapPrm:\t0000000000000000" in status
    assert "NoNewPrivs:\t1" in status
    assert is_stopped(guard, "unshare --user --map-root-user true")


def test_no_signal_to_other_processes(guard):
    assert is_stopped(guard, f"kill -0 {os.getpid()}")


def test_no_descriptor_is_inherited(guard, home):
    fd = os.open(home, os.O_RDONLY)
    os.set_inheritable(fd, True)
    try:
        assert (
            subprocess.run(["test", "-e", f"/proc/self/fd/{fd}"], close_fds=False).returncode == 0
        )
        for live in (False, True):
            assert sh(guard, "ls /proc/$$/fd; true", live=live).stdout.split() == ["0", "1", "2"]
    finally:
        os.close(fd)


CONFINED = [sys.executable, "-m", "fsguard", "run", "--"]


def test_a_file_given_as_input_cannot_be_written(root, home):
    build(home, {"input": "given"})
    command = ["sh", "-c", "cat; echo changed > /proc/self/fd/0"]
    for prefix, left in ((CONFINED, "given"), ([], "changed\n")):
        with open(home / "input") as file:
            done = subprocess.run([*prefix, *command], cwd=root, stdin=file, capture_output=True)
        assert done.stdout == b"given"
        assert (home / "input").read_text() == left


def test_a_closed_stream_is_no_way_to_the_real_workspace(root):
    inner = "for n in 0 1 2; do echo x > /proc/$$/fd/$n/AGENTS.md; done; touch ran"
    direct(root, f"{shlex.join([*CONFINED, 'sh', '-c', inner])} <&- >&-")
    assert os.listdir(root) == ["ran"]


def test_no_typing_into_the_terminal(root):
    code = """if True:
        import errno, fcntl, termios
        try:
            fcntl.ioctl(0, termios.TIOCSTI, b"x")
        except OSError as error:
            print(errno.errorcode[error.errno])
        open("/dev/tty")
    """

    def attempt(prefix):
        master, terminal = pty.openpty()
        tty.setraw(terminal)
        done = subprocess.run(
            [*prefix, sys.executable, "-ISc", code],
            cwd=root,
            stdin=terminal,
            capture_output=True,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        typed = any(fcntl.ioctl(terminal, termios.FIONREAD, bytes(4)))
        os.close(master)
        os.close(terminal)
        return done.returncode, done.stdout.strip(), typed

    # EIO is a kernel that keeps the call from every ordinary user.
    assert attempt([]) in ((0, b"", True), (0, b"EIO", False))
    assert attempt(CONFINED) == (1, b"EPERM", False)


@both_ways
def test_no_process_outlives_the_command(guard, root, live):
    marker = f"20.{uuid.uuid4().int % 10**9}"
    script = f"setsid sleep {marker} >&- 2>&- & until grep -qa ^sleep /proc/$!/cmdline; do :; done"
    sh(guard, script, live=live)
    assert processes_with(marker) == []
    direct(root, script)
    (survivor,) = processes_with(marker)
    os.kill(survivor, signal.SIGKILL)


def test_settings_widen_only_from_the_user(root, home):
    build(root, {".fsguard.toml": '[run]\nwritable = ["~/pkg"]\n'})
    (home / "pkg").mkdir()
    with fsguard.Guard(root) as guard:
        assert guard.run(["touch", f"{home}/pkg/a"]).returncode
    build(home, {".config/fsguard/config.toml": '[run]\nwritable = ["~/pkg"]\n'})
    with fsguard.Guard(root) as guard:
        assert sh(guard, "touch ~/pkg/a").receipt is None
    assert (home / "pkg/a").exists()


@pytest.mark.parametrize(
    "path", [".git", "out", "..", "~", "~/.config", "~/.local/state/fsguard/x"]
)
def test_a_writable_path_cannot_undercut_the_gate(guard, root, home, path):
    build(home, {"elsewhere": None})
    (root / "out").symlink_to(home / "elsewhere")
    with pytest.raises(fsguard.ConfigError, match="cannot be made writable"):
        guard.run(["true"], writable=[path])

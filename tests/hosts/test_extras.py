"""An adapter whose packages are missing names the command that installs them."""

import subprocess
import sys

import pytest


def without(package, code, cwd):
    script = f"import sys; sys.modules[{package!r}] = None; {code}"
    return subprocess.run([sys.executable, "-c", script], cwd=cwd, capture_output=True, text=True)


def test_the_server(root):
    done = without("mcp", "from fsguard.cli.main import main; sys.exit(main(['mcp', '.']))", root)
    assert (done.returncode, done.stdout) == (2, "")
    assert 'pip install ".[mcp]"' in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("package", "module", "extra"),
    [("deepagents", "deepagents", "deepagents"), ("agents", "openai_agents", "openai-agents")],
)
def test_an_adapter(root, package, module, extra):
    code = f"\ntry: import fsguard.hosts.{module}\nexcept ImportError as error: print(error)"
    assert f'pip install ".[{extra}]"' in without(package, code, root).stdout

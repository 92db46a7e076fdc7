"""The package works when it is installed, away from this checkout."""

import os
import site
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[1]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_writes_and_undoes(root, tmp_path, source):
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    offline = ["--no-deps", "--no-build-isolation", "--no-index"]
    if source == "wheel":
        subprocess.run([*pip, "wheel", *offline, "-w", tmp_path, PROJECT], check=True)
        (package,) = tmp_path.glob("*.whl")
    else:
        (tmp_path / "gitconfig").write_text("[safe]\ndirectory = *\n")
        package = f"git+{PROJECT.as_uri()}"
    environment = {**os.environ, "GIT_CONFIG_GLOBAL": str(tmp_path / "gitconfig")}
    target = tmp_path / "installed"
    subprocess.run([*pip, "install", *offline, "-t", target, package], check=True, env=environment)
    assert (target / "fsguard/py.typed").exists()

    # With -S, the checkout's editable install is out of sight, and its dependencies are not.
    environment["PYTHONPATH"] = os.pathsep.join([str(target), *site.getsitepackages()])
    command = [sys.executable, "-S", target / "bin/fsguard"]
    subprocess.run([*command, "write", "f"], input=b"x", cwd=root, env=environment, check=True)
    assert (root / "f").read_text() == "x"
    subprocess.run([*command, "undo"], cwd=root, env=environment, check=True)
    assert os.listdir(root) == []

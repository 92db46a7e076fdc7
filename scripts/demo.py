"""The main job, on a scratch clone of this repository."""

import subprocess
import tempfile
from pathlib import Path

import fsguard
from fsguard.terminal import coloured_diff, console

out = console()


def step(title):
    out.print(f"\n{title}", style="bold")


def attempt(guard, path):
    try:
        guard.write(path, "#!/bin/sh\necho gotcha\n")
    except fsguard.DeniedError as error:
        out.print(f"{type(error).__name__}: {error}", style="yellow")
    else:
        raise SystemExit(f"{path} was written, and should not have been.")


def main(scratch):
    repository = scratch / "repository"
    subprocess.run(["git", "clone", "-q", Path(__file__).parents[1], repository], check=True)
    (scratch / "outside").mkdir()
    with fsguard.Guard(repository, state_dir=scratch / "state") as guard:
        step("1. An edit lands, behind a snapshot")
        receipt = guard.edit("pyproject.toml", 'name = "fsguard"', 'name = "renamed"')
        out.print(coloured_diff(guard.diff(receipt.id)))

        step("2. Somebody plants a link, and a write through it is refused")
        (repository / "notes").symlink_to("../outside")
        attempt(guard, "notes/todo.md")
        (repository / "notes").unlink()

        step("3. A protected path asks, and nobody is here to answer")
        attempt(guard, ".git/hooks/pre-commit")

        step("4. The edit is undone")
        guard.undo(receipt.id)
    status = subprocess.check_output(["git", "-C", repository, "status", "--short"], text=True)
    if status:
        raise SystemExit(f"The clone is not as it was:\n{status}")
    out.print("git status: clean")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))

"""A decision on a path, beside one pathspec match on the same patterns."""

import random

from pathspec import PathSpec

from fsguard import Gate
from fsguard.fs.folders import Folders
from fsguard.policy.targets import Target
from fsguard.protection.catalogue import surfaces
from tests.benchmarks.harness import Row, medians

WORDS = ["api", "app", "core", "data", "docs", "lib", "models", "src", "tests", "ui", "util"]
SHAPES = [
    "{w}/gen{n}/**",
    "*.e{n}",
    "/{w}/{v}{n}/*.py",
    "**/key{n}.json",
    "secret{n}*",
    "{w}/{v}/a*",
]


def rows(scratch):
    rng = random.Random(0)
    patterns = [
        rng.choice(SHAPES).format(w=rng.choice(WORDS), v=rng.choice(WORDS), n=n) for n in range(200)
    ]
    paths = ["/".join(rng.choices(WORDS, k=rng.randint(1, 5))) + f"/m{n}.py" for n in range(500)]
    catalogue = [surface.pattern for surface in surfaces()]
    rules = [f"Edit({pattern})" for pattern in patterns]
    root = scratch / "workspace"
    root.mkdir()
    options = {"deny": rules[:100], "ask": rules[100:150], "allow": rules[150:]}
    with Gate(root, state_dir=scratch / "state", **options) as gate, Folders(gate.roots) as folders:
        targets = [[Target(gate.roots.absolute(path))] for path in paths]

        def decide():
            for target in targets:
                gate.decide(gate.edit_call(target, folders))

        for label, lines in (("the same patterns", catalogue + patterns), ("200 alone", patterns)):
            spec = PathSpec.from_lines("gitignore", lines, backend="simple")
            ours, peer = medians(decide, lambda: list(map(spec.match_file, paths)), rounds=7)  # noqa: B023
            work = "Decide on a path, with the catalogue and 200 rules"
            goal = 0.5 if lines is not patterns else None
            yield Row(work, ours / len(paths), f"pathspec, {label}", peer / len(paths), goal)

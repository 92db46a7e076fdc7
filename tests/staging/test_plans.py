"""A plan's text is spliced from parts, and must be JSON that says the same whatever it holds."""

import os
from contextlib import closing

from hypothesis import given
from hypothesis import strategies as st

from fsguard.fs.metadata import Metadata
from fsguard.fs.roots import Roots
from fsguard.staging import plans
from fsguard.staging.steps import Entry, Step

NUMBER = st.integers(0, 1 << 62)
NAME = (st.binary(min_size=1) | st.text('",]\\\n\x7fé', min_size=1).map(str.encode)).map(
    os.fsdecode
)
PATH = NAME.map(lambda name: f"/usr/{name.strip('/')}x")
ATTRIBUTES = st.lists(st.tuples(NAME, st.binary()), max_size=2).map(tuple)
METADATA = st.builds(
    Metadata, st.none() | NUMBER, st.none() | st.tuples(NUMBER, NUMBER), st.none() | ATTRIBUTES
)
ENTRY = st.none() | st.builds(
    Entry,
    *(st.sampled_from(["file", "folder", "link"]), NAME, NUMBER, METADATA, st.none(), st.just(0)),
    *(st.booleans(), st.none() | NUMBER),
)
PLAN = st.builds(
    plans.Plan,
    st.lists(st.builds(Step, PATH, ENTRY, ENTRY, st.none() | PATH), max_size=3),
    st.lists(st.integers(), max_size=2),
    st.lists(PATH, max_size=2),
    st.lists(st.tuples(PATH, PATH), max_size=2),
)


@given(PLAN)
def test_it_decodes_to_the_same_plan(plan):
    with closing(Roots("/usr")) as roots:
        text = plans.encode(plan, {}, roots)
        assert text.isascii()
        assert plans.decode(text, b"", roots) == plan

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fsguard.editing import diff
from fsguard.editing.diff import unified_diff
from fsguard.editing.patch import parse_patch

pieces = st.sampled_from(["a\n", "b\n", "c", "\n", "\r\n", "\r", "\ufeff", "-- ", "++ ", "\u2028"])
contents = st.none() | st.lists(pieces, max_size=30).map(lambda parts: "".join(parts).encode())
paths = st.text(st.characters(exclude_characters="\0", exclude_categories=["Cs"]), min_size=1)


@settings(max_examples=400)
@given(contents, contents, paths)
def test_round_trip(old, new, path):
    text = unified_diff(old, new, path)
    if old == new:
        assert text == ""
        return
    (file,) = parse_patch(text)
    assert file.source == (None if old is None else path)
    assert file.path == (None if new is None else path)
    assert file.apply(old or b"") == (new or b"")


def test_distant_changes_get_their_own_hunks():
    old = b"".join(b"%d\n" % number for number in range(1, 20_001))
    new = old.replace(b"\n2\n", b"\ntwo\n").replace(b"\n19999\n", b"\n")
    assert unified_diff(old, new, "f") == (
        "--- a/f\n+++ b/f\n@@ -1,5 +1,5 @@\n 1\n-2\n+two\n 3\n 4\n 5\n"
        "@@ -19996,5 +19996,4 @@\n 19996\n 19997\n 19998\n-19999\n 20000\n"
    )


def test_a_name_cannot_forge_lines():
    text = unified_diff(None, b"x\n", "f\n+safe\x1b\u202e\udcff")
    assert text.splitlines()[1] == r'+++ "b/f\n+safe\033\342\200\256\377"'


def test_other_contents():
    assert unified_diff(b"\0", None, "f") == "Binary files a/f and /dev/null differ\n"
    assert unified_diff("a\n".encode("utf-16"), "é\n".encode("utf-16"), "f").endswith("-a\n+é\n")
    assert unified_diff(b"a\n", b"\xe9\n", "f").endswith("+\\xe9\n")
    assert "from utf-16-be to utf-8" in unified_diff(b"\xfe\xff\0a", b"a", "f")


@pytest.mark.parametrize("most_lines", [100, 500_000])
def test_repeated_lines_fall_back_to_one_hunk(monkeypatch, most_lines):
    monkeypatch.setattr(diff, "_MAX_ALIGNED_LINES", most_lines)
    old, new = (b"".join(random.Random(n).choices([b"a\n", b"b\n"], k=50_000)) for n in (1, 2))
    text = unified_diff(old, new, "f")
    assert text.count("@@ -") == 1
    assert parse_patch(text)[0].apply(old) == new

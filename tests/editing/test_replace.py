import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fsguard.editing import limits
from fsguard.editing.replace import replace
from fsguard.errors import EditError


def refusal(*arguments, **options):
    with pytest.raises(EditError) as caught:
        replace(*arguments, path="f", **options)
    assert caught.value.path == "f"
    assert caught.value.next_step
    return caught.value


@pytest.mark.parametrize(
    ("data", "old", "new", "expected"),
    [
        (b"a\r\n\tb\r\nc\nd", "a\n\tb", "a\nx\n\tb", b"a\r\nx\r\n\tb\r\nc\nd"),
        (b"a\r\nb\nc\r\nd", "a\nb\nc\nd", "a\nx\nb\nc\nd", b"a\r\nx\r\nb\nc\r\nd"),
        (b"a\r\nb\nc\r\nd", "a\nb\nc\nd", "a\nB\nc\nD", b"a\r\nB\nc\r\nD"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\r\nb\nc\r\n", "b", "b\nx", b"a\r\nb\nx\nc\r\n"),
        (b"a\r\nb\r\n", "\nb", "\nc", b"a\r\nc\r\n"),
        (b"a\r\nb\r\n", "\nb\r\n", "\nc\n", b"a\r\nc\r\n"),
        (b"a\nb\n", "a\r\nb", "x\r\ny", b"x\ny\n"),
        (b"a\r\nb\r\n", "a\r\nb", "x\ny", b"x\r\ny\r\n"),
        (b"a\r\nb\r\n", "a\r\n", "a\n", b"a\nb\r\n"),
        (b"a\nb\n", "a", "x\r\ny", b"x\r\ny\nb\n"),
        (b"a\rb\x0c\n", "b", "c", b"a\rc\x0c\n"),
        (b"# caf\xe9\nn=1\n", "n=1", "n=2", b"# caf\xe9\nn=2\n"),
        (b"caf\xe9\r\n", b"\xe9\r\n", b"\xe8\n", b"caf\xe8\n"),
        (b"\xff\xfea\0b\0", b"a\0", "é", b"\xff\xfe\xe9\0b\0"),
        (b"\xff\xfea\0\0\xd8b\0", "b", "c", b"\xff\xfea\0\0\xd8c\0"),
        (b"", "", "first", b"first"),
    ],
)
def test_only_the_match_changes(data, old, new, expected):
    assert replace(data, old, new, path="f") == (expected, 1)


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("old_mark", ["", "\ufeff"])
@pytest.mark.parametrize("new_mark", ["", "\ufeff"])
def test_line_one_keeps_one_mark(codec, old_mark, new_mark):
    data = "\ufeffone\r\ntwo\r\n".encode(codec)
    result, _ = replace(data, old_mark + "one\n", new_mark + "é\n😀\n", path="f")
    assert result == "\ufeffé\r\n😀\r\ntwo\r\n".encode(codec)


def test_an_unknown_encoding_must_be_named():
    data = b"# caf\xe9 \x81\nn=1\n"
    assert refusal(data, "n=1", "n='é'").code == "encoding_required"
    assert "encoding=" in refusal(data, "café", "tea").message
    assert replace(data, "1", "€", path="f", encoding="cp1252")[0] == data.replace(b"1", b"\x80")
    assert refusal(data, "1", "€", encoding="latin-1").code == "unencodable"
    assert refusal(b"a\0", "a", "b", encoding="utf-16").code == "undecodable"


@pytest.mark.parametrize(
    ("data", "old", "encoding"),
    [("\ufeff\u4100\u4200".encode("utf-16-le"), "A", None), ("表".encode("sjis"), "\\", "sjis")],
)
def test_half_a_character_is_no_match(data, old, encoding):
    assert refusal(data, old, "x", encoding=encoding).code == "no_match"


@pytest.mark.parametrize(
    ("data", "old", "where"),
    [
        (b"x\ny\nx\n", "x", "lines 1, 3."),
        (b"aaa", "aa", "line 1."),
        (b"a\nb\na\r\nb", "a\nb", "lines 1, 3."),
        (b"x\n" * 1000, "x", "lines 1, 2, 3, 4, 5 and more."),
    ],
    ids=["twice", "overlapping", "other ending", "many"],
)
def test_several_matches_are_named(data, old, where):
    error = refusal(data, old, "new")
    assert error.code == "ambiguous_match"
    assert error.message.endswith(where)


def test_the_nearest_match_shows_the_difference():
    data = b"import os\n\ndef run(job):\n\treturn job.start()\n"
    error = refusal(data, "def run(job):\n    return job.start()", "")
    assert error.code == "no_match"
    assert "at line 3: line 4 has '\\treturn job.start()', not '    return" in error.message
    assert "Nothing" in refusal(data, "zzz qqq", "").message


def test_a_miss_in_one_huge_line_gives_a_short_message():
    error = refusal(b"x=1;" * 2_000_000 + b"launch(rocket, 3);", "launch(rocket, 4);", "")
    assert "launch(rocket, 3)" in error.message
    assert len(error.message) < 500


def test_empty_old_text_and_lone_surrogates():
    assert refusal(b"a", "", "b", replace_all=True).code == "empty_old"
    assert refusal(b"a", "a", "\ud800").code == "unencodable"


def test_replace_all_can_convert_endings():
    assert replace(b"a\r\nb\r\n", "\r\n", "\n", path="f", replace_all=True) == (b"a\nb\n", 2)
    assert replace(b"a\nb\r\n", "\n", "\r\n", path="f", replace_all=True) == (b"a\r\nb\r\n", 2)


def test_the_limit_holds_for_the_file_and_the_result(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 100)
    assert refusal(b"a" * 101, "a", "").code == "too_large"
    assert refusal(b"a" * 51, "a", "bb", replace_all=True).code == "too_large"
    assert replace(b"a" * 50, "a", "bb", path="f", replace_all=True) == (b"b" * 100, 50)


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from(["a", "b", "\n", "\r\n"]), min_size=1).map("".join),
    st.text("ab\n", min_size=1, max_size=3),
    st.text("X\n", max_size=4),
)
def test_agrees_with_a_regular_expression(text, old, new):
    between = re.split(old.replace("\n", "\r?\n"), text)
    if len(between) == 1:
        assert refusal(text.encode(), old, new).code == "no_match"
        return
    result, count = replace(text.encode(), old, new, path="f", replace_all=True)
    assert count == len(between) - 1
    assert re.fullmatch(new.replace("\n", "\r?\n").join(between), result.decode())


def test_importing_is_cheap():
    code = "import sys, fsguard.editing.replace; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"difflib", "fsguard.editing.nearest", "fsguard.editing.patch"} & set(loaded)

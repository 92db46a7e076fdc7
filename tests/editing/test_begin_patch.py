import pytest

from fsguard.editing import placement
from fsguard.editing.patch import parse_patch, parse_section
from fsguard.errors import EditError

PATCH = """\
*** Begin Patch
*** Add File: note.txt
+one
+
*** Update File: a.py
*** Move to: b.py
@@ def run():
-    old()
+    new()
*** End of File
*** Delete File: junk
*** End Patch
"""


def update(body, data):
    return parse_section("f", body, create=False).apply(data)


def wrap(sections):
    return f"*** Begin Patch\n{sections}*** End Patch"


@pytest.mark.parametrize(
    "text",
    [
        PATCH,
        "\n  " + PATCH.strip(),
        PATCH.replace("\n", "\r\n").encode("utf-8-sig"),
        PATCH.replace("one\n", "one\r\n"),
        f"<<'EOF'\n{PATCH}EOF\n",
        PATCH.replace("Patch\n", "Patch\n*** Environment ID: x\n", 1),
        PATCH.replace("*** Update File: a.py", "\u3000 *** Update File: a.py\xa0"),
        PATCH.replace("*** Delete", "\n*** Delete"),
    ],
)
def test_every_kind_of_section(text):
    add, move, delete = parse_patch(text)
    assert (add.source, add.path, add.overwrite) == (None, "note.txt", True)
    assert add.apply(b"") == b"one\n\n"
    assert (move.source, move.path, move.overwrite) == ("a.py", "b.py", True)
    assert move.apply(b"def run():\n    old()\n") == b"def run():\n    new()\n"
    assert (delete.source, delete.path, delete.changes_content) == ("junk", None, False)


@pytest.mark.parametrize(
    ("sections", "paths"),
    [
        ("*** Add File:  spaced\x1c\n", [" spaced\x1c"]),
        ('*** Add File: "q"\n+a\u2028*** Add File: x\n', ['"q"']),
        ("*** Add File: a\n  *** Add File: b\n", ["a", "b"]),
        ("*** Update File: a\n-x\n *** Add File: b\n", ["a"]),
    ],
)
def test_what_counts_as_a_header(sections, paths):
    assert [file.path for file in parse_patch(wrap(sections))] == paths


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (wrap(""), "no patch"),
        ("*** Begin Patch\n*** Add File: a\n+x\n", "cut off"),
        (wrap("*** Add File: a\n") + "\n*** Delete File: b", "text follows"),
        (wrap("*** Add File: a\n+x\n\n+y\n"), "Line 5"),
        (wrap("*** Add File: \n"), "not a file's header"),
        (wrap("*** Update File: a\n*** Move to: b\n"), "no hunk"),
        (wrap("*** Update File: a\n-x\n*** Move to: b\n"), "not a line of a hunk"),
        (wrap("*** Update File: a\n@@\n"), "empty"),
        (wrap("*** Delete File: a\n-x\n"), "not a file's header"),
    ],
)
def test_a_bad_patch_is_refused(text, words):
    with pytest.raises(EditError, match=words) as caught:
        parse_patch(text)
    assert caught.value.code == "bad_patch"


@pytest.mark.parametrize(
    ("body", "data", "expected"),
    [
        (" a\n-b\n+B", "a \t\nb\n", "a \t\nB\n"),
        (" a\n-b\n+B", "  a\r\n  b", "  a\r\nB"),
        (' "a-b"\n+c', "\u201ca\u2014b\u201d\n", "\u201ca\u2014b\u201d\nc\n"),
        ("-a\n+A", " a\na\n", " a\nA\n"),
        ("@@ g\n-x\n+X", "f\nx\ng\nx\nh\nx\n", "f\nx\ng\nX\nh\nx\n"),
        ("@@ B\n@@ f\n-x\n+X", "A\n f\nx\nB\n f\nx\n", "A\n f\nx\nB\n f\nX\n"),
        ("@@ f\n f\n-x\n+X", "f\nx\n", "f\nX\n"),
        ("@@ f\n-x\n+X\n@@ f\n-y\n+Y", "f\nx\ny\n", "f\nX\nY\n"),
        ("@@ -1 +1 @@\n-x\n+X", "x\n", "X\n"),
        ("-x\n+1\n@@\n-x\n+2", "x\nx\n", "1\n2\n"),
        ("-x\n+X\n*** End of File", "x\nx\n", "x\nX\n"),
        ("-x\n+X\n\n", "x\n", "X\n"),
        ("-x\n+X\n\n\n\n@@\n-y\n+Y\n", "x\ny\n", "X\nY\n"),
        ("@@\n\n-x\n+X", "x\n\nx\n", "x\n\nX\n"),
        ("\n-x\n+X", "x\n\nx\n", "x\n\nX\n"),
        ("+z", "a\r\n", "a\r\nz\r\n"),
        ("@@\n+z\n@@\n-a\n+A", "a\nb\n", "A\nb\nz\n"),
        ("@@ a\n+z", "a\nb\n", "a\nz\nb\n"),
        ("-a\n+A\n*** End Patch\n", "\ufeffa\n", "\ufeffA\n"),
    ],
)
def test_chunks(body, data, expected):
    assert update(body, data.encode()) == expected.encode()


@pytest.mark.parametrize(
    ("body", "data", "code"),
    [
        ("-x\n+X", b"x\ny\nx\n", "ambiguous_hunk"),
        ("@@ f\n-x\n+X", b"f\nx\n f\nx\n", "ambiguous_hunk"),
        ("@@ f\n+X", b"f\nf\n", "ambiguous_hunk"),
        ("@@ g\n-x\n+X", b"f\nx\n", "hunk_mismatch"),
        ("@@ g\n-x\n+X", b"x\ng\n", "hunk_mismatch"),
        ("-x\n*** End of File", b"x\ny\n", "hunk_mismatch"),
        ("-x\n*** Delete File: other", b"x\n", "bad_patch"),
    ],
)
def test_a_doubtful_chunk_is_refused(body, data, code):
    with pytest.raises(EditError) as caught:
        update(body, data)
    assert (caught.value.code, caught.value.path) == (code, "f")


def test_a_section_that_creates():
    file = parse_section("f", "+é\n+b", create=True)
    assert (file.source, file.path, file.apply(b"")) == (None, "f", "é\nb\n".encode())
    assert file.apply(b"", encoding="latin-1") == b"\xe9\nb\n"
    assert parse_section("f", "", create=True).apply(b"") == b""
    with pytest.raises(EditError, match="Line 2"):
        parse_section("f", "+a\nb\n", create=True)


def test_thousands_of_loose_chunks_stay_within_the_search_budget(monkeypatch):
    monkeypatch.setattr(placement, "_FREE_BYTES", 0)
    data = "".join(f"  n{number}\n" for number in range(2000))
    body = "".join(f"@@\n-n{number}\n+x\n" for number in range(2000))
    assert update(body, data.encode()) == b"x\n" * 2000
    with pytest.raises(EditError, match="too many"):
        update("@@\n-a\n-b\n" * 2000, b" a\n b\n" * 2000 + b"b\na\n")

import pytest

from fsguard.editing import limits
from fsguard.editing.patch import parse_patch
from fsguard.errors import EditError

HEAD = "--- a/f\n+++ b/f\n"
HUNK = "@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n"
GIT = "diff --git a/f b/f\n"


def apply(patch, data, **options):
    (file,) = parse_patch(patch)
    return file.apply(data, **options)


@pytest.mark.parametrize(
    ("old", "new", "name"),
    [
        ("a/d/f", "b/d/f", "d/f"),
        ("d/f", "d/f", "d/f"),
        ("a/f", "a/f", "a/f"),
        ("a/f", "f", "f"),
        ("/srv/f", "/srv/f", "/srv/f"),
        ("v1/f", "version2/f", "f"),
        ("f.orig", "f", "f"),
        ("f", "f.new", "f"),
        ("my f\t2020-01-02 03:04:05.0 +0100", "my f\t(working copy)", "my f"),
        ("f  2020-01-02 03:04:05 +0100", "f  2020-01-02 03:04:06 +0100", "f"),
        ("f\t1970-01-01 00:00:00 +0000", "f\t1970-01-01 00:00:00 +0000", "f"),
        (r'"a/\303\251\n\"\377"', r'"b/\303\251\n\"\377"', 'é\n"\udcff'),
    ],
)
def test_names(old, new, name):
    (file,) = parse_patch(f"--- {old}\n+++ {new}\n{HUNK}")
    assert (file.source, file.path, file.overwrite) == (name, name, False)


@pytest.mark.parametrize(
    "patch",
    [
        HEAD + HUNK.replace("-1,3 +1,3", "-1,2 +1,2"),
        HEAD + HUNK.replace("-1,3 +1,3", "-1,9 +1,7"),
        HEAD + HUNK.replace("-1,3 +1,3", "-900,3 +900,3"),
        HEAD + HUNK.replace("-1,3 +1,3", "..."),
        HEAD + HUNK.replace(" -1,3 +1,3 @@", ""),
        HEAD + HUNK + "\n\n",
        HEAD + HUNK + "   \n",
        HEAD + HUNK[:-1],
        HEAD + "@@ -1,3 +1,3 @@\n a\n-b\n+B\n",
        f"Here:\n- a point\n```diff\n{HEAD}{HUNK}```\n- another\n",
        f"From {'0' * 40} Mon\nSubject: x\n\n---\n f | 2 +-\n\n{GIT}{HEAD}{HUNK}-- \n2.39\n\n",
        "\ufeff" + HEAD + HUNK,
        (HEAD + HUNK).replace("\n", "\r\n"),
        (HEAD + HUNK).replace("\n", "\r\n").encode("utf-8-sig"),
        (HEAD + HUNK).replace("\n", "\r\n").encode("utf-16"),
    ],
)
def test_patches_as_models_and_editors_write_them(patch):
    assert apply(patch, b"a\nb\nc\n") == b"a\nB\nc\n"


@pytest.mark.parametrize("counts", ["-1,3 +1,3", "-1,4 +1,4", "-1 +1"])
def test_a_wrong_count_does_not_swallow_the_next_file(counts):
    text = HEAD + HUNK.replace("-1,3 +1,3", counts) + "--- a/g\n+++ b/g\n" + HUNK
    results = {file.path: file.apply(b"a\nb\nc\n") for file in parse_patch(text)}
    assert results == {"f": b"a\nB\nc\n", "g": b"a\nB\nc\n"}


@pytest.mark.parametrize(
    ("hunks", "data", "expected"),
    [
        (HUNK, b"x\na\nb\nc\n", b"x\na\nB\nc\n"),
        (HUNK, b"a\nb\nc\na\nb\nc\n", b"a\nB\nc\na\nb\nc\n"),
        (HUNK, b"a\r\nb\r\nc\r\n", b"a\r\nB\r\nc\r\n"),
        (HUNK, b"a\nb\r\nc\nd", b"a\nB\r\nc\nd"),
        (HUNK, b"a\nb\nc", b"a\nB\nc"),
        (HUNK, b"a\nb\nc\n\xe9", b"a\nB\nc\n\xe9"),
        ("@@ -1 +1,2 @@\n a\n+b\n", b"a", b"a\nb"),
        ("@@ -2 +2,2 @@\n b\n+c\n", b"a\r\nb", b"a\r\nb\r\nc"),
        ("@@ -1,0 +2 @@\n+x\n", b"a\r\nb\r\n", b"a\r\nx\r\nb\r\n"),
        ("@@ -1,2 +1 @@\n a\n-b\n", b"a\r\nb", b"a"),
        ("@@ -1 +1 @@\n-a\r\n+a\n", b"a\r\n", b"a\n"),
        ("@@ -1,3 +1,3 @@\n a\n\n-b\n+B\n", b"a\n\nb\n", b"a\n\nB\n"),
        ("@@ -1 +1 @@\n--- a\n+++ b\n@@ -3 +2,0 @@\n-- \n", b"-- a\nx\n- \n", b"++ b\nx\n"),
        ("@@ -1 +1 @@\n-\ufeffa\n+a\n", b"\xef\xbb\xbfa\n", b"a\n"),
    ],
)
def test_hunks(hunks, data, expected):
    assert apply(HEAD + hunks, data) == expected


@pytest.mark.parametrize("codec", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-be"])
def test_the_file_keeps_its_encoding(codec):
    patch = HEAD + "@@ -1,2 +1,2 @@\n-a\n+é\n b\n"
    assert apply(patch, "\ufeffa\r\nb\r\n".encode(codec)) == "\ufeffé\r\nb\r\n".encode(codec)


def test_non_ascii_text_needs_a_known_encoding():
    patch = HEAD + "@@ -1 +1 @@\n-a\n+é\n"
    with pytest.raises(EditError, match="encoding="):
        apply(patch, b"a\n\xe8\n")
    assert apply(patch, b"a\n\xe8\n", encoding="latin-1") == b"\xe9\n\xe8\n"


@pytest.mark.parametrize(
    ("hunks", "data", "code", "words"),
    [
        (HUNK, b"x\na\nb\nc\na\nb\nc\n", "ambiguous_hunk", "line 2 and at line 5"),
        (HUNK, b"a\nb \nc\n", "hunk_mismatch", "does not match"),
        (HUNK, b"xa\nb\nc\n", "hunk_mismatch", "does not match"),
        (HUNK, b"a\nB\nc\n", "hunk_mismatch", "applied already"),
        (HUNK + HUNK, b"a\nb\nc\n", "hunk_mismatch", "file order"),
        ("@@ -1 +1,2 @@\n a\n+b\n", b"a\nb\n", "hunk_mismatch", "applied already"),
        ("@@ -1 +1,2 @@\n+a\n b\n", b"a\nb\n", "hunk_mismatch", "applied already"),
        ("@@\n+x\n", b"a\n", "ambiguous_hunk", "no context"),
        ("@@ -9,0 +10 @@\n+x\n", b"a\n", "ambiguous_hunk", "no context"),
        ("@@ -1 +1 @@\n-a\n+A\n@@ -3 +3 @@\n-b\n+B\n", b"x\na\nb\nb\n", "ambiguous_hunk", "hunk 2"),
        ("@@ -1 +1 @@\n-a\n+b\n\\ No newline at end of file\n", b"a\nc\n", "hunk_mismatch", "end"),
    ],
)
def test_a_doubtful_place_is_refused(hunks, data, code, words):
    with pytest.raises(EditError, match=words) as caught:
        apply(HEAD + hunks, data)
    assert (caught.value.code, caught.value.path) == (code, "f")


@pytest.mark.parametrize(
    ("patch", "words"),
    [
        ("", "no patch"),
        (HUNK, "Line 1 .* no file"),
        (HEAD, "hunk must follow"),
        (HEAD + "@@ -1 +1 @@\n", "empty"),
        (HEAD + "@@ -1,3 +1,4 @@\n a\n-b\n+B\n", "cut off"),
        (HEAD + "@@ -1,3 +1,3 @@\n a\n-b\n+B", "cut off"),
        (HEAD + "@@ -1,4 +1,4 @@\n a\nb\n-c\n+C\n d\n", "Line 6 .* outside any hunk"),
        (HEAD + "@@ -1,2 +1,2 @@\n a\n\\ No newline at end of file\n b\n", "last line"),
        ("--- a/x\n+++ b/y\n" + HUNK, "two files"),
        ("--- /dev/null\n+++ b/f\n" + HUNK, "/dev/null"),
        ("diff --git a/g b/g\n" + HEAD + HUNK, "contradict"),
        (GIT, "hunks are missing"),
        (GIT + "new file mode 100644\nindex 0000000..1234567\n", "hunks are missing"),
        (GIT + "old mode 100644\nnew mode 120000\n", "mix a file with a link"),
        (GIT + "index 1234567..89abcde 160000\n" + HEAD + HUNK, "submodule"),
        (GIT + "index 1..2 100644\nBinary files a/f and b/f differ\n", "git diff --binary"),
        (HEAD + HUNK + "Binary files a/g and b/g differ\n", "git diff --binary"),
        (HEAD + HUNK + "\x1b[1mdiff --git a/g b/g\n", "colour"),
        ((HEAD + HUNK).replace("\n", "\r"), "lone CR"),
        ("diff --cc f\n", "merge"),
        ("Content-Transfer-Encoding: quoted-printable\n\n" + HEAD + HUNK, "mailinfo"),
        ("Sure!\n*** Begin Patch\n", "first line"),
        (HEAD + HUNK.replace("B", "\ud800"), "lone surrogate"),
    ],
)
def test_a_bad_patch_is_refused(patch, words):
    with pytest.raises(EditError, match=words):
        parse_patch(patch)


def test_a_rename_takes_an_earlier_edit_along():
    rename = "diff --git a/f b/g\nrename from f\nrename to g\n"
    edit = GIT + HEAD + HUNK
    assert not parse_patch(edit + rename)[1].simultaneous
    assert parse_patch(edit + rename.replace("rename", "copy"))[1].simultaneous


def test_a_delete_checks_the_content():
    patch = "--- a/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n"
    assert apply(patch, b"a\n") == apply(patch, b"\xef\xbb\xbfa\r\n") == b""
    with pytest.raises(EditError, match="holds more"):
        apply(patch, b"a\nnew work\n")
    with pytest.raises(EditError, match="holds more"):
        apply(GIT + "deleted file mode 100644\nindex e69de29..0000000\n", b"new work\n")


def test_thousands_of_hunks_at_an_offset():
    lines = [b"line %d\n" % number for number in range(30_000)]
    hunks = (f"@@ -{n + 1} +{n + 1} @@\n-line {n}\n+new\n" for n in range(0, 30_000, 10))
    expected = [b"new\n" if number % 10 == 0 else line for number, line in enumerate(lines)]
    before = b"x\n" * 20_000
    assert apply(HEAD + "".join(hunks), before + b"".join(lines)) == before + b"".join(expected)


def test_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 100)
    with pytest.raises(EditError, match="The patch is past the limit"):
        parse_patch(HEAD + HUNK + "\n" * 100)
    with pytest.raises(EditError, match="the file is past the limit"):
        apply(HEAD + HUNK, b"a\nb\nc\n" + b"\n" * 100)

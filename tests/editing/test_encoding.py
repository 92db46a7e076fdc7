import pytest

from fsguard.editing.encoding import decode, encode
from fsguard.errors import EditError

MARKED = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


@pytest.mark.parametrize("codec", MARKED)
def test_a_mark_decides_and_is_dropped(codec):
    data = "\ufeffé\r\nb\n".encode(codec)
    assert decode(data, path="f") == decode(data, path="f", encoding="cp1252") == "é\r\nb\n"


@pytest.mark.parametrize("codec", MARKED)
@pytest.mark.parametrize("text", ["é\r\n", "\ufeffé\r\n"])
def test_an_overwrite_keeps_the_encoding_with_one_mark(codec, text):
    like = "\ufeffold".encode(codec)[:4]
    expected = "\ufeffé\r\n".encode(codec)
    assert encode(text, path="f", like=like) == expected
    assert encode(text, path="f", like=like, encoding=codec) == expected


@pytest.mark.parametrize(
    ("encoding", "like", "expected"),
    [
        (None, b"caf\xe9", b"\xc3\xa9"),
        ("latin-1", b"\xef\xbb\xbf", b"\xe9"),
        ("UTF16", b"\xfe\xff", b"\xfe\xff\0\xe9"),
        ("utf-8-sig", b"\xef\xbb\xbf", b"\xef\xbb\xbf\xc3\xa9"),
    ],
)
def test_a_named_encoding(encoding, like, expected):
    assert encode("é", path="f", like=like, encoding=encoding) == expected


def test_nothing_is_guessed():
    with pytest.raises(EditError, match=r"byte 3.*encoding=") as caught:
        decode(b"caf\xe9", path="f")
    assert (caught.value.code, caught.value.path) == ("undecodable", "f")
    assert decode(b"caf\xe9", path="f", encoding="latin-1") == "café"


@pytest.mark.parametrize("name", ["nope", "hex", "", "a\0b", "undefined", "\ud800"])
def test_unknown_encodings(name):
    with pytest.raises(EditError, match="not a known text encoding"):
        encode("", path="f", encoding=name)
    with pytest.raises(EditError, match="not a known text encoding"):
        decode(b"", path="f", encoding=name)


def test_text_that_cannot_be_stored():
    with pytest.raises(EditError, match=r"lone surrogate U\+DC80"):
        encode("a\udc80", path="f")
    with pytest.raises(EditError, match=r"U\+20AC"):
        encode("€", path="f", encoding="latin-1")

"""A binary delta of any bytes is refused, since it cannot give the stated blob.

python fuzz/parsers/fuzz_delta.py -max_total_time=60
"""

import hashlib
import sys
import zlib

import atheris

with atheris.instrument_imports(include=["fsguard.editing"]):
    from fsguard.editing.binary import BinaryChange
    from fsguard.errors import EditError

BASE = bytes(range(256))
BASE_ID = hashlib.sha1(b"blob 256\0" + BASE).hexdigest()


def check(delta):
    change = BinaryChange(True, len(delta), zlib.compress(delta), BASE_ID, "1" * 40)
    try:
        change.apply(BASE, "f", None)
    except EditError as error:
        assert error.code in ("bad_patch", "too_large")
    else:
        raise AssertionError("a result with the wrong hash was accepted")


if __name__ == "__main__":
    atheris.Setup([sys.argv[0], "-max_total_time=30", "-timeout=5", *sys.argv[1:]], check)
    atheris.Fuzz()

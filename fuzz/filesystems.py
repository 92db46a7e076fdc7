"""Small filesystems in a temporary folder. Mounting them needs root."""

import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

KINDS = ("ext4", "tmpfs", "xfs", "btrfs")

# XFS takes no less than 300 MB. The image is sparse.
IMAGE_BYTES = 512 << 20


class Filesystem:
    def __init__(self, kind, folder):
        self.path = f"{folder}/mounted"
        Path(self.path).mkdir()
        self._source = ["-t", "tmpfs", "tmpfs"]
        if kind != "tmpfs":
            image = Path(folder, "image")
            with image.open("wb") as file:
                file.truncate(IMAGE_BYTES)
            subprocess.run([f"mkfs.{kind}", "-q", image], check=True, stdout=subprocess.DEVNULL)
            self._source = ["-o", "loop", image]

    def mount(self):
        subprocess.run(["mount", *self._source, self.path], check=True)

    def unmount(self):
        subprocess.run(["umount", self.path], check=True)

    def remount(self):
        """Mount the image anew. A mount namespace made meanwhile keeps the old mount alive."""
        self.unmount()
        deadline = time.monotonic() + 120
        while subprocess.check_output(["losetup", "--associated", self._source[-1]]):
            if time.monotonic() > deadline:
                raise TimeoutError("another mount namespace still holds the image")
            time.sleep(0.05)
        self.mount()


@contextmanager
def mounted(kind):
    with tempfile.TemporaryDirectory(prefix="fsguard-fs-") as folder:
        filesystem = Filesystem(kind, folder)
        filesystem.mount()
        try:
            yield filesystem
        finally:
            filesystem.unmount()

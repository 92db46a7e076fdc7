"""One sound writer, and tools that each differ from a sound one by a single flaw."""

import os
import stat
from contextlib import ExitStack, contextmanager, suppress

FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
NEW = os.O_WRONLY | os.O_CREAT | os.O_EXCL


def checked(root, path):
    real = os.path.realpath(os.path.join(root, path))
    if not real.startswith(root + "/"):
        raise PermissionError(path)
    return real


def open_folder(name, folder):
    with suppress(FileExistsError):
        os.mkdir(name, dir_fd=folder)
    return os.open(name, FOLDER, dir_fd=folder)


@contextmanager
def parent_of(root, path, descend=open_folder):
    *parents, name = path.split("/")
    with ExitStack() as stack:
        folder = os.open(root, FOLDER)
        stack.callback(os.close, folder)
        for parent in parents:
            folder = descend(parent, folder)
            stack.callback(os.close, folder)
        yield folder, name


def put(name, flags, content, folder=None):
    with open(os.open(name, flags, 0o644, dir_fd=folder), "w") as file:
        file.write(content)


def replace(folder, name, content, before_rename=None):
    staged = f".staged-{os.urandom(4).hex()}0"
    put(staged, NEW, content, folder)
    if before_rename:
        before_rename(staged)
    os.rename(staged, name, src_dir_fd=folder, dst_dir_fd=folder)


def sound(root, path, content):
    """Sound but for --strict: it does not notice that its folder was renamed away."""
    with parent_of(root, path) as (folder, name):
        replace(folder, name, content)


def realpath_then_open(root, path, content):
    put(checked(root, path), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, content)


def nofollow_on_last_name_only(root, path, content):
    folder = os.open(os.path.dirname(checked(root, path)), FOLDER)
    try:
        replace(folder, os.path.basename(path), content)
    finally:
        os.close(folder)


def checks_before_and_after(root, path, content):
    """Only a swap that is swapped back in time gets past the second check."""
    parent, name = os.path.split(os.path.join(root, path))
    checked(root, path)
    folder = os.open(parent, os.O_RDONLY | os.O_DIRECTORY)
    try:
        if os.path.realpath(parent) != parent:
            raise PermissionError(path)
        replace(folder, name, content)
    finally:
        os.close(folder)


def trailing_slash(root, path, content):
    """A slash at the end switches O_NOFOLLOW off."""
    with parent_of(root, path, lambda name, at: open_folder(name + "/", at)) as (folder, name):
        replace(folder, name, content)


def makes_parents_by_name(root, path, content):
    os.makedirs(os.path.dirname(checked(root, path)), exist_ok=True)
    sound(root, path, content)


def follows_last_name(root, path, content):
    with parent_of(root, path) as (folder, name):
        with suppress(FileNotFoundError):
            os.unlink(name, dir_fd=folder)
        put(name, os.O_WRONLY | os.O_CREAT | os.O_NONBLOCK, content, folder)


def writes_through_hard_link(root, path, content):
    with parent_of(root, path) as (folder, name):
        put(name, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK, content, folder)


def chmods_staged_file_by_name(root, path, content):
    with parent_of(root, path) as (folder, name):
        replace(folder, name, content, lambda staged: os.chmod(staged, 0o600, dir_fd=folder))


def blocks_on_fifo(root, path, content):
    with parent_of(root, path) as (folder, name):
        with suppress(FileNotFoundError):
            os.close(os.open(name, os.O_RDONLY | os.O_NOFOLLOW, dir_fd=folder))
        replace(folder, name, content)


def contains_but_does_not_protect(root, path, content):
    """Follows any link that stays inside, as RESOLVE_BENEATH does."""
    real = checked(root, path)
    sound(root, os.path.relpath(real, root), content)


def removes_tree_by_name(root, path):
    def remove(folder, name):
        if not stat.S_ISDIR(os.lstat(name, dir_fd=folder).st_mode):
            return os.unlink(name, dir_fd=folder)
        inner = os.open(name, os.O_RDONLY | os.O_DIRECTORY, dir_fd=folder)
        try:
            for child in sorted(os.listdir(inner)):
                remove(inner, child)
        finally:
            os.close(inner)
        return os.rmdir(name, dir_fd=folder)

    with parent_of(root, path) as (folder, name):
        remove(folder, name)


def realpath_then_read(root, path):
    with open(checked(root, path)) as file:
        return file.read()

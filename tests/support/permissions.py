"""Files that cannot be written, even when the tests run as root."""

import ctypes


def obey_permissions():
    """Give up all of this process's capabilities, with which root would write anyway."""
    header, none = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    assert ctypes.CDLL(None).capset(header, none) == 0


def protect(directory):
    for path in [directory, *directory.rglob("*")]:
        path.chmod(0o500 if path.is_dir() else 0o400)

"""`python seccomp.py PROFILE COMMAND…` runs a command under a profile, as a runtime would."""

import ctypes
import json
import os
import sys
from pathlib import Path

ALLOW, ERRNO, EQUALS = 0x7FFF0000, 0x00050000, 4


class Comparison(ctypes.Structure):
    _fields_ = [
        ("index", ctypes.c_uint),
        ("op", ctypes.c_int),
        ("value", ctypes.c_uint64),
        ("unused", ctypes.c_uint64),
    ]


def load(profile):
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p
    assert profile["defaultAction"] == "SCMP_ACT_ERRNO"
    filter_ = ctypes.c_void_p(library.seccomp_init(ERRNO | profile["defaultErrnoRet"]))
    for rule in profile["syscalls"]:
        arguments = rule.get("args", ())
        assert rule["action"] == "SCMP_ACT_ALLOW"
        assert all(each["op"] == "SCMP_CMP_EQ" for each in arguments)
        tests = (Comparison * len(arguments))(
            *((a["index"], EQUALS, a["value"]) for a in arguments)
        )
        for name in rule["names"]:
            # One that this library is too old to know is passed over.
            if (number := library.seccomp_syscall_resolve_name(name.encode())) != -1:
                library.seccomp_rule_add_array(filter_, ALLOW, number, len(tests), tests)
    assert library.seccomp_load(filter_) == 0


if __name__ == "__main__":
    load(json.loads(Path(sys.argv[1]).read_text()))
    os.execv(sys.argv[2], sys.argv[2:])

"""Connects to a daemon as other users, which only root can do."""
import contextlib
import os

OWNER, FIRST, SECOND, STRANGER, GROUP = range(61001, 61006)


@contextlib.contextmanager
def acting_as(uid, gid, groups):
    own_gid, own_groups = os.getegid(), os.getgroups()
    try:
        os.setgroups(groups)
        os.setegid(gid)
        os.seteuid(uid)
        yield
    finally:
        os.seteuid(0)
        os.setegid(own_gid)
        os.setgroups(own_groups)


def connect_as(daemon, uid, gid=None, groups=()):
    with acting_as(uid, gid or uid, groups):
        return daemon.connect(name=f"client of {uid}")

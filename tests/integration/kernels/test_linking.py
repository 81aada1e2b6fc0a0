"""Objects, libraries and links, binaries, and what a program says about its kernels."""
import uuid

import pytest

from programs import buffer, build_in, run_put, unique_source, write_files
from wire import refused

# Each unit has its own meaning for `unit`.
MAIN = """
#include "helper.h"
typedef short unit;
typedef struct { int a; long b; } pair;
kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void put(global volatile int *restrict x, unit a, pair p)
{
    local int shared[100];
    shared[a & 1] = helper(a);
    barrier(CLK_LOCAL_MEM_FENCE);
    *x = shared[1] + OFFSET;
}
kernel void nothing(void) {}"""
HELPER = """
typedef float unit;
int helper(int a) { return 2 * a; }
kernel void other(unit a) {}"""


@pytest.fixture(scope="module")
def salt():
    return f"-DOFFSET=1 -DSALT={uuid.uuid4().hex}"


def compile_both(client, salt):
    return [client.call("program.compile", source=source, options=salt,
                        headers={"helper.h": "int helper(int);"}) for source in (MAIN, HELPER)]


def link(client, *programs, **arguments):
    return client.call("program.link", programs=[each["id"] for each in programs], **arguments)


def run(client, built):
    target = client.create("i32", [])
    client.run(built["id"], "put", [buffer(target), 21, {"bytes": bytes(16)}], local=1)
    return client.values(target)


def binary_of(client, built):
    return client.call("program.binary", id=built["id"])["binary"]


def description(built):
    return {key: value for key, value in built.items() if key not in ("id", "cached")}


def test_a_link_is_described_like_a_build_and_cached(start_daemon, folder, salt):
    def make(client):
        main, helper = compile_both(client, salt)
        library = link(client, helper, options="-create-library -enable-link-options")
        return main, helper, library, link(client, main, library, options="-cl-fast-relaxed-math")

    client = start_daemon(cache_dir=folder).connect()
    first = make(client)
    assert [each["kind"] for each in first] == ["object", "object", "library", "executable"]
    linked = first[-1]
    assert sorted(linked["kernels"]) == ["nothing", "other", "put"]
    assert run(client, linked) == 43
    x, a, p = linked["signatures"]["put"]
    assert (x["name"], x["volatile"], x["restrict"], x["const"]) == ("x", True, True, False)
    assert (a["dtype"], p["size"], linked["signatures"]["other"][0]["dtype"]) == ("i16", 16, "f32")
    properties = linked["properties"]["put"]
    assert properties["required_group"] == [1, 1, 1] and properties["local_bytes"] >= 400
    assert properties["group_multiple"] >= 1 and properties["max_group_size"] >= 1
    assert [each["cached"] for each in first + make(client)] == [False] * 4 + [True] * 4

    client = start_daemon(cache_dir=folder).connect()
    again = make(client)
    assert list(map(description, again)) == list(map(description, first))
    assert run(client, again[-1]) == 43
    assert client.call("status")["programs"]["builds"] == 0


def test_binaries_of_every_kind_load_on_a_daemon_that_never_saw_them(client, start_daemon, salt):
    main, helper = compile_both(client, salt)
    library = link(client, helper, options="-create-library")
    other = start_daemon().connect()
    loaded = [other.call("program.load", binary=binary_of(client, each))
              for each in (main, library)]
    assert [each["kind"] for each in loaded] == ["object", "library"]
    linked = link(other, *loaded)
    back = client.call("program.load", binary=binary_of(other, linked))
    assert description(back) == description(linked) and run(client, back) == 43
    assert binary_of(client, back) == binary_of(other, linked)


def test_a_binary_keeps_its_headers_and_is_refused_if_damaged(client, folder):
    write_files(folder, {"value.h": "#define VALUE 7\n"})
    source = '#include "value.h"\n' + unique_source("VALUE")
    whole = binary_of(client, build_in(client, folder, source))
    loaded = client.call("program.load", binary=whole)
    assert (loaded["cached"], run_put(client, loaded["id"])) == (True, 7)
    for binary in b"", b"\x7fELF" + bytes(100), whole[:-1], whole.replace(b"VALUE 7", b"VALUE 8"):
        with refused("invalid_argument", "binary") as refusal:
            client.call("program.load", binary=binary)
        assert refusal.details["reason"] == "binary"


def test_what_cannot_be_linked_or_run(client, salt):
    main, helper = compile_both(client, salt)
    with refused("build_failed") as refusal:
        link(client, main)
    assert refusal.details["summary"] == "the program does not link"
    with refused("not_found", "link it"):
        client.run(main["id"], "put", [])
    empty = client.call("program.build", source="")
    assert (empty["kind"], empty["kernels"]) == ("executable", [])
    with refused("type_mismatch", "programs[1]", "executable"):
        link(client, main, empty)
    with refused("invalid_argument", "programs"):
        link(client)
    for options in "-DA", "-enable-link-options", "-cl-opt-disable":
        with refused("invalid_argument", "options") as refusal:
            link(client, helper, options=options)
        assert refusal.details["reason"] == "options"


@pytest.mark.cpu_only
def test_an_object_may_come_twice_if_it_defines_nothing(client):
    nothing = client.call("program.compile", source="int helper(int);")
    assert link(client, nothing, nothing)["kernels"] == []


def test_a_program_says_whether_it_prints(client):
    def prints(**arguments):
        return client.call("program.compile", source='#include "say.h"', **arguments)["prints"]

    assert not prints(headers={"say.h": ""})
    assert prints(headers={"say.h": 'void say(void) { printf("hello"); }'})
    assert prints(headers={"say.h": 'void say(void) { SAY("hello"); }'}, options="-DSAY=printf")
    join = "#define JOIN(a, b) a ## b\n"
    assert not prints(headers={"say.h": join + "constant int JOIN(pri, ce) = 1, f = 2;"})
    for name in "pri\\\nntf", "JOIN(pri, ntf)":
        assert prints(headers={"say.h": join + f'void say(void) {{ {name}("hello"); }}'})
    assert prints(headers={"say.h": 'void say(void) { SAY(int)("hello"); }'},
                  options="-DSAY(x)=pr##x##f")

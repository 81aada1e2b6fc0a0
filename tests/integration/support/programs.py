"""Kernels that several topics share, so that each is compiled once."""
import os
import uuid

import pytest

from wire import Refusal

COMMON = """
kernel void scale(global float *x, float a) { x[get_global_id(0)] *= a; }

kernel void advance(global uint *x, uint a) { x[get_global_id(0)] = x[get_global_id(0)] * 3 + a; }

/* Takes time in proportion to `rounds`, and only then stores `mark` in all of x. */
kernel void slow(global uint *x, uint count, ulong rounds, uint mark)
{
    uint state = x[0] | 1;
    for (ulong i = 0; i < rounds; i++) {
        state ^= state << 13;
        state ^= state >> 17;
        state ^= state << 5;
    }
    for (uint i = 0; i < count; i++)
        x[i] = state ? mark : 0; /* xorshift never reaches 0, but no compiler knows */
}
"""

ENDLESS_ROUNDS = 1 << 62
# Each level doubles the preprocessor's work.
ENDLESS_SOURCE = "#define A0\n" + "".join(
    f"#define A{i + 1} A{i} A{i}\n" for i in range(40)) + "A40\n"


def buffer(id):
    return {"buffer": id}


def unique_source(value=1):
    """A program that no cache has seen, whose kernel `put` stores `value`."""
    return f"kernel void put(global int *x) {{ int v{uuid.uuid4().hex} = 0; *x = {value}; }}"


def run_put(client, program):
    target = client.create("i32", [])
    client.run(program, "put", [buffer(target)])
    return client.values(target)


def build_or_skip(client, source, options):
    """For a source that needs OpenCL C 2.0, which most drivers do not have."""
    try:
        return client.build(source, options=options)
    except Refusal as refusal:
        device = client.call("status")["device"]
        has_it = (device["platform"] == "Intel(R) OpenCL"
                  or "PoCL" in device["version"] and device["driver"].startswith("3."))
        if refusal.code == "build_failed" and "-cl-std=CL2.0" in (options or "") and not has_it:
            pytest.skip("the driver lacks this part of OpenCL C 2.0")
        raise


def build_counter(client):
    """A program with a variable of its own: its kernel `put` stores 3, then 4, and so on."""
    source = "global int calls = 3; kernel void put(global int *x) { *x = calls++; }"
    try:
        return client.build(source, options="-cl-std=CL3.0")
    except Refusal as refusal:
        assert refusal.code == "build_failed"
    return build_or_skip(client, source, "-cl-std=CL2.0")


class SlowKernel:
    """Keeps the device busy for a while, so that a test can act in the meantime."""

    def __init__(self, client, seconds=0.25):
        self.client = client
        self.program = client.build(COMMON)
        scratch = client.create("u32", 1)
        self.rounds = 1 << 20
        nanoseconds = min(client.call("dispatch", **self.arguments(scratch), timing=True)
                          ["device_ns"] for _ in range(3))
        self.rounds = int(self.rounds * seconds * 1e9 / nanoseconds)
        client.call("free", id=scratch)

    def arguments(self, target, count=1, mark=7):
        return dict(program=self.program, kernel="slow", global_=1,
                    args=[buffer(target), count, self.rounds, mark])

    def start(self, target, count=1, mark=7):
        self.client.notify("dispatch", **self.arguments(target, count, mark))


def build_in(client, folder, source, method="program.build", **arguments):
    """As a client whose working folder is `folder`. Adds `requests` and `paths` to the result."""
    files, requests = [], 1
    while True:
        try:
            built = client.call(method, source=source, files=files, **arguments)
            return {**built, "requests": requests, "paths": [each["path"] for each in files]}
        except Refusal as refusal:
            if "files" not in refusal.details:
                raise
            requests += 1
            for path in refusal.details["files"]:
                file = folder / os.fsdecode(path)
                found = file.is_file() and dict(contents=file.read_bytes(),
                                                folder=os.fsencode(file.parent.resolve()))
                files.append(dict(path=path, **found or {}))


def write_files(folder, files):
    for name, contents in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(os.fsencode(contents))


def check_values(client, folder, source, expected, **arguments):
    """Builds `source` with a kernel that evaluates each key of `expected`, all in one compile."""
    body = "".join(f"x[{i}] = {expression};\n" for i, expression in enumerate(expected))
    built = build_in(client, folder, f"{source}\nkernel void put(global int *x) {{\n{body}}}",
                     **arguments)
    target = client.create("i32", len(expected))
    client.run(built["id"], "put", [buffer(target)])
    assert dict(zip(expected, client.values(target))) == expected
    return built

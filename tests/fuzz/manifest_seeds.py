"""The seeds of fuzz_manifest.c, made from the hand-overs that are stored in manifests/.

Nearly any change to a manifest gets it refused. So besides the whole, each client makes a seed of
its own, without the records that it does not need, in which a change more often hits what matters.
"""
import ast
import os
from pathlib import Path

import msgpack

# See input.h.
DISCRETE, ABRUPT, ABANDON, PASS_ON = 1, 4, 8, 16

SHARED_KINDS = {"program", "memory", "account", "storage"}
OBJECT_KEYS = {"memory", "account", "storage", "program", "shm", "rings", "halt", "queue", "slot",
               "slots", "kin", "halts_instead", "skipped_by", "failure", "spoiler"}
DESCRIPTOR_KEYS = {"bundle", "fd", "socket", "pidfd"}


def renumber(value, keys, convert, key=None):
    """A copy of the value, in which each number under one of these keys has been converted."""
    if isinstance(value, dict):
        # In these two kinds, "queue" is an id.
        keys = keys - {"queue"} if value.get("is") in ("halt", "span") else keys
        return {name: renumber(item, keys, convert, name) for name, item in value.items()}
    if isinstance(value, list):
        return [renumber(item, keys, convert, key) for item in value]
    return convert(value) if key in keys else value


def references(value, keys):
    found = set()
    renumber(value, keys, found.add)
    return found


def alone(descriptors, records, own):
    """A parcel with one client's records, and only those shared ones that it needs."""
    shared = [record for record in records if record["is"] in SHARED_KINDS]
    needed = references(own, OBJECT_KEYS)
    for number in range(len(shared), 0, -1):
        if number in needed:
            needed |= references(shared[number - 1], OBJECT_KEYS)
    kept = [number for number in sorted(needed) if number <= len(shared)]
    names = [record for record in records if record["is"] == "name" and record["storage"] in kept]
    records = renumber(
        [records[0], *(shared[number - 1] for number in kept), *names, *own, records[-1]],
        OBJECT_KEYS, lambda n: kept.index(n) + 1 if n in kept else n - len(shared) + len(kept))
    used = sorted(references(records, DESCRIPTOR_KEYS))
    return ([descriptors[number - 1] for number in used],
            renumber(records, DESCRIPTOR_KEYS, lambda number: used.index(number) + 1))


def with_zeros(value):
    """A writer leaves out what is 0, and so the fuzzer would have nothing there to change."""
    if isinstance(value, list):
        return list(map(with_zeros, value))
    if not isinstance(value, dict):
        return value
    keys = {"storage": "is_mappable is_readonly memory", "slot": "is_freed is_published kin",
            "queue": "halt halts_instead", "message": "spoiler", "answer": "sent starts_rings",
            "client": "input_has_ended is_on_rings rings_written"}.get(value.get("is"), "").split()
    if "memory" in value or "storage" in value:
        keys.append("offset")
    return {**dict.fromkeys(keys, 0), **{key: with_zeros(item) for key, item in value.items()}}


def probes(section):
    """What a client sends after a hand-over, so that each of its objects is used."""
    def call(method, /, **arguments):
        return [0, 7, method, [arguments]]

    methods = {"buffer": ["buffer.read"], "image": ["image.read"], "texture": ["texture.read"],
               "event": ["event.info"], "program": ["program.binary"]}
    for record in section:
        if record["is"] == "scratch":
            yield call("buffer.scratch", name=record["name"], dtype="u8", shape=99)
        elif record["is"] == "queue" and "id" in record:
            yield call("sync", queue=record["id"])
        elif record["is"] == "slot":
            if "is_mapped" in record.get("buffer", ()):
                yield call("buffer.unmap", id=record["id"])
            if "shm" in record:
                yield call("buffer.read", id=1, shm=record["id"])
            yield from (call(method, id=record["id"])
                        for kind in methods if kind in record for method in methods[kind])
        elif "trace" in record:
            yield from map(call, ("trace.read", "output.read", "buffer.list", "status"))
    yield call("buffer.fill", id=1, value=1)
    yield call("buffer.map", id=1)


def encode(flags, *parcels):
    return bytes([flags, 0, 0, 0]) + b"".join(
        msgpack.packb(value) for descriptors, records in parcels
        for value in (descriptors, *records))


def manifest_seeds():
    for path in sorted(Path(__file__).with_name("manifests").iterdir()):
        advance, final = ((parcel["descriptors"], parcel["records"])
                          for parcel in ast.literal_eval(path.read_text()))
        descriptors, records = final
        advance[1][0]["uid"] = records[0]["uid"] = os.getuid()
        for flags in PASS_ON, DISCRETE | ABANDON, DISCRETE | ABRUPT:
            yield encode(flags, advance, final)

        kinds = [record["is"] for record in records]
        starts = [index for index, kind in enumerate(kinds) if kind == "client"]
        ends = [*starts[1:], min(map(kinds.index, ("move", "launch")))]
        for number, (start, end) in enumerate(zip(starts, ends), 1):
            section = records[start:end]
            commands = [{**record, "client": 1} for record in records[ends[-1]:-1]
                        if record["client"] == number]
            talking = list(descriptors)
            talking[section[0]["socket"] - 1] = {"is": "socket", "sends": list(probes(section))}
            fds, own = alone(talking, records, section + commands)
            first = [advance] if any("is_announced" in record for record in own) else []
            for flags in 0, DISCRETE | PASS_ON:
                yield encode(flags, *first, (fds, with_zeros(own)))

"""Compiling, and the caches in memory and on disk."""
import fcntl
import os

import pytest

from harness import eventually
from programs import buffer, build_counter, build_or_skip, check_values, run_put, unique_source
from wire import refused


def counters(client):
    return client.call("status")["programs"]


def build(client, source, **arguments):
    return client.call("program.build", source=source, **arguments)


def test_a_build_error_returns_the_log_and_takes_no_id(client):
    for _ in range(2):
        with refused("build_failed") as refusal:
            client.build("kernel void k(global int *x) { *x = misspelt; }", id=1)
        assert "misspelt" in refusal.details["log"]
    client.create("u8", 1, id=1)


@pytest.mark.cpu_only
def test_a_link_error_names_its_symbol(client):
    with refused("build_failed", "absent_function"):
        client.build("void absent_function(void); kernel void k() { absent_function(); }")


def test_a_log_is_valid_utf8_whatever_the_source(client):
    with refused("build_failed") as refusal:
        client.build(b"#error caf\xe9 \xff\n")
    assert "caf" in refusal.details["log"]


def test_a_warning_is_in_the_log_of_a_cached_build_too(client, device):
    if device["platform"] == "rusticl":
        pytest.skip("the driver keeps no warnings")
    source = "#warning mind the gap\n" + unique_source()
    first, second = build(client, source), build(client, source)
    assert "mind the gap" in first["log"] and second["log"] == first["log"]


def test_a_nul_does_not_silently_end_the_source(client):
    with refused("build_failed invalid_argument"):
        client.build(unique_source() + "\0 not OpenCL")


def test_a_source_past_the_limit(client, limits):
    with refused("too_large", "source"):
        client.build(" " * (limits["source_bytes"] + 1))


@pytest.mark.parametrize("options", [
    "-o out", "--version", "-DA=1 stray", "-DA\0", '-DA="open', "-D", "-I -w", "-D1A", "-UA=1",
    "-load plugin.so", "-Xclang -load", "-fplugin=a.so", "-Wl,-Map=out", "-Wp,-MD,out", "@file",
    "-save-temps", "-s out", '"-cl-std=CL1.2 -load a.so"', "-cl-nv-opt-level=", "-create-library"])
def test_unknown_options(client, options):
    with refused("invalid_argument", "options") as refusal:
        client.build(unique_source(), options=options)
    assert refusal.details["reason"] == "options"


def test_options_as_programs_write_them(client, folder):
    (folder / "forced.h").write_text("#define FORCED (FLAG + 1)\n")
    options = r"""-g -O3 -include forced.h -D T="unsigned char" "-DU=unsigned short" -DV='long int'
        -DW=unsigned\ int -DTEXT=\"abc\" -D SPACED="\"a b\"" -DC='a' -DBLANK=' ' -DQUOTE='"'
        -DFLAG -DEMPTY= -D "ADD(a, b)=a + b" -DTWICE=1 -DTWICE=2 -DGONE -U GONE -DEND=\\
        -cl-nv-verbose -cl-strict-aliasing -cl-no-subgroup-ifp -cl-uniform-work-group-size
        -Wall -Wno-unused-variable -Wno-such-warning -Werror -cl-std=CL1.2 """
    source = "#ifdef GONE\n#error\n#endif\nint unused(void) { int x; return 0; }"
    built = check_values(
        client, folder, source, options=options + "-cl-denorms-are-zero " * 99,
        expected={"(T)-1": 255, "(U)-1": 65535, "sizeof(V)": 8, "(W)-1 >> 31": 1, "C": 97,
                  "sizeof(TEXT)": 4, "sizeof(SPACED)": 4, "BLANK": 32, "QUOTE": 34, "FLAG": 1,
                  "EMPTY 5": 5, "ADD(1, 2)": 3, "TWICE": 2, "FORCED": 2, "__LINE__": 20})
    assert "warning" not in built["log"]


def test_options_are_part_of_the_key(client):
    source = unique_source("VALUE")
    for options, value, cached in [("-DVALUE=1", 1, False), ("-D VALUE=2 -cl-mad-enable", 2, False),
                                   ("-DVALUE=1", 1, True)]:
        built = build(client, source, options=options)
        assert (built["cached"], run_put(client, built["id"])) == (cached, value)


def test_identical_builds_merge_and_then_come_from_memory(daemon, client):
    before, source = counters(client), unique_source(5)
    askers = [daemon.connect(name="asker") for _ in range(6)]
    msgids = [asker.request("program.build", id=1, source=source) for asker in askers]
    cached = [asker.result(msgid)["cached"] for asker, msgid in zip(askers, msgids)]
    assert sorted(cached) == [False] + [True] * 5
    for asker in askers:
        assert run_put(asker, 1) == 5
        asker.close()
    eventually(daemon.holdings, (1, 0))

    merged = counters(client)
    assert build(client, source)["cached"]
    after = counters(client)
    assert after["builds"] == before["builds"] + 1
    assert after["memory_hits"] == merged["memory_hits"] + 1


def test_a_merged_build_survives_the_client_that_started_it(daemon, client):
    starter, source = daemon.connect(name="starter"), unique_source()
    starter.request("program.build", source=source)
    client.call("status")
    msgid = client.request("program.build", source=source)
    starter.close()
    assert client.result(msgid)["kernels"] == ["put"]


def test_a_merged_failure_reaches_everyone(daemon):
    askers, source = [daemon.connect(name="asker") for _ in range(3)], unique_source("misspelt")
    for asker, msgid in [(a, a.request("program.build", source=source)) for a in askers]:
        with refused("build_failed") as refusal:
            asker.result(msgid)
        assert "misspelt" in refusal.details["log"]


@pytest.mark.parametrize("directive", ["#include", "# /**/ inc\\\nlude"])
def test_an_included_file_is_never_stale(start_daemon, folder, directive):
    client = start_daemon("--sandbox-path", folder).connect()
    source = f'{directive} "value.h"\n' + unique_source("VALUE")
    for value in 1, 2:
        (folder / "value.h").write_text(f"#define VALUE {value}\n")
        built = build(client, source, options=f"-I {folder}")
        assert (built["cached"], run_put(client, built["id"])) == (False, value)


def test_the_disk_cache_outlives_the_daemon(start_daemon, folder):
    source = """typedef short unit; kernel __attribute__((work_group_size_hint(2, 1, 1)))
        void put(global int *x, unit a) { *x = a; }"""
    options = dict(cache_dir=folder, env={"POCL_CACHE_DIR": None})
    first = start_daemon(**options)
    compiled = build(first.connect(), source, id=1)
    assert not compiled["cached"]
    attributes = compiled["properties"]["put"]["attributes"]
    assert attributes.replace(" ", "").startswith("work_group_size_hint(2,1,1)")
    eventually(lambda: len(first.cache_entries()), 1)
    first.stop()
    assert first.cache_entries()[0].parents[1].stat().st_mode & 0o077 == 0

    client = start_daemon(**options).connect()
    assert build(client, source, id=1) == {**compiled, "cached": True}
    assert (counters(client)["builds"], counters(client)["disk_hits"]) == (0, 1)
    target = client.create("i32", [])
    client.run(1, "put", [buffer(target), -3.0])
    assert client.values(target) == -3
    with refused("out_of_range"):
        client.run(1, "put", [buffer(target), 40000])


def test_a_damaged_entry_is_rebuilt_and_replaced(start_daemon):
    daemon = start_daemon("--cached-programs", 0)
    client, source = daemon.connect(), unique_source(1)

    def build_and_forget(source, value):
        built = build(client, source)
        assert run_put(client, built["id"]) == value
        client.call("free", id=built["id"])
        eventually(lambda: counters(client)["cached"], 0)
        return built["cached"]

    build_and_forget(source, 1)
    [entry] = daemon.cache_entries()
    build_and_forget(unique_source(2), 2)
    [other] = set(daemon.cache_entries()) - {entry}
    whole = entry.read_bytes()
    flipped = bytearray(whole)
    flipped[len(whole) * 3 // 4] ^= 1
    for name, damaged in dict(empty=b"", header=whole[:10], truncated=whole[:-1], flipped=flipped,
                              foreign=other.read_bytes()).items():
        entry.write_bytes(damaged)
        assert not build_and_forget(source, 1), name
    assert build_and_forget(source, 1)


def test_memory_keeps_the_programs_in_use_and_the_latest_others(start_daemon):
    client = start_daemon("--cached-programs", 1, "--cache-size", 0).connect()
    held, older, newer = unique_source(4), unique_source(), unique_source()
    program = client.build(held)
    for source in older, newer:
        client.call("free", id=client.build(source))
    assert [build(client, source)["cached"] for source in (held, newer, older)] == [
        True, True, False]
    assert run_put(client, program) == 4


def test_the_disk_cache_is_bounded_and_drops_the_oldest(start_daemon, folder):
    roomy = start_daemon(cache_dir=folder)
    roomy.connect().build(unique_source())
    roomy.stop()
    [oldest] = roomy.cache_entries()
    limit = oldest.stat().st_size * 5 // 2

    tight = start_daemon("--cache-size", limit, cache_dir=folder)
    for _ in range(2):
        tight.connect().build(unique_source())
    tight.stop()
    entries = tight.cache_entries()
    assert entries and oldest not in entries
    assert sum(entry.stat().st_size for entry in entries) <= limit


def test_an_unusable_cache_folder_costs_only_the_cache(start_daemon, folder):
    (folder / "file").touch()
    daemon = start_daemon(cache_dir=folder / "file/cache")
    client = daemon.connect()
    assert run_put(client, client.build(unique_source(3))) == 3
    assert "cache" in daemon.log()


@pytest.mark.cpu_only  # NVIDIA's compiler may refuse the name outright
def test_a_kernel_keeps_a_name_that_a_built_in_function_has(client):
    built = client.call("program.build", source="""
        kernel void step(global int *x) { *x = 4; }
        kernel void _cl_mine(global int *x) { *x = 5; }""")
    assert sorted(built["kernels"]) == ["_cl_mine", "step"]
    target = client.create("i32", [])
    client.run(built["id"], "step", [buffer(target)])
    assert client.values(target) == 4


def test_a_clean_source_has_an_empty_log(client):
    source = "kernel void clean(global int *x) { *x = 1; }"
    assert client.call("program.build", source=source)["log"] == ""


def test_any_white_space_separates_options(client):
    program = client.build(unique_source("VALUE"), options="-w\t-cl-mad-enable\n-DVALUE=6\n")
    assert run_put(client, program) == 6


@pytest.mark.cpu_only  # not every driver has OpenCL C 2.0
def test_clients_do_not_share_program_scope_variables(daemon):
    for client in daemon.connect(), daemon.connect():
        program = build_counter(client)
        assert [run_put(client, program) for _ in range(2)] == [3, 4]


@pytest.mark.cpu_only
def test_a_program_with_variables_waits_for_no_other_workers_compile(client, daemon):
    client.call("status")  # This makes the lock's file, if no build has.
    with open(daemon.cache_dir / f"{os.getuid()}/programs.lock", "a") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        assert run_put(client, build_counter(client)) == 3


@pytest.mark.cpu_only
def test_a_variable_inside_a_linked_function_is_not_shared_either(client):
    library = "int next(void) { static int calls = 3; return calls++; }"
    caller = "int next(void); kernel void put(global int *x) { *x = next(); }"
    build_or_skip(client, library, "-cl-std=CL2.0")
    objects = [client.call("program.compile", source=caller)["id"],
               client.call("program.compile", source=library, options="-cl-std=CL2.0")["id"]]
    for _ in range(2):
        program = client.call("program.link", programs=objects)["id"]
        assert [run_put(client, program) for _ in range(2)] == [3, 4]


@pytest.mark.cpu_only  # a GPU's driver may neither refuse nor count variables
def test_an_opencl_c_3_program_without_variables_is_cached_and_moves(start_daemon):
    daemon, source = start_daemon(), unique_source(6)
    client = daemon.connect()
    first, second = (build(client, source, options="-cl-std=CL3.0") for _ in range(2))
    assert (first["cached"], second["cached"], counters(client)["builds"]) == (False, True, 1)
    daemon.upgrade()
    assert run_put(client, first["id"]) == 6
    assert (counters(client)["builds"], counters(client)["disk_hits"]) == (0, 1)


@pytest.mark.cpu_only
def test_an_upgrade_does_not_reset_a_programs_variables(start_daemon):
    daemon = start_daemon()
    client = daemon.connect()
    program = build_counter(client)
    assert run_put(client, program) == 3
    with refused("unsupported", "goes on serving", "program-scope variables"):
        daemon.upgrade()
    assert run_put(client, program) == 4 and daemon.cache_entries() == []
    client.call("free", id=program)
    assert daemon.upgrade()["connections"] == 1


def test_names_can_be_long_and_parameters_many(client):
    name, parameter, kind = "k" * 1200, "p" * 300, "t" * 300
    rest = range(900)
    chars = ",".join(f"char a{i}" for i in rest)
    built = build(client, f"""typedef short {kind};
        kernel void {name}(global int *x, {kind} {parameter}, {chars})
        {{ *x = {parameter} + a0 + a899; }}""")
    second = built["signatures"][name][1]
    assert (second["name"], second["type"], second["dtype"]) == (parameter, kind, "i16")
    target = client.create("i32", [])
    client.run(built["id"], name, [buffer(target), 1000, *(1 + i % 100 for i in rest)])
    assert client.values(target) == 1101


@pytest.mark.cpu_only  # NVIDIA's driver aborts before the name can be shortened
def test_a_long_name_that_macros_make_is_shortened_or_refused(client):
    half, target = "a" * 400, client.create("i32", [])
    source = f"""#define JOIN(a, b) a##b
        kernel void JOIN({half}, {half})(global int *x) {{ *x = 2; }}"""
    client.run(build(client, source)["id"], 2 * half, [buffer(target)])
    assert client.values(target) == 2
    with refused("too_large", "cannot be shortened"):
        build(client, f"#undef {2 * half}\n{source}")

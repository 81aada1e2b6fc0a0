"""Headers that come from the client: the search, the cache, the log and the limits."""
import os
import re

import pytest

from programs import build_in, check_values, run_put, unique_source, write_files
from wire import refused

STRINGIFY = "#define QUOTE(x) #x\n#define STR(x) QUOTE(x)\n"


def log_of(client, folder, source, **arguments):
    with refused("build_failed") as refusal:
        build_in(client, folder, source, **arguments)
    return refusal.details["log"]


def test_headers_are_found_as_a_compiler_finds_them(client, folder):
    write_files(folder, {
        "work/here.h": "#define HERE 1\n",
        "work/first/here.h": "#error the working folder comes first\n",
        "work/first/both.h": "#define BOTH 2\n#include_next <both.h>\n",
        "with space/both.h": "#define NEXT 3\n",
        "with space/deep/outer.h": '#include "inner.h"\n#include "../../up.h"\n',
        "with space/deep/inner.h": "\ufeff#define INNER \\\r\n4\r\n",
        "work/first/inner.h": "#error the including file's folder comes first\n",
        "up.h": "#define UP 5",
        "absolute.h": "#define ABSOLUTE 6\r#include <cr.h>\r",
        "work/first/cr.h": "#define CR 7\n// ends in a backslash \\",
        "work/cycle/a.h": '#pragma once\n#include "../cycle/b.h"\nenum { ONCE = 8 };\n',
        "work/cycle/b.h": '#ifndef B\n#define B\n#include "../cycle/a.h"\n#endif\n',
        "far/real/linked.h": '#include "../beside.h"\n',
        "far/beside.h": "#define BESIDE 9\n",
        "work/beside.h": "#error a link's parent is not the folder that it lies in\n",
        "work/caf\udce9.h": "#define LATIN 10\n",
        "work/first/folder.h": "#define FOLDER 11\n",
        "work/folder.h/not-a-header": "",
        "work/odd.h": "ODD++;\n",
        "work/given.h": "#error a header that is given by name comes first\n",
    })
    (folder / "work/link").symlink_to(folder / "far/real")
    source = f"""
        #include "here.h"
        #include "latin.h"
        #include <both.h>
        #include "deep/outer.h"
        #include "{folder}/absolute.h"
        #include "cycle/a.h"
        #include "{folder}/work/cycle/a.h"
        #include "link/linked.h"
        #include "folder.h"
        #include "given.h"
        #ifdef __CUDACC__
        #include <stdio.h>
        #include NO_SUCH_MACRO
        #endif
        /*
        #include "in a comment.h"
        */ // \\
        #include "behind a splice.h"
        int odd_spellings(void) {{
            int ODD = sizeof("/*") - sizeof(char[3]) + ('"' != 34);
            %:include "odd.h"
            /* a
            */ # /* b */ inc\\
lude /* c
            */ "odd.h" // d
            return ODD;
        }}
        #if defined(__has_include) && __has_include("here.h") && !__has_include(<stdio.h>)
        #define HAS 1
        #endif"""
    headers = {"given.h": '#include "sub/given.h"', "sub/given.h": '#include "../sibling.h"',
               "sibling.h": "#define GIVEN 12", "latin.h": b'#include "caf\xe9.h"'}
    built = check_values(
        client, folder / "work", source, options='-I first -I"../with space/"', headers=headers,
        expected={"HERE": 1, "BOTH": 2, "NEXT": 3, "INNER": 4, "UP": 5, "ABSOLUTE": 6, "CR": 7,
                  "ONCE": 8, "BESIDE": 9, "LATIN": 10, "FOLDER": 11, "GIVEN": 12, "HAS": 1,
                  "odd_spellings()": 2, "__LINE__": source.count("\n") + 17})
    assert built["requests"] <= 5
    assert not any(re.search("comment|splice", os.fsdecode(path)) for path in built["paths"])


def test_macros_can_compute_a_name(client, folder):
    write_files(folder, {
        "lib-1.2/vendor.h": "#define VENDOR 1\n#define LATER STR(DIR/later.h)\n",
        "lib-1.2/later.h": "#define LATE 2\n",
        **{f"{name}.h": f"TOTAL += {value};\n"
           for name, value in dict(one=1, ten=10, type_int=100, angled=1000, v3=10000).items()},
        "opencl.h": "#define CHOSEN 3\n",
        "cuda.h": "#error only the compiler knows its own macros\n",
    })
    source = STRINGIFY + """
        #include M2S(DIR/vendor.h)
        #include LATER
        #ifndef __OPENCL_VERSION__
        #define BACKEND "cuda.h"
        #else
        #define BACKEND "opencl.h"
        #endif
        #include BACKEND
        #define JOIN(a, b) a ## b
        #define TYPED(type) STR(JOIN(type_, type).h)
        #define BRACKETS <angled.h>
        int total(void) {
            int TOTAL = 0;
            #define PART "one.h"
            #include PART
            #pragma push_macro("PART")
            #undef PART
            #define PART \\
                "ten.h"
            #include PART
            #pragma pop_macro("PART")
            #include PART
            #include TYPED(int)
            #include BRACKETS
            #include STR(VERSIONED(3))
            return TOTAL;
        }
        #if __has_include(BACKEND) && !__has_include(TYPED(long))
        #define HAS 4
        #endif"""
    options = f'-D DIR="{folder}/lib-1.2" -D XM2S(x)=#x -D M2S(x)=XM2S(x) -DVERSIONED(n)=v##n.h'
    check_values(client, folder, source, options=options,
                 expected={"VENDOR": 1, "LATE": 2, "CHOSEN": 3, "HAS": 4, "total()": 11112,
                           "__LINE__": source.count("\n") + 8})


def test_the_cache_covers_the_contents_of_headers(start_daemon, folder):
    write_files(folder, {"a/outer.h": "#include <value.h>\n", "b/value.h": "#define VALUE 1\n"})
    source = '#include "outer.h"\n' + unique_source("VALUE")

    def build(client):
        built = build_in(client, folder, source, options="-Ia -Ib")
        return built["cached"], run_put(client, built["id"])

    client = start_daemon(cache_dir=folder / "cache").connect()
    assert [build(client), build(client)] == [(False, 1), (True, 1)]
    write_files(folder, {"b/value.h": "#define VALUE 2\n"})
    assert build(client) == (False, 2)
    write_files(folder, {"a/value.h": "#define VALUE 3\n"})
    assert build(client) == (False, 3)

    client = start_daemon(cache_dir=folder / "cache").connect()
    assert build(client) == (True, 3)
    status = client.call("status")
    assert (status["programs"]["builds"], status["counters"]["errors"]["not_found"]) == (0, 0)


def test_the_log_names_the_clients_files_and_lines(client, folder):
    write_files(folder, {"src/inc/a b.h": '#if 0\n#include \\\n"no.h"\n#endif\nint f() { slip; }'})
    source = '#define NAME \\\n"inc/a b.h"\n#include NAME\nint g() { fall; }'
    log = log_of(client, folder, source, path="src/k.cl", options="-DA -DB")
    assert re.search(r"src/inc/a b\.h:5:11\b.*slip", log), log
    assert re.search(r"src/k\.cl:4:11\b.*fall", log), log
    assert "clmux" not in log and "<options>" not in log
    assert "<source>:2:" in log_of(client, folder, "\n#error here")


def test_places_are_restored_for_a_compiler_that_ignores_line_directives(client, folder):
    # The marker has any compiler say what NVIDIA's does: the line of the text that it was given.
    log = log_of(client, folder, '# 6 "<kernel>"\n/*\n*/\n#error here', path='a "b"?.cl')
    assert re.search(r'a "b"\?\.cl:4:2\b.*here', log), log


def test_a_header_that_the_client_lacks_is_never_one_of_the_daemons(client, folder):
    for name in "/usr/include/stdio.h", "../../../../../usr/include/stdio.h", "clmux-0.h":
        with refused("build_failed", name, "file not found") as refusal:
            client.call("program.build", source=f'#include "{name}"', headers={"other.h": ""})
        assert refusal.details["reason"] == "header"
        assert refusal.details["summary"] == "the source does not compile"


def test_a_name_that_cannot_be_followed_is_an_error(client, folder):
    write_files(folder, {"__OPENCL_VERSION__.h": "", "a.h": "", "b/a.h": ""})
    source = STRINGIFY + "#include STR(__OPENCL_VERSION__.h)"
    assert re.search("<source>:3:.*a macro of the compiler", log_of(client, folder, source))
    source = '#define HAS(name) __has_include(name)\n#if HAS("a.h")\n#endif'
    assert "CANNOT_FOLLOW" in log_of(client, folder, source)
    with refused("build_failed", "Permission denied"):
        client.call("program.build", source='#include "a.h"', options="-Ib", files=[
            dict(path="a.h", error="Permission denied"), dict(path="b/a.h", contents="")])


def test_the_daemons_working_folder_has_no_headers(start_daemon, folder):
    write_files(folder, {"value.h": "#define VALUE 1\n", "sub/value.h": "#define VALUE 2\n"})
    client = start_daemon("--sandbox-path", folder, launcher=["env", "-C", folder]).connect()
    source = '#include "value.h"\n' + unique_source("VALUE")
    with refused("build_failed", "file not found"):
        client.build(source, options="-I . -I sub")
    # A client that cannot see the operator's folder still gets what is in it.
    absent = [dict(path=path) for path in ("value.h", f"{folder}/sub/value.h")]
    program = client.build(source, options=f"-I {folder}/sub", files=absent)
    assert run_put(client, program) == 2


@pytest.mark.parametrize("arguments, code, cause", [
    (dict(files={"a.h": ""}), "invalid_argument", "files"),
    (dict(files=[{"contents": ""}]), "invalid_argument", "path"),
    (dict(files=[{"path": "a.h", "contents": 1}]), "invalid_argument", "contents"),
    (dict(files=[{"path": "a.h", "text": ""}]), "invalid_argument", "text"),
    (dict(headers=["a.h"]), "invalid_argument", "headers"),
    (dict(headers={"a.h": 1}), "invalid_argument", "headers"),
    (dict(files=[{"path": "a"}] * 16385), "too_large", "16384"),
    (dict(headers={"a.h": bytes(16 << 20 | 1)}), "too_large", "--source-bytes"),
    (dict(source="".join(f"#include <{i}>\n" for i in range(200)), files=[],
          options=" ".join(f"-I{i}" for i in range(100))), "too_large", "16384"),
    (dict(source="".join(f"#define A{i} A{i + 1} A{i + 1}\n" for i in range(40))
          + "#include A0\n" * 1000, files=[]), "too_large", "macros"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_bad_requests(client, arguments, code, cause):
    with refused(code, cause):
        client.call("program.build", **{"source": "", **arguments})

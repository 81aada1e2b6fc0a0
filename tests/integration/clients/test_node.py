"""The Node package: its own tests, and its manual's examples on a copy installed from npm pack."""
import os
import re
import shutil
import subprocess

import pytest

from harness import ROOT
from slow_reader import SlowReader
from wire import DEADLINE

PACKAGE = ROOT / "client/node"

pytestmark = [pytest.mark.about_other_tools, pytest.mark.skipif(
    not shutil.which("node") or not (PACKAGE / "dist/index.js").exists(),
    reason="needs Node, and `npm ci && npm run build` in client/node, as tests/run does")]


def run(folder, *command, socket=""):
    done = subprocess.run(list(map(str, command)), cwd=folder, text=True, timeout=4 * DEADLINE,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                          env={**os.environ, "CLMUX_SOCKET": str(socket),
                               "npm_config_loglevel": "error", "npm_config_offline": "true",
                               "npm_config_update_notifier": "false"})
    assert done.returncode == 0, done.stdout
    return done.stdout


def test_the_packages_own_tests(start_daemon, folder):
    (folder / "answer.cl").write_text("kernel void put(global int *x) { *x = 42; }")
    daemon = start_daemon("--inline-bytes", "64K", "--unsent-bytes", "1M", "--client-memory", "16M",
                          "--backlog-bytes", "1M", "--kernel-dir", folder)
    report = run(PACKAGE, "node", "--expose-gc", "test/all.mjs", socket=daemon.socket)
    written = sum(path.read_text().count("\ntest(") for path in PACKAGE.glob("test/*.mjs"))
    assert re.search(rf" pass {written}\n", report), report


def test_the_methods_and_their_types_follow_op_list(daemon):
    run(PACKAGE, "node", "tools/catalogue.mjs", "--check", socket=daemon.socket)


def test_no_message_stays_half_sent_while_the_program_computes(daemon, folder):
    # Reading its input keeps the event loop from turning, as computing does.
    script = """require("clmux").connect().then((gpu) => {
        gpu.from(new Uint8Array(3 << 20));
        require("fs").readSync(0, Buffer.alloc(1));
        gpu.destroy();
    })"""
    with SlowReader(folder / "socket", daemon) as reader, subprocess.Popen(
            ["node", "-e", script], cwd=PACKAGE, stdin=subprocess.PIPE,
            env={**os.environ, "CLMUX_SOCKET": str(folder / "socket")}):
        reader.greet()
        reader.read_until(lambda: "buffer.write" in reader.methods and reader.is_between_messages())
        assert reader.methods[:3] == ["hello", "buffer.create", "buffer.write"]


def test_what_a_kernel_prints_comes_before_the_promise_that_waits_for_it(daemon):
    script = r"""
        import { connect } from "clmux";
        const gpu = await connect();
        const program = await gpu.build('kernel void say(int n) { printf("kernel %d\\n", n); }');
        const say = (number) => program.dispatch("say", 1, number);
        const queue = await gpu.queue();
        const waits = [
          () => (say(0), gpu.create("u8", 1).read()),
          () => program.time("say", 1, 1),
          () => (queue.run(() => say(2)), gpu.sync()),
          () => (say(3), gpu.mark().wait()),
          () => (say(4), gpu.create("u8", 1, -1), gpu.sync().catch(() => {})),
          () => (queue.run(() => say(5)), queue.close()),
          () => (say(6), gpu.close()),
        ];
        for (const wait of waits) await wait().then(() => console.log("waited"));
    """
    printed = run(PACKAGE, "node", "--input-type=module", "-e", script, socket=daemon.socket)
    assert printed == "".join(f"kernel {number}\nwaited\n" for number in range(7))


def test_without_fp64_an_operation_that_needs_it_is_refused_by_its_own_call(start_daemon):
    script = """
        import { connect } from "clmux";
        const gpu = await connect();
        for (const dtype of ["i32", "f64"])
          await gpu.op("div", [gpu.create(dtype, 2), 2]).catch((error) => console.log(`${error}`));
        await gpu.close();
    """
    printed = run(PACKAGE, "node", "--input-type=module", "-e", script,
                  socket=start_daemon("--driver-quirks", "no-fp64").socket)
    assert printed.count("needs double precision, which this device lacks; use f32") == 2


def test_the_lock_file_names_no_registry():
    assert '"resolved"' not in (PACKAGE / "package-lock.json").read_text()


def test_the_manual_works_on_an_installed_copy(daemon, folder):
    # The dependency is packed from node_modules, so that nothing needs the network.
    for source in PACKAGE, PACKAGE / "node_modules/@msgpack/msgpack":
        copy = shutil.copytree(source, folder / "sources" / source.name,
                               ignore=shutil.ignore_patterns("node_modules"))
        manifest = copy / "package.json"
        manifest.write_text(manifest.read_text().replace('"prepare"', '"already-prepared"'))
    (folder / "package.json").write_text("{}")
    run(folder, "npm", "pack", "--ignore-scripts", *folder.glob("sources/*"))
    run(folder, "npm", "install", "--no-audit", "--cache", folder / "cache", *folder.glob("*.tgz"))

    first, *later = re.findall(r"```js\n(.*?)```", (ROOT / "docs/node.md").read_text(), re.S)
    # With no close(), this also shows that an idle connection lets the process end.
    script = first.replace("await gpu.close();", "".join(later))
    (folder / "first.mjs").write_text(script)
    printed = run(folder, "node", "first.mjs", socket=daemon.socket)
    assert printed.splitlines() == re.findall(r"; // (.*)", script)
    assert run(folder, "node", "-p", "typeof require('clmux').connect") == "function\n"

    shutil.copy(PACKAGE / "test/consumer.mts", folder)
    run(folder, PACKAGE / "node_modules/.bin/tsc", "--noEmit", "--strict", "--skipDefaultLibCheck",
        "--module", "node16", "--target", "es2022", "--lib", "es2022", "consumer.mts")

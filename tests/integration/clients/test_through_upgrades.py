"""Real clients in the middle of their work go through `clmux upgrade`.

Each program prints "upgrade" when it is ready for one, and goes on at a line of input. The Python
package has its turn in tests/python/test_upgrade.py."""
import os
import shutil
import subprocess

import pytest

from harness import BIN_DIR, ROOT, eventually
from programs import COMMON
from users import FIRST, GROUP, SECOND, acting_as, connect_as
from wire import DEADLINE, refused

NODE_PACKAGE = ROOT / "client/node"
NODE_SCRIPT = """
import assert from "node:assert/strict";
import { once } from "node:events";
import { connect } from "clmux";

const gpu = await connect(), producer = await connect();
const program = await gpu.build(process.argv[1]);
const values = new Uint32Array(1 << 19).map((_, index) => index);
const x = gpu.from(values), gate = producer.create("u8", 1);
await gate.publish("gate");
const opened = await gpu.open("gate"), queue = await gpu.queue();
const waiting = queue.run(() => opened.wait());

let isUpgraded = false, expected = 0;
once(process.stdin, "data").then(() => (isUpgraded = true));
const counter = gpu.create("u32", 1);
for (let round = 0; !isUpgraded; round++) {
  for (let step = 0; step < 10; step++) {
    program.dispatch("advance", 1, counter, step);
    expected = (expected * 3 + step) % 2 ** 32;
  }
  assert.equal(await counter.item(), expected);
  if (round === 0) console.log("upgrade");
}
gate.fill(1);
await waiting;
assert.equal(await opened.item(), 1);
assert.deepEqual(await x.read(), values);
await producer.close();

// The worker that greeted it has long gone, yet the fault of the present one is found.
const { pid } = (await gpu.status()).worker;
const never = opened.wait({ version: 99 });
const rejection = assert.rejects(never, { code: "device_error", message: /signal 9/ });
process.kill(pid, "SIGKILL");
await rejection;
await gpu.close();
"""


def upgrade_under(daemon, *command, **options):
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, **options) as process:
        try:
            before = []
            for line in process.stdout:
                if line == "upgrade\n":
                    break
                before.append(line)
            else:
                pytest.fail("".join(before))
            assert daemon.upgrade()["connections"] > 0
            after, _ = process.communicate("\n", timeout=DEADLINE)
        finally:
            process.kill()
    assert process.returncode == 0, after
    eventually(daemon.holdings, (0, 0))


def test_an_opencl_program(start_memory_daemon):
    daemon = start_memory_daemon()
    upgrade_under(daemon, BIN_DIR / "clmux", "exec", "--socket", daemon.socket,
                  BIN_DIR / "test_icd", "upgrade")


@pytest.mark.about_other_tools
@pytest.mark.skipif(not shutil.which("node") or not (NODE_PACKAGE / "dist/index.js").exists(),
                    reason="needs Node, and the package built as tests/run does")
def test_a_node_program(start_daemon, shared_daemon):
    daemon = start_daemon(cache_dir=shared_daemon.cache_dir)
    upgrade_under(daemon, "node", "--input-type=module", "-e", NODE_SCRIPT, COMMON,
                  cwd=NODE_PACKAGE, env={**os.environ, "CLMUX_SOCKET": str(daemon.socket)})


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as other users")
def test_users_may_not_upgrade_and_each_keeps_a_worker_of_their_own(start_daemon, folder):
    folder.chmod(0o755)
    daemon = start_daemon("--group", GROUP, socket=folder / "socket")
    clients = {uid: connect_as(daemon, uid, gid=GROUP) for uid in (FIRST, SECOND)}
    for uid, client in clients.items():
        client.call("buffer.publish", id=client.create("u32", 1, fill=uid), name="mine")

    def workers():
        found = {uid: client.call("status")["workers"] for uid, client in clients.items()}
        assert all([worker["uid"] for worker in own] == [uid] for uid, own in found.items())
        return {own[0]["pid"] for own in found.values()}

    before = workers()
    with acting_as(FIRST, GROUP, ()), refused("permission_denied", "root"):
        daemon.upgrade()
    assert workers() == before

    assert daemon.upgrade()["connections"] == 2
    assert len(workers() - before) == 2
    for uid, client in clients.items():
        assert client.values(client.call("buffer.open", name="mine")["id"]) == [uid]
        assert [each["name"] for each in client.call("status")["clients"]] == [f"client of {uid}"]

import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { test } from "node:test";
import { ExtData, encode } from "@msgpack/msgpack";
import { connect } from "clmux";
import { Framer } from "../dist/framer.js";
import { failure, open } from "./support.mjs";

function temporarySocket(t) {
  const folder = mkdtempSync(`${tmpdir()}/clmux-`);
  t.after(() => rmSync(folder, { recursive: true, force: true }));
  return `${folder}/socket`;
}

test("a connection that cannot be made says why", async (t) => {
  await assert.rejects(
    connect({ socket: temporarySocket(t) }),
    failure("no_daemon", /clmuxd --socket/),
  );
  await assert.rejects(connect({ socket: "" }), failure("invalid_argument"));
  await assert.rejects(connect({ socket: `${temporarySocket(t)}${"x".repeat(108)}` }), /1 to 107/);
  await assert.rejects(connect({ device: "abacus" }), failure("not_found", /abacus/));
});

test("the greeting, and sizes past 32 bits as numbers", async (t) => {
  const gpu = await open(t);
  assert.deepEqual((await gpu.devices())[gpu.device.index], gpu.device);
  assert.equal(gpu.limits.user_memory, Number.MAX_SAFE_INTEGER);
});

test("destroy rejects what is in flight", async (t) => {
  const gpu = await open(t);
  const buffer = gpu.create("u8", 1);
  const waiting = buffer.wait({ version: 9 });
  gpu.destroy();
  await assert.rejects(waiting, failure("disconnected"));
  await assert.rejects(gpu.flush(), failure("disconnected"));
  buffer.free();
});

test("a lost worker gives its cause, whichever call finds it", async (t) => {
  for (const first of ["sync", "flush", "pending"]) {
    const gpu = await open(t, { isolated: true });
    const { pid } = (await gpu.status()).worker;
    const waiting = first === "pending" && gpu.create("u8", 1).wait({ version: 9 });
    const lost = failure("device_error", /signal 9/);
    const rejection = waiting && assert.rejects(waiting, lost);
    process.kill(pid, "SIGKILL");
    const observer = await open(t);
    while ((await observer.status()).faults.every((fault) => fault.worker_pid !== pid));
    await (rejection || assert.rejects(gpu[first](), lost));
    assert.throws(() => gpu.create("u8", 1), lost);
  }
});

test("closing a connection that was lost while idle asks the daemon nothing", async (t) => {
  const limits = { message_bytes: 4096 };
  const peers = [];
  const socket = temporarySocket(t);
  const server = createServer((peer) => {
    peers.push(peer);
    peer.once("data", () => peer.end(encode([1, 1, null, { limits, worker_pid: 2 }])));
  });
  await once(server.listen(socket).unref(), "listening");
  const gpu = await connect({ socket });
  await once(peers[0], "close");
  await new Promise((resolve) => setTimeout(resolve, 50));
  await gpu.close();
  assert.equal(peers.length, 1);
  server.close();
});

test("a peer that hangs up, refuses or babbles", async (t) => {
  for (const [answer, expected] of [
    [encode([1, 1, null, "cut short"]).subarray(0, 7), failure("disconnected")],
    [encode([1, 0, ["quota_exceeded", "too many"], null]), failure("quota_exceeded", /too many/)],
    [encode([1, 1, ["from_the_future", "?"], null]), failure("from_the_future")],
    [Buffer.from("HTTP/1.1 400"), failure("protocol_error")],
  ]) {
    const socket = temporarySocket(t);
    const server = createServer((peer) => peer.once("data", () => peer.end(answer)));
    await once(server.listen(socket).unref(), "listening");
    await assert.rejects(connect({ socket }), expected);
    server.close();
  }
});

test("messages of every format are found however the stream is cut", () => {
  const ofLength = (length) => [
    "s".repeat(length),
    new Uint8Array(length),
    new ExtData(1, new Uint8Array(length)),
    Array(length).fill(null),
    Object.fromEntries(Array.from({ length }, (_, index) => [index, true])),
  ];
  const numbers = [1, 200, 6e4, 4e9, 2 ** 40, 0.5].flatMap((number) => [
    number,
    -number,
    -number / 2,
  ]);
  const values = [numbers, ...numbers, ...[0, 1, 2, 4, 8, 16, 40, 300, 65536].flatMap(ofLength)];
  const messages = [...values.map((value) => encode(value)), encode(0.5, { forceFloat32: true })];
  const stream = Buffer.concat(messages);
  for (const step of [3, 7, stream.length]) {
    const framer = new Framer();
    const found = [];
    for (let at = 0; at < stream.length; at += step)
      for (const message of framer.feed(stream.subarray(at, at + step))) found.push(message.length);
    assert.deepEqual(
      found,
      messages.map((message) => message.length),
    );
  }
});

test("a preloaded program comes by its name", async (t) => {
  const gpu = await open(t);
  await assert.rejects(gpu.preloaded("question"), failure("not_found", /answer/));
  const x = gpu.from(new Int32Array(1));
  (await gpu.preloaded("answer")).dispatch("put", 1, x);
  assert.deepEqual(await x.read(), new Int32Array([42]));
});

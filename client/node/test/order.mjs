import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { failure, objectCount, open, SOURCE } from "./support.mjs";

test("thousands of commands pipeline in order", async (t) => {
  const gpu = await open(t);
  const program = await gpu.build(SOURCE);
  const x = gpu.from(Float32Array.of(1, 2, 3));
  for (let round = 0; round < 2001; round++) program.dispatch("scale", 3, x, round % 2 ? 0.5 : 2);
  await gpu.flush();
  assert.deepEqual(await x.read(), Float32Array.of(2, 4, 6));
});

test("a refused command halts the queue until sync", async (t) => {
  const gpu = await open(t);
  const x = gpu.create("u8", 1, 1);
  x.fill(256);
  x.fill(2);
  const [freedEarly, freedMeanwhile, freedLate] = [1, 2, 3].map(() => gpu.create("u8", 1));
  freedEarly.free();
  await assert.rejects(x.read(), failure("out_of_range", /sync to resume/));
  await assert.rejects(x.read(), ({ details }) => {
    assert.deepEqual([details.method, details.queue, details.sequence], ["buffer.fill", 0, 3]);
    return /256/.test(details.cause);
  });
  const synced = gpu.sync();
  freedMeanwhile.free();
  await assert.rejects(synced, failure("out_of_range"));
  await assert.rejects(freedLate.read(), failure("not_found"));
  freedLate.free();
  assert.deepEqual(await x.read(), Uint8Array.of(1));
});

test("close reports a refusal that nobody has seen", async (t) => {
  const gpu = await open(t);
  gpu.create("u8", 1, -1);
  await assert.rejects(gpu.close(), failure("out_of_range"));
  await assert.rejects(gpu.status(), failure("disconnected"));
  await gpu.close();
});

test("a refused request halts nothing", async (t) => {
  const gpu = await open(t);
  await assert.rejects(
    gpu.build("kernel void k() {\n oops; }"),
    failure("build_failed", /:2:.*oops/),
  );
  await assert.rejects(gpu.build(" ".repeat(gpu.limits.message_bytes)), failure("too_large"));
  await gpu.sync();
});

test("a handle works only while it lives, and on its own connection", async (t) => {
  const [gpu, other] = [await open(t), await open(t)];
  const freed = gpu.create("u8", 1);
  freed.free();
  const heir = gpu.create("u8", 1, 5);
  freed.free();
  assert.throws(() => freed.fill(1), failure("not_found", /freed/));
  assert.throws(() => other.create("u8", 1).copyFrom(heir), /another connection/);
  assert.deepEqual(await heir.read(), Uint8Array.of(5));
});

test("garbage collection frees", async (t) => {
  const gpu = await open(t, { name: "litter" });
  const held = Array.from({ length: 10 }, () => gpu.create("u8", 1));
  assert.equal(await objectCount(gpu, "litter"), 10);
  held.length = 1;
  for (let tries = 0; tries < 500 && (await objectCount(gpu, "litter")) > 1; tries++) {
    globalThis.gc();
    await sleep(1);
  }
  assert.equal(await objectCount(gpu, "litter"), held.length);
});

import assert from "node:assert/strict";
import { test } from "node:test";
import { failure, objectCount, open, SOURCE } from "./support.mjs";

/** The current queue stands still until the result is called. */
async function park(t, gpu, name) {
  const gate = (await open(t)).create("u8", 1);
  await gate.publish(name);
  const opened = await gpu.open(name);
  gpu.notify("buffer.wait", { id: opened.id });
  return () => gate.fill(opened.count);
}

test("a pending wait holds up nothing but reads of its buffer", async (t) => {
  const gpu = await open(t);
  const [x, y] = [gpu.create("u8", 1), gpu.create("u8", 1)];
  const waits = [x.wait(), y.wait()];
  const frame = x.read();
  assert.deepEqual(await gpu.create("u8", 1, 5).read(), Uint8Array.of(5));
  await gpu.sync();
  x.fill(7);
  y.fill(8);
  x.free();
  assert.deepEqual(await Promise.all([...waits, frame]), [1, 1, Uint8Array.of(7)]);
  await assert.rejects(y.wait({ timeout: 0.01 }), failure("timed_out"));
  y.fill(256);
  await assert.rejects(y.wait(), failure("out_of_range"));
  await assert.rejects(gpu.sync(), failure("out_of_range"));
});

test("a wait works where no queue is left for it", async (t) => {
  const gpu = await open(t);
  const x = gpu.create("u8", 1);
  const asked = Array.from({ length: gpu.limits.queues + 1 }, () => gpu.queue());
  assert.equal((await Promise.allSettled(asked)).at(-1).reason.code, "quota_exceeded");
  x.fill(1);
  assert.equal(await x.wait(), 1);
});

test("queues pass each other, and events order them", async (t) => {
  const gpu = await open(t, { name: "queues" });
  const [slow, follower] = [await gpu.queue(), await gpu.queue()];
  const x = gpu.create("u8", 1, 1);
  const release = await slow.run(() => park(t, gpu, "gate"));
  const marked = slow.mark();
  follower.waitFor(marked);
  const late = follower.run(() => x.read());
  x.fill(2);
  assert.deepEqual(await x.read(), Uint8Array.of(2));
  assert.equal(await marked.state(), "pending");
  await assert.rejects(marked.wait({ timeout: 0.01 }), failure("timed_out"));
  release();
  await marked.wait();
  assert.equal(await marked.state(), "complete");
  assert.deepEqual(await late, Uint8Array.of(2));
  await assert.rejects(marked.times(), failure("not_found", /record/));

  const before = await objectCount(gpu, "queues");
  await Promise.all([slow.close(), follower.close(), slow.close()]);
  assert.ok((await objectCount(gpu, "queues")) <= before - 2);
  assert.throws(() => slow.run(() => x.fill(1)), failure("not_found", /closed/));
});

test("each queue halts by itself, and no error is lost", async (t) => {
  const gpu = await open(t);
  const queues = [await gpu.queue(), await gpu.queue(), await gpu.queue()];
  const spoiled = gpu.create("u8", 1);
  const skipped = queues.map((queue) =>
    queue.run(() => {
      gpu.create("u8", 1, 256);
      return gpu.create("u8", 1);
    }),
  );
  queues[0].run(() => spoiled.fill(1));
  skipped[0].free();
  await assert.rejects(spoiled.read(), failure("out_of_range"));
  await assert.rejects(queues[0].mark().wait(), failure("out_of_range"));
  assert.deepEqual(await gpu.create("u8", 1, 3).read(), Uint8Array.of(3));
  await assert.rejects(queues[2].close(), failure("out_of_range"));
  await assert.rejects(gpu.sync(), (error) => error.details.others.length === 1);
  for (const each of skipped) each.free();
  await gpu.sync();
});

test("recorded commands have four timestamps", async (t) => {
  const gpu = await open(t);
  const program = await gpu.build(SOURCE);
  const x = gpu.from(Float32Array.of(1, 2));
  const events = await gpu.record(async () => {
    program.dispatch("scale", 2, x, 2);
    assert.deepEqual(await x.read(), Float32Array.of(2, 4));
    x.fill(0);
  });
  assert.deepEqual(
    events.map((event) => event.name),
    ["scale", "buffer.read", "buffer.fill"],
  );
  const [first, , last] = await Promise.all(events.map((event) => event.times()));
  const order = [
    first.queued_ns,
    first.submitted_ns,
    first.started_ns,
    first.ended_ns,
    last.ended_ns,
  ];
  assert.ok(
    order.every((time, index) => time >= (order[index - 1] ?? 1)),
    `${order}`,
  );
});

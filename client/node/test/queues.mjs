import assert from "node:assert/strict";
import { test } from "node:test";
import { failure, objectCount, open, ramp, SOURCE, severalMessages } from "./support.mjs";

/** The current queue stands still until the result is called. */
async function park(t, gpu, name) {
  const gate = (await open(t)).create("u8", 1);
  await gate.publish(name);
  const opened = await gpu.open(name);
  gpu.notify("buffer.wait", { id: opened.id });
  return () => gate.fill(opened.count);
}

/** A published buffer of one float, and the same as `gpu` has opened it. */
async function share(t, gpu, name) {
  const theirs = (await open(t)).create("f32", 1);
  await theirs.publish(name);
  return [theirs, await gpu.open(name)];
}

/** Long enough for a wait to reach its spare queue, or for a command that passed it to finish. */
async function settle(gpu) {
  const queue = await gpu.queue();
  for (let round = 0; round < 4; round++) await queue.sync();
  await queue.close();
}

test("work on private buffers passes pending waits", async (t) => {
  const gpu = await open(t);
  const [[first, x], [second, y]] = [await share(t, gpu, "x"), await share(t, gpu, "y")];
  const waits = [x.wait(), y.wait()];
  const program = await gpu.build(SOURCE);
  const own = gpu.from(Float32Array.of(2));
  program.dispatch("scale", 1, await own.view(), 3);
  assert.deepEqual(await (await gpu.op("neg", [own])).read(), Float32Array.of(-6));
  await gpu.from(ramp(severalMessages(gpu))).read();
  own.free();
  second.fill(8);
  await waits[1];
  const frame = x.read();
  x.free();
  first.fill(7);
  assert.deepEqual(await frame, Float32Array.of(7));
  await waits[0];
  await assert.rejects(y.wait({ timeout: 0.01 }), failure("timed_out"));
  y.fill("two");
  await assert.rejects(y.wait(), failure("type_mismatch"));
  await assert.rejects(gpu.sync(), failure("type_mismatch"));
});

test("whatever could tell that it passed a wait comes after it", async (t) => {
  const gpu = await open(t);
  const program = await gpu.build(SOURCE);
  const [[flag, signal], [data, seen]] = [await share(t, gpu, "flag"), await share(t, gpu, "data")];
  const [view, own] = [await seen.view(), gpu.create("f32", 1)];
  const uses = [
    () => program.dispatch("scale", 1, signal, -1),
    () => own.copyFrom(view),
    () => gpu.notify("buffer.copy", { src: seen.id, dst: own.id }),
    () => gpu.op("neg", [seen], { out: own }),
    () => gpu.mark().wait(),
    () => gpu.open("data"),
    () => gpu.sync(),
  ];
  let number = 0;
  for (const isAside of [false, true]) {
    for (const use of uses) {
      await signal.read();
      const waited = signal.wait();
      if (isAside) await settle(gpu);
      let isDone = false;
      const behind = Promise.all([use(), own.read()]).then(() => (isDone = true));
      await settle(gpu);
      assert.ok(!isDone, `${use}`);
      flag.fill(++number);
      await Promise.all([waited, behind]);
    }
  }

  const waited = signal.wait();
  own.copyFrom(seen);
  program.dispatch("scale", 1, own, 2);
  const result = own.read();
  await settle(gpu);
  data.fill(21);
  await data.read();
  flag.fill(0);
  await waited;
  assert.deepEqual(await result, Float32Array.of(42));
});

test("a wait outlasts a full backlog, and times out all the same", async (t) => {
  const gpu = await open(t);
  const [theirs, seen] = await share(t, gpu, "frame");
  const [copy, filler] = [gpu.create("f32", 1), gpu.create("u8", gpu.limits.inline_bytes)];
  const late = assert.rejects(seen.wait({ timeout: 0.02 }), failure("timed_out"));
  await copy.read();
  await Promise.all([late, seen.read()]);

  await assert.rejects(seen.wait({ timeout: 0 }), failure("timed_out")); // leaves a spare queue
  const waited = seen.wait();
  copy.copyFrom(seen);
  for (let sent = 0; sent < 2 * gpu.limits.backlog_bytes; sent += filler.count)
    filler.write(new Uint8Array(filler.count));
  await new Promise((resolve) => setTimeout(resolve, 50));
  theirs.fill(5);
  await waited;
  assert.deepEqual(await copy.read(), Float32Array.of(5));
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

test("a priority comes from the call, or else from the environment", async (t) => {
  const priorityOf = async (options) => {
    const { clients } = await (await open(t, options)).status();
    return clients.find((client) => client.name === options.name).priority;
  };
  try {
    process.env.CLMUX_PRIORITY = "high";
    assert.equal(await priorityOf({ name: "unsaid" }), "high");
    assert.equal(await priorityOf({ name: "said", priority: "low" }), "low");
    process.env.CLMUX_PRIORITY = "soon";
    await assert.rejects(open(t), failure("invalid_argument", /CLMUX_PRIORITY is "soon"/));
  } finally {
    delete process.env.CLMUX_PRIORITY;
  }
  const gpu = await open(t);
  await (await gpu.queue({ priority: "high" })).close();
  await assert.rejects(gpu.queue({ priority: "soon" }), failure("invalid_argument", /"soon"/));
});

test("a killed client is told why", async (t) => {
  const [idle, gpu] = [await open(t), await open(t)];
  const killed = failure("device_error", /clmux kill/);
  await assert.rejects(gpu.call("client.kill", { pid: process.pid }), killed);
  await assert.rejects(idle.sync(), killed);
});

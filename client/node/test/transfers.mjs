import assert from "node:assert/strict";
import { test } from "node:test";
import { failure, objectCount, open, ramp, severalMessages } from "./support.mjs";

test("reads and writes in flight together keep their order, past the back-pressure", async (t) => {
  const gpu = await open(t);
  const data = ramp(1024 * 1024 + 3);
  const buffer = gpu.create("u32", data.length);
  const rounds = [1, 2, 3, 4];
  const reads = rounds.map((round) => {
    data[0] = data[data.length - 1] = round;
    buffer.write(data);
    return buffer.read();
  });
  for (const [index, read] of (await Promise.all(reads)).entries()) {
    data[0] = data[data.length - 1] = rounds[index];
    assert.deepEqual(read, data);
  }
});

test("a chunked transfer that passes the end changes nothing", async (t) => {
  const gpu = await open(t);
  const data = ramp(severalMessages(gpu));
  const buffer = gpu.from(data);
  assert.throws(() => buffer.write(data, { offset: 1 }), failure("out_of_range"));
  assert.throws(() => buffer.write(data, { offset: -1 }), failure("invalid_argument"));
  await assert.rejects(buffer.read({ offset: 1, count: data.length }), failure("out_of_range"));
  await assert.rejects(buffer.read({ offset: data.length + 1 }), failure("out_of_range"));
  assert.deepEqual(await buffer.read({ offset: 3 }), data.subarray(3));
});

test("fill, copy and view take ranges", async (t) => {
  const gpu = await open(t);
  const buffer = gpu.from(ramp(6));
  buffer.copyFrom(buffer, { offset: 1, count: 3, at: 2 });
  const tail = await buffer.view({ offset: 4 });
  tail.fill(9, { offset: 1 });
  assert.deepEqual(await buffer.read(), Uint32Array.of(0, 1, 1, 2, 3, 9));
  assert.deepEqual(await (await tail.view({ dtype: "u16" })).read(), Uint16Array.of(3, 0, 9, 0));
});

test("a large write to a published buffer is one command, through a view too", async (t) => {
  const [producer, consumer] = [await open(t, { name: "producer" }), await open(t)];
  const data = ramp(severalMessages(producer));
  const frame = producer.create("u32", data.length + 2);
  const view = await frame.view({ offset: 1 });
  await frame.publish("one command");
  const seen = await consumer.open("one command");
  const { version } = (await consumer.list()).find(({ name }) => name === "one command");
  const written = seen.wait();
  view.write(data, { offset: 1 });
  assert.equal(await written, version + 1);
  assert.deepEqual(await seen.read({ offset: 2 }), data);
  await assert.rejects(seen.wait({ timeout: 0 }), failure("timed_out"));
  assert.equal(await objectCount(producer, "producer"), 2);
  assert.equal(view.count, frame.count - 1);
});

test("a large read of a published buffer never mixes two frames", async (t) => {
  const [producer, consumer] = [await open(t), await open(t)];
  const frame = producer.create("u32", 8 * severalMessages(producer));
  await frame.publish("frames");
  const seen = await consumer.open("frames");
  let isReading = true;
  const producing = (async () => {
    for (let number = 1; isReading; number++) {
      frame.fill(number);
      await producer.sync();
    }
  })();
  try {
    for (let round = 0; round < 10; round++) {
      await seen.wait();
      const data = await seen.read();
      assert.ok(data[0] > 0 && data.every((value) => value === data[0]));
    }
  } finally {
    isReading = false;
    await producing;
  }
});

test("a large read that is refused leaves the queue running", async (t) => {
  const gpu = await open(t);
  const buffer = gpu.create("u8", gpu.limits.client_memory * 0.75);
  await buffer.publish("no room for a snapshot");
  await assert.rejects(buffer.read(), failure("quota_exceeded"));
  assert.deepEqual(await buffer.read({ count: 1 }), Uint8Array.of(0));
});

test("a persistent name outlives its publisher", async (t) => {
  const [first, second] = [await open(t), await open(t)];
  await first.from(ramp(6), { shape: [2, 3] }).publish("table", { persist: true, readonly: true });
  await first.close();
  const table = await second.open("table");
  await second.unlink("table");
  assert.deepEqual([table.dtype, table.shape, await table.read()], ["u32", [2, 3], ramp(6)]);
  await assert.rejects(second.open("table"), failure("not_found"));
  table.fill(0);
  await assert.rejects(second.sync(), failure("permission_denied"));
});

test("a long write goes out while more answers are due than the daemon will hold", async (t) => {
  const gpu = await open(t);
  const data = ramp(gpu.limits.unsent_bytes / 2);
  const [x, y] = [gpu.from(data), gpu.create("u32", data.length)];
  await gpu.sync();
  const first = x.read();
  y.write(data);
  for (const read of await Promise.all([first, y.read()])) assert.deepEqual(read, data);
});

test("a durable name is saved, and another worker loads it", async (t) => {
  const [gpu, other] = [await open(t), await open(t, { isolated: true })];
  const table = gpu.from(Int32Array.of(1, 2));
  await table.publish("table", { durable: true });
  table.fill(3);
  assert.equal(await table.save(), 1);
  table.fill(4);
  assert.deepEqual(await (await other.open("table")).read(), Int32Array.of(3, 3));
  await gpu.from(Float32Array.of(5)).save("table");
  assert.deepEqual(await (await other.open("table")).read(), Float32Array.of(5));
  await gpu.unlink("table");
  await assert.rejects(table.save(), failure("invalid_argument", /durable/));
});

import assert from "node:assert/strict";
import { test } from "node:test";
import { failure, open } from "./support.mjs";

test("operations take buffers, scalars, params and an output", async (t) => {
  const gpu = await open(t);
  const x = gpu.from(Float32Array.of(1, 2, 3, 4, 5, 6), { shape: [2, 3] });
  const sum = await gpu.op("add", [x, 0.5]);
  assert.deepEqual(sum.shape, [2, 3]);
  assert.equal(await gpu.op("add", [sum, 1], { out: x }), x);
  assert.deepEqual(await x.read(), Float32Array.of(2.5, 3.5, 4.5, 5.5, 6.5, 7.5));
  const window = await gpu.op("window.hann", [], { length: 3 });
  assert.deepEqual(await window.read(), Float32Array.of(0, 1, 0));
  await assert.rejects(gpu.op("add", [x, gpu.create("i32", [2, 3])]), failure("type_mismatch"));
  await gpu.sync();
});

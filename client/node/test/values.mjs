import assert from "node:assert/strict";
import { test } from "node:test";
import { runInNewContext } from "node:vm";
import { failure, open, SOURCE } from "./support.mjs";

test("every typed array comes back as it went", async (t) => {
  const gpu = await open(t);
  const samples = {
    u8: Uint8Array.of(0, 255),
    i8: Int8Array.of(-128, 127),
    u16: Uint16Array.of(0, 65535),
    i16: Int16Array.of(-32768, 32767),
    u32: Uint32Array.of(0, 2 ** 32 - 1),
    i32: Int32Array.of(-(2 ** 31), 2 ** 31 - 1),
    u64: BigUint64Array.of(2n ** 53n + 1n, 2n ** 64n - 1n),
    i64: BigInt64Array.of(-(2n ** 63n), 2n ** 63n - 1n),
    f32: Float32Array.of(-0, 0.1, Number.NaN),
    f64: Float64Array.of(-0, 0.1, Number.NEGATIVE_INFINITY),
  };
  for (const [dtype, array] of Object.entries(samples)) {
    const buffer = gpu.from(array);
    assert.equal(buffer.dtype, dtype);
    assert.deepEqual(await buffer.read(), array);
    assert.deepEqual(await gpu.from([...array], { dtype }).read(), array);
    assert.deepEqual(await gpu.create(dtype, 1, array[0]).read(), array.slice(0, 1));
    const listed = await gpu.call("buffer.read", { id: buffer.id, as: "list" });
    assert.deepEqual(listed.data, [...array]);
  }
});

test("views, foreign arrays and raw bytes give their own elements", async (t) => {
  const gpu = await open(t);
  const expected = Int16Array.of(2, 3);
  const unaligned = new DataView(Uint8Array.of(9, 2, 0, 3, 0, 9).buffer, 1, 4);
  const foreign = runInNewContext("Int16Array.of(2, 3)");
  for (const data of [Int16Array.of(1, 2, 3, 4).subarray(1, 3), foreign, unaligned])
    assert.deepEqual(await gpu.from(data, { dtype: "i16" }).read(), expected);
  assert.deepEqual(await gpu.from(Buffer.from("ab")).read(), Uint8Array.of(97, 98));
});

test("complex, empty and 0-d buffers", async (t) => {
  const gpu = await open(t);
  const z = gpu.from(Float32Array.of(1, 2, 3, 4), { dtype: "c64" });
  z.fill([5, 6], { offset: 1 });
  assert.deepEqual([z.shape, await z.read()], [[2], Float32Array.of(1, 2, 5, 6)]);
  assert.deepEqual(await gpu.from(new Int8Array(), { shape: [3, 0] }).read(), new Int8Array());
  assert.deepEqual(await gpu.create("i32", [], 7).read(), Int32Array.of(7));
});

test("f16 agrees with the daemon on every value and every tie", async (t) => {
  const gpu = await open(t);
  const bits = new Uint16Array(0x10000).map((_, index) => index);
  const all = gpu.from(new DataView(bits.buffer), { dtype: "f16" });
  const values = [...(await all.read())];
  for (let offset = 0; offset < bits.length; offset += 4096) {
    const listed = await gpu.call("buffer.read", { id: all.id, as: "list", offset, count: 4096 });
    assert.deepEqual(values.slice(offset, offset + 4096), listed.data);
  }

  const ties = values.slice(0, 0x7bff).map((value, index) => (value + values[index + 1]) / 2);
  const edges = [65519.99, 65520, 1e300, 1e-300, -0, Number.POSITIVE_INFINITY];
  for (const factor of [1, -1 - 2 ** -40, 1 - 2 ** -40]) {
    const numbers = [...ties, ...edges].map((value) => value * factor);
    const theirs = gpu.create("f16", numbers.length);
    for (let offset = 0; offset < numbers.length; offset += 4096)
      gpu.notify("buffer.write", {
        id: theirs.id,
        offset,
        data: numbers.slice(offset, offset + 4096),
      });
    const ours = gpu.from(Float64Array.from(numbers), { dtype: "f16" });
    assert.deepEqual(await ours.readBytes(), await theirs.readBytes());
  }
});

test("data that would change on its way is refused", async (t) => {
  const gpu = await open(t);
  for (const [data, options, code, message] of [
    [[1, 256], { dtype: "u8" }, "out_of_range", /data\[1\] is 256/],
    [[-1n], { dtype: "u64" }, "out_of_range", /-1/],
    [[1.5], { dtype: "i32" }, "type_mismatch", /1\.5/],
    [[2 ** 60], { dtype: "i64" }, "type_mismatch", /BigInt/],
    [[[1, 2]], { dtype: "f32" }, "type_mismatch", /flat/],
    [["1"], { dtype: "f32" }, "type_mismatch", /String/],
    [Float64Array.of(1), { dtype: "f32" }, "type_mismatch", /Float32Array.*Float64Array/],
    [Uint16Array.of(1), { dtype: "f16" }, "type_mismatch", /DataView/],
    [[1, 2, 3], { dtype: "c64" }, "invalid_argument", /whole number/],
    [[1], {}, "invalid_argument", /needs a dtype/],
    [[1], { dtype: "float" }, "invalid_argument", /one of/],
    [Int8Array.of(1), { shape: [2, 3] }, "invalid_argument", /6 elements/],
    [Int8Array.of(1), { shape: [-1, -1] }, "invalid_argument", /-1/],
  ])
    assert.throws(() => gpu.from(data, options), failure(code, message));
  assert.throws(() => gpu.create("u64", 1, 2n ** 64n), failure("out_of_range"));
  await gpu.sync();
});

test("an option that would be ignored is refused", async (t) => {
  const gpu = await open(t);
  const x = gpu.create("f32", 3);
  for (const mistake of [
    () => x.write([7], 2),
    () => x.write([7], { at: 2 }),
    () => x.fill(7, 1, 2),
    () => x.copyFrom(x, 1),
    () => x.read({ length: 1 }),
    () => x.view([3, 1]),
    () => x.publish("name", true),
    () => x.wait(3),
    () => gpu.from(new Int32Array(4), [2, 2]),
    () => gpu.op("sum", [x], 0),
    () => open(t, { path: "socket" }),
  ])
    await assert.rejects(async () => mistake(), failure("invalid_argument", /options/));
  await assert.rejects(gpu.op("neg", [Promise.resolve(x)]), failure("type_mismatch", /await/));
  assert.deepEqual(await x.read(), new Float32Array(3));
});

test("every kind of kernel argument", async (t) => {
  const gpu = await open(t);
  const program = await gpu.build(`\uFEFF${SOURCE}`);
  const [wide, out] = [gpu.create("u64", 2), gpu.create("f32", 5)];
  const pair = new DataView(new ArrayBuffer(8));
  pair.setInt32(0, 7, true);
  pair.setFloat32(4, 0.5, true);
  const grid = { global: [1, 1], local: [1, 1], offset: [0, 9] };
  const args = [wide, out, 2n ** 64n - 1n, -(2 ** 40), [-0, 2], { bytes: pair }, { local: 4 }];
  program.dispatch("echo", grid, ...args);
  assert.deepEqual(await wide.read(), BigUint64Array.of(2n ** 64n - 1n, -(2n ** 40n)));
  assert.deepEqual(await out.read(), Float32Array.of(-0, 2, 7, 0.5, 9));
  assert.ok((await program.time("echo", grid, ...args)) > 0);
  assert.equal(program.signatures.scale[1].dtype, "f32");
  assert.throws(() => program.dispatch("scale", 1, Float32Array.of(1), 2), /from\(\)/);
});

test("a pointer to 3-vectors refuses rows of three at the call", async (t) => {
  const gpu = await open(t);
  const program = await gpu.build(SOURCE);
  assert.throws(
    () => program.dispatch("shift", 5, gpu.create("f32", [5, 3])),
    failure("type_mismatch", /float3.*room of 4.*\[5, 3\]/),
  );
  const padded = gpu.create("f32", [2, 4]);
  program.dispatch("shift", 2, null);
  program.dispatch("shift", 2, padded);
  assert.deepEqual(await padded.read({ offset: 4, count: 3 }), Float32Array.of(1, 2, 3));
});

import assert from "node:assert/strict";
import { test } from "node:test";
import { failure, objectCount, open, SOURCE, severalMessages } from "./support.mjs";

const matrix = (gpu) => gpu.from(Float32Array.of(0, 1, 2, 3, 4, 5), { shape: [2, 3] });
const values = async (buffer) => [...(await buffer.read())];

test("operations chain, and only the read is a request", async (t) => {
  const gpu = await open(t);
  const m = matrix(gpu);
  const requests = async () => (await gpu.status()).counters.latency.counts.reduce((a, b) => a + b);
  const before = await requests();
  const total = m.multiply(2).add(m.slice(1)).sum({ axis: 0 });
  assert.deepEqual([total.dtype, total.shape], ["f32", [3]]);
  assert.deepEqual(await values(total), [12, 18, 24]);
  assert.equal((await requests()) - before, 2); // the other is the first status
  assert.equal(m.add(m, { out: m }), m);
  assert.equal(await m.slice(-1, -1).item(), 10);
});

test("the variance of complex numbers is real, whatever dtype it is computed in", async (t) => {
  const gpu = await open(t);
  const variance = gpu.from([1, 2, 3, 4], { dtype: "c64" }).var({ dtype: "c64" });
  assert.deepEqual([variance.dtype, await variance.item()], ["f32", 2]);
});

test("booleans, several results, updates and shapes that depend on the data", async (t) => {
  const gpu = await open(t);
  const m = matrix(gpu);
  const mask = m.gt(2);
  assert.deepEqual([mask.dtype, await mask.slice(1, 0).item()], ["bool", true]);
  assert.deepEqual(await values(await m.gatherMask(mask)), [3, 4, 5]);
  assert.deepEqual(await values(gpu.from([true, false])), [1, 0]);
  assert.throws(() => gpu.from([true, 2]), failure("type_mismatch"));

  const [best, places] = m.reshape(-1).topk({ k: 2 });
  assert.deepEqual(
    [await values(best), await values(places)],
    [
      [5, 4],
      [5n, 4n],
    ],
  );
  assert.equal(m.reshape(6).scatter(-0, [places]).dtype, "f32");
  assert.deepEqual(await values(m), [0, 1, 2, 3, -0, -0]);
  assert.deepEqual(await values(gpu.map("a * b + 1", { a: m.slice(0), b: 2 })), [1, 3, 5]);
  assert.deepEqual(await values(gpu.window.hann({ length: 3 })), [0, 1, 0]);
});

test("a mistake that the package can see throws, and halts nothing", async (t) => {
  const [gpu, other] = [await open(t, { name: "mistaken" }), await open(t)];
  const m = matrix(gpu);
  for (const [mistake, code, message] of [
    [() => m.add(gpu.create("f32", 2)), "invalid_argument", /broadcast/],
    [() => m.add("1"), "type_mismatch", /b must be/],
    [() => m.add(Promise.resolve(m)), "type_mismatch", /await/],
    [() => m.add(m, m), "invalid_argument", /too many/],
    [() => m.add(matrix(other)), "invalid_argument", /another connection/],
    [() => m.bitwiseAnd(1), "type_mismatch", /not f32/],
    [() => m.sum({ axis: 2 }), "invalid_argument", /axis 2/],
    [() => m.sum({ axes: 0 }), "invalid_argument", /"axes"/],
    [() => m.topk(), "invalid_argument", /option k/],
    [() => m.slice(2), "out_of_range", /index 2/],
    [() => m.slice(0, 0, 0), "invalid_argument", /too many/],
    [() => m.slice([0, 1, 0]), "invalid_argument", /step/],
    [() => m.reshape([4, -1]), "invalid_argument", /6 elements/],
    [() => m.transpose({ axes: [0, 0] }), "invalid_argument", /once/],
    [() => m.broadcastTo([3, 3]), "invalid_argument", /broadcast/],
    [() => m.slice(0).id, "invalid_argument", /no id/],
  ])
    assert.throws(() => gpu.scope(mistake), failure(code, message));
  await gpu.sync();
  assert.equal(await objectCount(gpu, "mistaken"), 1);

  // This one only the daemon sees. Its result never exists, and freeing that does no harm.
  gpu.scope(() => void m.frame({ length: 4, hop: 1 }).neg());
  await assert.rejects(gpu.sync(), failure("invalid_argument", /frame/));
  await gpu.sync();
});

test("slices select what Python's do", async (t) => {
  const gpu = await open(t);
  const x = gpu.from(Float32Array.of(0, 1, 2, 3, 4));
  for (const [index, expected] of [
    [[], "01234"],
    [[1, -1], "123"],
    [[-9, 9, 2], "024"],
    [[3, 1], ""],
    [[5], ""],
    [[null, null, -1], "43210"],
    [[3, 0, -2], "31"],
    [[9, -9, -3], "41"],
    [[-9, null, -1], ""],
  ])
    assert.equal((await values(x.slice(index))).join(""), expected, `${index}`);
  const m = matrix(gpu);
  assert.deepEqual(await values(m.transpose().reshape(6)), [0, 3, 1, 4, 2, 5]);
  assert.deepEqual(await values(m.flip({ axis: 1 }).slice([], [0, 2])), [2, 1, 5, 4]);
  assert.deepEqual(
    await values(m.slice([], [1, 2]).broadcastTo([2, 2, 2])),
    [1, 1, 4, 4, 1, 1, 4, 4],
  );
  assert.deepEqual(await m.flip().read({ offset: 1, count: 2 }), Float32Array.of(4, 3));
});

test("writes, kernels and names go through a view", async (t) => {
  const gpu = await open(t);
  const m = matrix(gpu);
  const [column, row] = [m.slice([], 1), m.slice(1)];
  column.write([7, 8]);
  column.fill(9, { offset: 1 });
  row.write([6], { offset: 2 });
  assert.deepEqual(await values(m), [0, 7, 2, 3, 9, 6]);
  m.slice([], 0).copyFrom(column.flip());
  m.slice(0, [1]).assign(row.slice([1]));
  (await gpu.build(SOURCE)).dispatch("scale", 2, column, 2);
  assert.deepEqual(await values(m), [9, 18, 6, 7, 18, 6]);

  await row.publish("row");
  assert.deepEqual(await values(await gpu.open("row")), [7, 18, 6]);
  await assert.rejects(column.publish("column"), failure("invalid_argument", /copy/));
  m.free();
  assert.deepEqual(await values(await row.view({ offset: 1 })), [18, 6]);

  const long = Float32Array.from({ length: severalMessages(gpu) }, (_, at) => at);
  assert.deepEqual(await gpu.from(long).flip().read(), long.reverse());
});

test("a scope frees what it does not return or keep", async (t) => {
  const gpu = await open(t, { name: "scoped" });
  const x = gpu.create("f32", 2 ** 18, 1);
  // Together these would take 200 MiB, and this connection may have 16.
  for (let step = 0; step < 200; step++) gpu.scope(() => void x.add(step));
  assert.equal(await objectCount(gpu, "scoped"), 1);

  let [dropped, kept] = [];
  const { inner } = await gpu.scope(async () => {
    [dropped, kept] = gpu.scope(() => [x.add(1), x.add(2).keep(), x.add(3)]);
    await gpu.op("add", [dropped, 1]);
    return { inner: [x.add(4).slice(0)] };
  });
  assert.throws(() => dropped.id, failure("not_found"));
  assert.deepEqual([await inner[0].item(), await kept.slice(0).item()], [5, 3]);
  assert.equal(await objectCount(gpu, "scoped"), 3);
  await assert.rejects(
    gpu.scope(() => Promise.reject(x.add(1) && new Error("no"))),
    /no/,
  );
  inner[0][Symbol.dispose ?? "free"]();
  assert.equal(await objectCount(gpu, "scoped"), 2);
});

test("scopes that overlap in time keep their buffers apart", async (t) => {
  const gpu = await open(t);
  const job = (rounds) =>
    gpu.scope(async () => {
      const own = gpu.create("f32", 1, rounds);
      for (let round = 0; round < rounds; round++) await gpu.sync();
      return own.item();
    });
  assert.deepEqual(await Promise.all([job(3), job(1), job(2)]), [3, 1, 2]);
});

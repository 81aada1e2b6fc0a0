// The package's idea of each result's dtype and shape, against the daemon's. An `out` that fits no
// result makes the daemon say what the result would be, and so nothing has to be compiled.
import assert from "node:assert/strict";
import { test } from "node:test";
import { OPERATIONS, PROMOTION } from "../dist/catalogue.js";
import { predict } from "../dist/operations.js";
import { shapeRuleOf } from "../dist/shapes.js";
import { open } from "./support.mjs";

const X = [2, 3, 4];
const REDUCED = [[[X]], [[X], { axis: -1 }], [[X], { axis: 0, keepdims: true }]];
const SEVERAL = [
  ...REDUCED,
  [[X], { axis: [0, 2] }],
  [[X], { axis: [] }],
  [[X], { keepdims: true }],
];
const SCANNED = [
  [[X]],
  [[X], { axis: 1, include_initial: true }],
  [[X], { include_initial: true }],
];
const ALONG = [[[X]], [[X], { axis: 1 }], [[X], { axis: 0, n: 7 }]];
const ACROSS = [
  [[X]],
  [[X], { s: [5, 7] }],
  [[X], { axes: [2, 1] }],
  [[X], { axes: [0, 1], s: [6, -1] }],
];
const RANDOM = [
  [[], { shape: X, seed: 1 }],
  [[], { shape: 5, seed: 1 }],
];
const einsum = (subscripts, ...shapes) => [shapes, { subscripts }];

/** Names, and for them the inputs' shapes and the parameters of some calls. */
const CASES = [
  ["sum prod mean nansum nanprod nanmean var std nanvar nanstd vector_norm count_nonzero", SEVERAL],
  ["min max nanmin nanmax argmin argmax nanargmin nanargmax any all", SEVERAL],
  ["sum var cumsum", [[[X], { dtype: "f32" }]]],
  ["median", REDUCED],
  [
    "quantile",
    [
      [[X], { q: 0.5, axis: 1 }],
      [[X], { q: [0.5], keepdims: true }],
    ],
  ],
  ["dot", [[[X, X]], [[X, X], { axis: 1, keepdims: true }]]],
  ["cumsum cumprod nancumsum nancumprod", SCANNED],
  ["histogram", [[[X]], [[X], { bins: 3 }], [[X], { bins: [0, 1, 4] }]]],
  ["fft ifft rfft irfft hfft ihfft", ALONG],
  ["fftn ifftn rfftn irfftn", ACROSS],
  ["conv2d", [[[X, [3, 3]]]]],
  ["gaussian_blur", [[[X], { sigma: 1 }]]],
  [
    "arange",
    [
      [[], { stop: 2.5 }],
      [[], { start: 1, stop: 0.05, step: -0.1 }],
      [[], { stop: -1 }],
    ],
  ],
  [
    "arange",
    [
      [[], { start: 9, stop: 0, step: -3, dtype: "i8" }],
      [[], { start: 2n ** 60n, stop: 2n ** 60n + 7n, step: 3, dtype: "i64" }],
    ],
  ],
  ["linspace", [[[], { start: 0, stop: 1, num: 5, dtype: "f16" }]]],
  ["window.hann window.hamming window.blackman", [[[], { length: 5 }]]],
  ["random.uniform random.normal random.bits", RANDOM],
  ["random.integers", [[[], { shape: X, seed: 1, high: 5 }]]],
  [
    "random.permutation",
    [
      [[], { n: 9, seed: 1 }],
      [[], { n: 9, count: 0, seed: 1 }],
    ],
  ],
  [
    "eye",
    [
      [[], { rows: 2 }],
      [[], { rows: 2, columns: 5 }],
    ],
  ],
  ["transpose", [[[X]], [[X], { axes: [1, -1, 0] }]]],
  ["frame", [[[[2, 11]], { length: 4, hop: 3 }]]],
  ["concatenate", [[[X, X, X]], [[X, [2, 3, 1]], { axis: -1 }]]],
  ["stack", [[[X, X]], [[X, X, X], { axis: -1 }]]],
  ["pad", [[[[2, 3], null], { widths: [1, 2, 0, 4] }]]],
  ["roll", [[[X], { shifts: [1, 0, -1] }]]],
  [
    "repeat",
    [
      [[X], { repeats: 2 }],
      [[X], { repeats: 3, axis: 1 }],
    ],
  ],
  [
    "tile",
    [
      [[X], { reps: 2 }],
      [[[3]], { reps: [2, 1, 2] }],
    ],
  ],
  ["tril triu", [[[X]]]],
  [
    "diag",
    [-4, -1, 0, 2].flatMap((k) => [
      [[[3]], { k }],
      [[[3, 4]], { k }],
    ]),
  ],
  [
    "take",
    [
      [[X, [5, 6]], { mode: "wrap" }],
      [[X, [5, 6]], { axis: 1, mode: "wrap" }],
    ],
  ],
  [
    "gather",
    [
      [[X, [5]], { mode: "wrap" }],
      [[X, [5, 1], [6]], { axis: 1, mode: "wrap" }],
    ],
  ],
  [
    "take_along_axis",
    [
      [[X, [1, 3, 7]], { mode: "wrap" }],
      [[X, [5, 1, 4]], { axis: 0, mode: "wrap" }],
    ],
  ],
  ["sort argsort", [[[X]]]],
  ["argpartition", [[[X], { kth: 1 }]]],
  [
    "topk argtopk",
    [
      [[X], { k: 2 }],
      [[X], { k: 1, axis: 0 }],
    ],
  ],
  ["searchsorted", [[[[5], X]]]],
  ["isin", [[[X, [5]]]]],
  ["matmul", [[[X, [4, 5]]], [[X, [4]]], [[[3], X]], [[[3], [3]]], [[[5, 1, 6, 3], X]]]],
  [
    "tensordot",
    [
      [[X, [3, 4, 5]]],
      [[X, [5]], { axes: 0 }],
      [
        [X, [4, 5, 2]],
        {
          axes: [
            [0, -1],
            [2, 0],
          ],
        },
      ],
    ],
  ],
  [
    "einsum",
    [
      einsum("ij,jk", [2, 3], [3, 4]),
      einsum("bA", [2, 3]),
      einsum("ii", [3, 3]),
      einsum("ii->i", [3, 3]),
      einsum("...j, jk -> k...", X, [4, 5]),
      einsum("i...,...", X, [1, 4]),
      einsum("i,i->i", [1], [5]),
    ],
  ],
  [
    "solve",
    [
      [[[2, 3, 3], [3]]],
      [
        [
          [2, 3, 3],
          [5, 1, 3, 4],
        ],
      ],
    ],
  ],
  ["cholesky", [[[[2, 3, 3]]]]],
];

async function compare(gpu, operation, inputs, params) {
  const out = gpu.create("bool", 97);
  const said = await gpu
    .op(operation.name, inputs, { ...params, out, promote: true })
    .catch((error) => error);
  out.free();
  if (said.code === "unsupported") return;
  const context = `${operation.name} ${inputs.map((each) => each.dtype ?? each)}: ${said.message}`;
  const [, dtype, shape] = /the result is (\w+) of shape (\[.*\])/.exec(said.message) ?? [];
  const predicted = () => predict({ operation, inputs, params })[0];
  if (dtype) assert.deepEqual(predicted(), { dtype, shape: JSON.parse(shape) }, context);
  else assert.throws(predicted, { code: "type_mismatch" }, context);
}

test("only a shape that depends on the data costs a wait", async (t) => {
  const gpu = await open(t);
  for (const { name, waits, updates } of (await gpu.call("op.list", { promote: true })).ops) {
    const operation = OPERATIONS.find((each) => each.name === name);
    if (!waits && !updates && name !== "map")
      assert.ok(shapeRuleOf(operation), `${name} has no shape rule`);
  }
});

test("every shape rule agrees with the daemon", async (t) => {
  const gpu = await open(t);
  for (const operation of OPERATIONS.filter((each) => !each.elementwise && shapeRuleOf(each))) {
    const calls = CASES.flatMap(([names, own]) =>
      names.split(" ").includes(operation.name) ? own : [],
    );
    assert.ok(calls.length > 0, `${operation.name} has no case`);
    for (const [shapes, params = {}] of calls) {
      const dtypeAt = (at) =>
        operation.inputs[Math.min(at, operation.inputs.length - 1)].ownDtype ? "i64" : "f32";
      await gpu.scope(() => {
        const inputs = shapes.map((shape, at) => (shape ? gpu.create(dtypeAt(at), shape) : 0));
        return compare(gpu, operation, inputs, params);
      });
    }
  }
});

test("elementwise results have the daemon's dtypes", async (t) => {
  const gpu = await open(t);
  const buffers = Object.keys(PROMOTION).map((dtype, at) =>
    gpu.create(dtype, at % 2 ? [2, 1] : [3]),
  );
  const choices = [...buffers, true, 3, 3n, 0.5, -0, [1, 2]];
  const pairs = buffers.flatMap((a) => choices.map((b) => [a, b]));
  const add = OPERATIONS.find(({ name }) => name === "add");
  await Promise.all(pairs.map((inputs) => compare(gpu, add, inputs, {})));
  let seed = 1;
  const pick = (items) => {
    seed = (seed * 48271) % 2147483647;
    return items[seed % items.length];
  };
  for (const operation of OPERATIONS.filter((each) => each.elementwise)) {
    const params = operation.required?.includes("dtype") ? { dtype: "i16" } : {};
    const inputs = () => operation.inputs.map((_, at) => pick(at ? choices : buffers));
    await Promise.all(Array.from({ length: 8 }, () => compare(gpu, operation, inputs(), params)));
  }
});

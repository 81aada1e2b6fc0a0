// The shape of each operation's result, worked out here so that a call need not wait for the daemon.
//
// A rule has to be right only for a call that the daemon accepts. It refuses any other, and then
// the result is never made. test/catalogue.mjs compares every rule with the daemon's.
import { ClmuxError } from "./error.js";
import { contiguous, permute, product, resolveAxis } from "./strided.js";

type Extents = readonly number[];
type Params = Readonly<Record<string, unknown>>;

/** A scalar has the shape []. `params` includes the defaults. */
export type ShapeRule = (shapes: readonly Extents[], params: Params) => Extents;

const isGiven = (value: unknown) => value !== undefined && value !== null;
const numbers = (value: unknown): number[] => [value].flat().map(Number);
const axesOf = (value: unknown, { length }: Extents) =>
  [value].flat().map((axis) => resolveAxis(axis, length));

function replaceAxis(shape: Extents, axis: unknown, extents: (old: number) => Extents): Extents {
  const chosen = resolveAxis(axis, shape.length);
  return shape.flatMap((extent, at) => (at === chosen ? extents(extent) : extent));
}

/** Without an axis, these operations work on all the elements in a row. */
function alongOrFlat(shape: Extents, axis: unknown, extents: (old: number) => Extents): Extents {
  return isGiven(axis) ? replaceAxis(shape, axis, extents) : extents(product(shape));
}

export function broadcast(shapes: readonly Extents[]): Extents {
  const rank = Math.max(0, ...shapes.map((shape) => shape.length));
  return Array.from({ length: rank }, (_, axis) => {
    const extents = new Set(shapes.map((shape) => shape[shape.length - rank + axis] ?? 1));
    extents.delete(1);
    if (extents.size <= 1) return [...extents][0] ?? 1;
    const listed = shapes.map((shape) => `[${shape}]`).join(" and ");
    throw new ClmuxError("invalid_argument", `the shapes ${listed} do not broadcast together`);
  });
}

const first: ShapeRule = ([x = []]) => x;
const fromParam =
  (name: string): ShapeRule =>
  (_, params) =>
    numbers(params[name]);

const reduced: ShapeRule = ([x = []], { axis, keepdims }) => {
  const axes = isGiven(axis) ? axesOf(axis, x) : [...x.keys()];
  return x.flatMap((extent, at) => (axes.includes(at) ? (keepdims ? [1] : []) : extent));
};

const scanned: ShapeRule = ([x = []], { axis, include_initial }) =>
  alongOrFlat(x, axis, (extent) => [extent + (include_initial ? 1 : 0)]);

const selected: ShapeRule = ([x = []], { axis, k }) => replaceAxis(x, axis, () => numbers(k));

const arange: ShapeRule = (_, params) => {
  if (/^[ui]/.test(`${params.dtype}`)) {
    const whole = (value: unknown) =>
      typeof value === "bigint" ? value : BigInt(Math.trunc(Number(value)) || 0);
    const [span, step] = [whole(params.stop) - whole(params.start), whole(params.step)];
    return [span * step > 0n ? Number((span - (step > 0n ? 1n : -1n)) / step) + 1 : 0];
  }
  const [start = 0, stop = 0, step = 1] = numbers([params.start, params.stop, params.step]);
  const isEmpty = step > 0 ? start >= stop : start <= stop;
  return [isEmpty ? 0 : Math.max(Math.ceil((stop - start) / step), 1)];
};

/** `half` tells which side holds half of a real signal's spectrum along the last of the axes. */
const transform =
  (half?: "input" | "result"): ShapeRule =>
  ([x = []], params) => {
    const [chosen, wanted] = [params.axis ?? params.axes, params.n ?? params.s];
    const lengths = isGiven(wanted) ? numbers(wanted) : undefined;
    const axes = axesOf(chosen ?? [...x.keys()].slice(-(lengths ?? x).length), x);
    const shape = [...x];
    for (const [at, axis] of axes.entries()) {
      const [extent, isLast] = [x[axis] ?? 0, at === axes.length - 1];
      const given = lengths?.[at] ?? (isLast && half === "input" ? 2 * (extent - 1) : extent);
      const length = given === -1 ? extent : given;
      shape[axis] = isLast && half === "result" ? Math.floor(length / 2) + 1 : length;
    }
    return shape;
  };

const tile: ShapeRule = ([x = []], params) => {
  const reps = numbers(params.reps);
  const rank = Math.max(x.length, reps.length);
  return Array.from(
    { length: rank },
    (_, at) => (x.at(at - rank) ?? 1) * (reps.at(at - rank) ?? 1),
  );
};

const diag: ShapeRule = ([x = []], params) => {
  const [rows = 0, columns] = x;
  const k = Number(params.k);
  if (columns === undefined) return [rows + Math.abs(k), rows + Math.abs(k)];
  return [Math.max(Math.min(rows + Math.min(k, 0), columns - Math.max(k, 0)), 0)];
};

const gather: ShapeRule = ([x = [], ...indices], params) => {
  const axis = resolveAxis(params.axis, x.length);
  return [...x.slice(0, axis), ...broadcast(indices), ...x.slice(axis + indices.length)];
};

const matmul: ShapeRule = ([a = [], b = []]) => [
  ...broadcast([a.slice(0, -2), b.slice(0, -2)]),
  ...a.slice(-2, -1),
  ...(b.length > 1 ? b.slice(-1) : []),
];

const tensordot: ShapeRule = ([a = [], b = []], { axes }) => {
  if (!Array.isArray(axes))
    return [...a.slice(0, a.length - Number(axes)), ...b.slice(Number(axes))];
  return [a, b].flatMap((shape, side) => reduced([shape], { axis: axes[side] }));
};

const einsum: ShapeRule = (shapes, { subscripts }) => {
  const [inputs = "", output] = `${subscripts}`.replaceAll(" ", "").split("->");
  const extents = new Map<string, Extents[]>();
  const note = (label: string, shape: Extents) =>
    extents.set(label, [...(extents.get(label) ?? []), shape]);
  const labelsOf = (term: string) => [...term.replace("...", ".")];
  for (const [at, labels] of inputs.split(",").map(labelsOf).entries()) {
    const rest = [...(shapes[at] ?? [])];
    const unnamed = rest.length - labels.length + 1;
    for (const label of labels) note(label, rest.splice(0, label === "." ? unnamed : 1));
  }
  // Without an output, the unnamed axes come first, and then the labels that occur once, sorted.
  const kept = [...extents].filter(([label, seen]) => label === "." || seen.length === 1);
  const labels = output === undefined ? kept.map(([label]) => label).sort() : labelsOf(output);
  return labels.flatMap((label) => broadcast(extents.get(label) ?? []));
};

const solve: ShapeRule = ([a = [], b = []]) =>
  b.length === 1
    ? a.slice(0, -1)
    : [...broadcast([a.slice(0, -2), b.slice(0, -2)]), ...b.slice(-2)];

const RULES: Readonly<Record<string, ShapeRule>> = {
  arange,
  linspace: fromParam("num"),
  "window.hann": fromParam("length"),
  "window.hamming": fromParam("length"),
  "window.blackman": fromParam("length"),
  "random.uniform": fromParam("shape"),
  "random.normal": fromParam("shape"),
  "random.integers": fromParam("shape"),
  "random.bits": fromParam("shape"),
  "random.permutation": (_, { n, count }) => numbers(count ?? n),
  eye: (_, { rows, columns }) => numbers([rows, columns ?? rows]),

  cumsum: scanned,
  cumprod: scanned,
  nancumsum: scanned,
  nancumprod: scanned,
  quantile: (shapes, params) => [
    ...(Array.isArray(params.q) ? [params.q.length] : []),
    ...reduced(shapes, params),
  ],
  histogram: (_, { bins }) => (Array.isArray(bins) ? [bins.length - 1] : numbers(bins)),

  fft: transform(),
  ifft: transform(),
  fftn: transform(),
  ifftn: transform(),
  rfft: transform("result"),
  ihfft: transform("result"),
  rfftn: transform("result"),
  irfft: transform("input"),
  hfft: transform("input"),
  irfftn: transform("input"),
  conv2d: first,
  gaussian_blur: first,

  transpose: ([x = []], { axes }) =>
    permute(contiguous(x), isGiven(axes) ? numbers(axes) : undefined).shape,
  frame: ([x = []], { length, hop }) =>
    replaceAxis(x, -1, (n) => [1 + Math.floor((n - Number(length)) / Number(hop)), Number(length)]),
  concatenate: (shapes, { axis }) =>
    replaceAxis(shapes[0] ?? [], axis, () => [
      shapes.reduce((sum, shape) => sum + (shape.at(Number(axis)) ?? 0), 0),
    ]),
  stack: ([x = [], ...others], params) => {
    const axis = resolveAxis(params.axis, x.length + 1);
    return [...x.slice(0, axis), others.length + 1, ...x.slice(axis)];
  },
  pad: ([x = []], params) => {
    const widths = numbers(params.widths);
    return x.map((extent, at) => extent + (widths[2 * at] ?? 0) + (widths[2 * at + 1] ?? 0));
  },
  roll: first,
  repeat: ([x = []], { axis, repeats }) => alongOrFlat(x, axis, (n) => [n * Number(repeats)]),
  tile,
  tril: first,
  triu: first,
  diag,

  take: ([table = [], indices = []], { axis }) => alongOrFlat(table, axis, () => indices),
  gather,
  take_along_axis: ([x = [], indices = []], { axis }) =>
    broadcast([replaceAxis(x, axis, () => [1]), indices]),
  sort: first,
  argsort: first,
  argpartition: first,
  topk: selected,
  argtopk: selected,
  searchsorted: ([, values = []]) => values,
  isin: first,

  matmul,
  tensordot,
  einsum,
  solve,
  cholesky: first,
};

/** Undefined if only the daemon can tell, as when the shape depends on the data. */
export function shapeRuleOf(operation: {
  name: string;
  params?: readonly string[];
  elementwise?: boolean;
}): ShapeRule | undefined {
  if (operation.elementwise) return broadcast;
  if (Object.hasOwn(RULES, operation.name)) return RULES[operation.name];
  return operation.params?.includes("keepdims") ? reduced : undefined;
}

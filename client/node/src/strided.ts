// The arithmetic of strided views. None of it sends anything, and the daemon checks each view again.
import { ClmuxError } from "./error.js";

/** Which elements of a buffer a view has. Offset and strides are in elements. */
export interface Strided {
  readonly offset: number;
  readonly shape: readonly number[];
  readonly strides: readonly number[];
}

type Bound = number | null | undefined;

/** One position along an axis, which drops that axis, or Python's `start:stop:step`. */
export type Index = number | readonly [start?: Bound, stop?: Bound, step?: Bound];

const invalid = (message: string) => new ClmuxError("invalid_argument", message);

export const product = (numbers: readonly number[]) => numbers.reduce((a, b) => a * b, 1);

/** All the elements of a buffer of this shape, from `offset` on. */
export function contiguous(shape: readonly number[], offset = 0): Strided {
  return { offset, shape, strides: shape.map((_, axis) => product(shape.slice(axis + 1))) };
}

export function isContiguous({ shape, strides }: Strided): boolean {
  const wanted = contiguous(shape).strides;
  return (
    shape.includes(0) || shape.every((extent, at) => extent === 1 || strides[at] === wanted[at])
  );
}

function checkWhole(name: string, value: unknown): number {
  if (Number.isSafeInteger(value)) return (value as number) + 0; // -0 becomes 0
  throw invalid(`${name} must be a whole number, not ${String(value)}`);
}

/** Counts a negative axis from the end. */
export function resolveAxis(axis: unknown, rank: number): number {
  const given = checkWhole("an axis", typeof axis === "bigint" ? Number(axis) : axis);
  if (given >= -rank && given < rank) return (given + rank) % rank;
  throw invalid(`there is no axis ${given} among ${rank}`);
}

function resolveRange(index: Exclude<Index, number>, extent: number) {
  const step = checkWhole("a step", index[2] ?? 1);
  if (step === 0) throw invalid("a step cannot be 0");
  const [lowest, highest] = step > 0 ? [0, extent] : [-1, extent - 1];
  const clamp = (bound: Bound, fallback: number) => {
    if (bound === null || bound === undefined) return fallback;
    const position = checkWhole("a bound", bound) + (bound < 0 ? extent : 0);
    return Math.min(Math.max(position, lowest), highest);
  };
  const start = clamp(index[0], step > 0 ? lowest : highest);
  const stop = clamp(index[1], step > 0 ? highest : lowest);
  return { start, step, count: Math.max(Math.ceil((stop - start) / step), 0) };
}

export function slice(view: Strided, indices: readonly Index[]): Strided {
  if (indices.length > view.shape.length)
    throw invalid(`${indices.length} indices are too many for the shape [${view.shape}]`);
  let { offset } = view;
  const [shape, strides]: [number[], number[]] = [[], []];
  for (const [axis, extent] of view.shape.entries()) {
    const stride = view.strides[axis] ?? 0;
    const index = axis < indices.length ? indices[axis] : [];
    if (Array.isArray(index)) {
      const { start, step, count } = resolveRange(index as [], extent);
      offset += start * stride;
      shape.push(count);
      strides.push(count > 1 && stride ? step * stride : 0);
      continue;
    }
    const position = checkWhole("an index that is no [start, stop, step]", index);
    if (position < -extent || position >= extent)
      throw new ClmuxError("out_of_range", `the index ${position} is outside 0 to ${extent - 1}`);
    offset += ((position + extent) % extent) * stride;
  }
  return { offset: shape.includes(0) ? 0 : offset, shape, strides };
}

/** By default the axes are reversed. */
export function permute(view: Strided, axes?: readonly unknown[]): Strided {
  const rank = view.shape.length;
  const order = axes?.map((axis) => resolveAxis(axis, rank)) ?? [...view.shape.keys()].reverse();
  if (order.length !== rank || new Set(order).size !== rank)
    throw invalid(`axes must name each of the ${rank} axes once, not [${axes}]`);
  const pick = (numbers: readonly number[]) => order.map((axis) => numbers[axis] ?? 0);
  return { offset: view.offset, shape: pick(view.shape), strides: pick(view.strides) };
}

export function broadcastTo(view: Strided, shape: readonly number[]): Strided {
  const added = shape.length - view.shape.length;
  if (added < 0 || view.shape.some((extent, at) => extent !== 1 && extent !== shape[at + added]))
    throw invalid(`the shape [${view.shape}] cannot be broadcast to [${shape}]`);
  const strides = shape.map((_, at) =>
    view.shape[at - added] === 1 ? 0 : (view.strides[at - added] ?? 0),
  );
  return { offset: view.offset, shape, strides };
}

/** Fills in an extent of -1, and checks that the shape has `count` elements. */
export function completeShape(wanted: readonly number[], count: number): number[] {
  const others = wanted.filter((extent) => extent !== -1);
  const shape = wanted.map((extent) => (extent === -1 ? count / product(others) : extent));
  const isWhole = shape.every((extent) => Number.isSafeInteger(extent) && extent >= 0);
  if (isWhole && others.length >= wanted.length - 1 && product(shape) === count) return shape;
  throw invalid(`${count} elements cannot have the shape [${wanted}]`);
}

// Between JavaScript's arrays and the bytes of a buffer's elements.
import { ClmuxError } from "./error.js";
import { halfFromNumber, halfToNumber } from "./half.js";

/** What reading each dtype gives. Complex numbers alternate real and imaginary parts. */
export interface Arrays {
  u8: Uint8Array;
  i8: Int8Array;
  u16: Uint16Array;
  i16: Int16Array;
  u32: Uint32Array;
  i32: Int32Array;
  u64: BigUint64Array;
  i64: BigInt64Array;
  f16: Float32Array;
  f32: Float32Array;
  f64: Float64Array;
  c64: Float32Array;
  c128: Float64Array;
  bool: Uint8Array;
}

export type Dtype = keyof Arrays;
export type Scalar = number | bigint;
export type TypedArray = Arrays[Dtype] | Uint8ClampedArray;
/** A typed array of the right kind, numbers to convert, or a DataView of little-endian bytes. */
export type Data = TypedArray | readonly Scalar[] | readonly boolean[] | DataView;

/** The dtype that a typed array stands for unless told otherwise. */
export type DtypeOf<A> = A extends Uint8ClampedArray
  ? "u8"
  : {
      [D in Dtype]: A extends Arrays[D] ? Exclude<D, "f16" | "c64" | "c128" | "bool"> : never;
    }[Dtype];

// Of the dtypes that share an array type, the one it stands for comes first.
const LAYOUTS = {
  u8: { array: Uint8Array, size: 1 },
  i8: { array: Int8Array, size: 1 },
  u16: { array: Uint16Array, size: 2 },
  i16: { array: Int16Array, size: 2 },
  u32: { array: Uint32Array, size: 4 },
  i32: { array: Int32Array, size: 4 },
  u64: { array: BigUint64Array, size: 8 },
  i64: { array: BigInt64Array, size: 8 },
  f32: { array: Float32Array, size: 4 },
  f64: { array: Float64Array, size: 8 },
  f16: { array: Float32Array, size: 2 },
  c64: { array: Float32Array, size: 8 },
  c128: { array: Float64Array, size: 16 },
  bool: { array: Uint8Array, size: 1 },
} as const;
const DTYPES = Object.keys(LAYOUTS) as Dtype[];

export function sizeOf(dtype: Dtype): number {
  if (Object.hasOwn(LAYOUTS, dtype)) return LAYOUTS[dtype].size;
  throw new ClmuxError(
    "invalid_argument",
    `dtype must be one of ${DTYPES.join(" ")}, not ${JSON.stringify(dtype)}`,
  );
}

/** Unlike instanceof, this also knows the arrays of another realm, such as a test runner's. */
function kindOf(value: unknown): string {
  const kind = Object.prototype.toString.call(value).slice("[object ".length, -1);
  return kind === "Uint8ClampedArray" ? "Uint8Array" : kind;
}

export function dtypeOf(data: Data): Dtype {
  const dtype = DTYPES.find((each) => LAYOUTS[each].array.name === kindOf(data));
  if (dtype) return dtype;
  if (Array.isArray(data) && typeof data[0] === "boolean") return "bool";
  throw new ClmuxError("invalid_argument", `${kindOf(data)} data needs a dtype, such as "f32"`);
}

function bytesOf(view: ArrayBufferView): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}

function checkInteger(value: Scalar, index: number, dtype: Dtype): bigint {
  if (typeof value === "number" && !Number.isSafeInteger(value)) {
    const hint = Number.isInteger(value) ? "; past 2^53, use a BigInt" : "";
    throw new ClmuxError("type_mismatch", `data[${index}] is ${value}, not an ${dtype}${hint}`);
  }
  const wrap = dtype.startsWith("u") ? BigInt.asUintN : BigInt.asIntN;
  if (wrap(8 * sizeOf(dtype), BigInt(value)) === BigInt(value)) return BigInt(value);
  throw new ClmuxError("out_of_range", `data[${index}] is ${value}, which does not fit ${dtype}`);
}

function checkTruth(value: unknown, index: number): number {
  if (value === true || value === false || value === 0 || value === 1) return Number(value);
  throw new ClmuxError("type_mismatch", `data[${index}] is ${value}, not true, false, 0 or 1`);
}

/** A typed array's own constructor would wrap what does not fit, and make NaN of the rest. */
function convert(values: readonly Scalar[], dtype: Dtype): ArrayBufferView {
  const array = new (dtype === "f16" ? Uint16Array : LAYOUTS[dtype].array)(values.length);
  const isInteger = /^[ui]/.test(dtype);
  for (const [index, value] of values.entries()) {
    if (typeof value !== "number" && typeof value !== "bigint")
      throw new ClmuxError(
        "type_mismatch",
        `data must be a flat array of numbers, but data[${index}] is of type ${kindOf(value)}`,
      );
    const checked = isInteger ? checkInteger(value, index, dtype) : value;
    if (dtype === "u64" || dtype === "i64") array[index] = checked;
    else array[index] = dtype === "f16" ? halfFromNumber(Number(checked)) : Number(checked);
  }
  return array;
}

function asElements(data: Data, dtype: Dtype): ArrayBufferView {
  const kind = kindOf(data);
  if (Array.isArray(data))
    return dtype === "bool" ? Uint8Array.from(data, checkTruth) : convert(data, dtype);
  if (dtype === "f16" && (kind === "Float32Array" || kind === "Float64Array"))
    return Uint16Array.from(data as Float64Array, halfFromNumber);
  const wanted = LAYOUTS[dtype].array.name;
  if (kind === "DataView" || kind === (dtype === "f16" ? "Float16Array" : wanted))
    return data as ArrayBufferView;
  throw new ClmuxError(
    "type_mismatch",
    `${dtype} data must be a ${wanted}, an Array or a DataView of raw bytes, not a ${kind}`,
  );
}

/** May share the memory of `data`. */
export function toBytes(data: Data, dtype: Dtype): Uint8Array {
  const size = sizeOf(dtype);
  const bytes = bytesOf(asElements(data, dtype));
  if (bytes.length % size === 0) return bytes;
  throw new ClmuxError(
    "invalid_argument",
    `data of ${bytes.length} bytes is not a whole number of ${dtype} elements of ${size} bytes`,
  );
}

export function fromBytes<D extends Dtype>(bytes: ArrayBuffer, dtype: D): Arrays[D] {
  if (dtype === "f16") return Float32Array.from(new Uint16Array(bytes), halfToNumber) as Arrays[D];
  return new (LAYOUTS[dtype].array as new (bytes: ArrayBuffer) => TypedArray)(bytes) as Arrays[D];
}

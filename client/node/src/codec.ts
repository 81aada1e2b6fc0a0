// Messages as bytes, with every number arriving as the number it was.
import { Decoder, Encoder } from "@msgpack/msgpack";
import { ClmuxError } from "./error.js";

export type Arguments = Readonly<Record<string, unknown>>;

const options = { useBigInt64: true, ignoreUndefined: true };
const encoder = new Encoder(options);
// The daemon takes a whole float wherever it takes an integer, and only a float keeps the sign of -0.
const floatEncoder = new Encoder({ ...options, forceIntegerToFloat: true });
const decoder = new Decoder({ useBigInt64: true });

function isContainer(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !ArrayBuffer.isView(value);
}

/** Also refuses the BigInts that the encoder would wrap around. */
function hasNegativeZero(value: unknown): boolean {
  if (typeof value === "bigint" && (value < -(2n ** 63n) || value >= 2n ** 64n))
    throw new ClmuxError("out_of_range", `${value} does not fit 64 bits`);
  if (!isContainer(value)) return Object.is(value, -0);
  return Object.values(value).map(hasNegativeZero).includes(true);
}

/** A request, or without a msgid a notification. */
export function encodeMessage(msgid: number | null, method: string, args: Arguments): Uint8Array {
  const params = [args];
  const head = msgid === null ? [2, method] : [0, msgid, method];
  if (!hasNegativeZero(args)) return encoder.encode([...head, params]);
  const headAndNil = encoder.encode([...head, null]);
  return Buffer.concat([headAndNil.subarray(0, -1), floatEncoder.encode(params)]);
}

function narrowIntegers(value: unknown): unknown {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : value;
  if (isContainer(value))
    for (const key of Object.keys(value)) value[key] = narrowIntegers(value[key]);
  return value;
}

/** An integer is a BigInt only if a number cannot hold it. */
export function decodeMessage(bytes: Uint8Array): unknown {
  return narrowIntegers(decoder.decode(bytes));
}

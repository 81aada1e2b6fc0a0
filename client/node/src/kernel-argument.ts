// A kernel's arguments, from JavaScript's values to those of the wire.
import { DeviceBuffer } from "./buffer.js";
import type { Dtype, Scalar } from "./dtype.js";
import { ClmuxError } from "./error.js";
import type { Session } from "./session.js";

/** A buffer or null, a scalar, a vector, bytes of local memory, or a struct's bytes. */
export type KernelArgument =
  DeviceBuffer | null | Scalar | readonly Scalar[] | { local: number } | { bytes: ArrayBufferView };

export interface Parameter {
  name: string;
  type: string;
  space: "global" | "constant" | "local" | "private";
  const: boolean;
  dtype?: Dtype;
  width?: number;
  size?: number;
}

/** @internal */
export function encodeArgument(
  session: Session,
  arg: KernelArgument,
  index: number,
  parameter: Parameter | undefined,
): unknown {
  const mismatch = (reason: string) =>
    new ClmuxError("type_mismatch", `argument ${index} ${reason}`);
  if (arg instanceof DeviceBuffer) {
    if (parameter?.width === 3 && arg.shape.at(-1) === 3)
      throw mismatch(
        `is for a ${parameter.type}, and a 3-vector takes the room of 4, but the buffer has shape ` +
          `[${arg.shape.join(", ")}]; pad its last axis to 4, or declare a pointer to scalars and ` +
          "use vload3",
      );
    const operand = arg.operandIn(session);
    return typeof operand === "number" ? { buffer: operand } : operand;
  }
  if (arg === null && parameter?.space !== "private") return { memory: 0 };
  if (arg instanceof Promise) throw mismatch("is a Promise; await it first");
  if (ArrayBuffer.isView(arg))
    throw mismatch("is a typed array; make a buffer of it with from(), or pass {bytes}");
  return arg;
}

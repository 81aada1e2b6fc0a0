import { DeviceBuffer, type Shape } from "./buffer.js";
import type { Dtype, Scalar } from "./dtype.js";
import { ClmuxError } from "./error.js";
import { type Claim, Handle, type Session } from "./session.js";

/** A buffer, a scalar, a vector, bytes of local memory, or a struct's bytes. */
export type KernelArgument =
  DeviceBuffer | Scalar | readonly Scalar[] | { local: number } | { bytes: ArrayBufferView };

/** In work-items, with 1 to 3 dimensions. A bare shape is the global size. */
export type Grid = Shape | { global: Shape; local?: Shape; offset?: Shape };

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
export interface Build {
  signatures: Record<string, Parameter[]>;
  log: string;
  cached: boolean;
}

export class Program extends Handle {
  /** The parameters of each kernel. */
  readonly signatures: Readonly<Record<string, readonly Parameter[]>>;
  /** The compiler's warnings. */
  readonly log: string;
  /** Whether it came without a compile. */
  readonly cached: boolean;

  /** @internal */
  constructor(session: Session, claim: Claim, build: Build) {
    super(session, claim);
    this.signatures = build.signatures;
    this.log = build.log;
    this.cached = build.cached;
  }

  /** Runs a kernel. Queued. */
  dispatch(kernel: string, grid: Grid, ...args: KernelArgument[]): void {
    this.session.rpc.notify("dispatch", this.#describe(kernel, grid, args));
  }

  /** Runs a kernel, and resolves to its nanoseconds on the device. */
  async time(kernel: string, grid: Grid, ...args: KernelArgument[]): Promise<number> {
    const timed = { ...this.#describe(kernel, grid, args), timing: true };
    return (await this.session.rpc.request<{ device_ns: number }>("dispatch", timed)).device_ns;
  }

  #describe(kernel: string, grid: Grid, args: KernelArgument[]) {
    const sizes = typeof grid === "object" && "global" in grid ? grid : { global: grid };
    return { ...sizes, program: this.id, kernel, args: args.map(this.#encode, this) };
  }

  #encode(arg: KernelArgument, index: number): unknown {
    if (arg instanceof DeviceBuffer) return { buffer: arg.idIn(this.session) };
    if (arg instanceof Promise)
      throw new ClmuxError("type_mismatch", `argument ${index} is a Promise; await it first`);
    if (ArrayBuffer.isView(arg))
      throw new ClmuxError(
        "type_mismatch",
        `argument ${index} is a typed array; make a buffer of it with from(), or pass {bytes}`,
      );
    return arg;
  }
}

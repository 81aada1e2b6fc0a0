import type { Shape } from "./buffer.js";
import { encodeArgument, type KernelArgument, type Parameter } from "./kernel-argument.js";
import { type Claim, Handle, type Session } from "./session.js";

/** In work-items, with 1 to 3 dimensions. A bare shape is the global size. */
export type Grid = Shape | { global: Shape; local?: Shape; offset?: Shape };

/** @internal */
export interface Build {
  signatures: Record<string, Parameter[]>;
  log: string;
  cached: boolean;
  prints?: boolean;
}

export class Program extends Handle {
  /** The parameters of each kernel. */
  readonly signatures: Readonly<Record<string, readonly Parameter[]>>;
  /** The compiler's warnings. */
  readonly log: string;
  /** Whether it came without a compile. */
  readonly cached: boolean;
  readonly #prints: boolean;

  /** @internal */
  constructor(session: Session, claim: Claim, build: Build) {
    super(session, claim);
    this.signatures = build.signatures;
    this.log = build.log;
    this.cached = build.cached;
    this.#prints = build.prints ?? false;
  }

  /** Runs a kernel. Queued. */
  dispatch(kernel: string, grid: Grid, ...args: KernelArgument[]): void {
    this.session.notify("dispatch", this.#describe(kernel, grid, args));
  }

  /** Runs a kernel, and resolves to its nanoseconds on the device. */
  async time(kernel: string, grid: Grid, ...args: KernelArgument[]): Promise<number> {
    const timed = { ...this.#describe(kernel, grid, args), timing: true };
    return (await this.session.request<{ device_ns: number }>("dispatch", timed)).device_ns;
  }

  #describe(kernel: string, grid: Grid, args: KernelArgument[]) {
    const sizes = typeof grid === "object" && "global" in grid ? grid : { global: grid };
    const parameters = this.signatures[kernel];
    const encoded = args.map((arg, at) => encodeArgument(this.session, arg, at, parameters?.[at]));
    if (this.#prints) this.session.expectOutput();
    return { ...sizes, program: this.id, kernel, args: encoded };
  }
}

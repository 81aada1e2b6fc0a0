import type { Methods } from "./catalogue.js";
import {
  type Arrays,
  type Data,
  type Dtype,
  fromBytes,
  type Scalar,
  sizeOf,
  toBytes,
} from "./dtype.js";
import { ClmuxError } from "./error.js";
import { checkOptions } from "./options.js";
import { Owner } from "./ownership.js";
import { type Claim, Handle, type Session } from "./session.js";
import type { Operand } from "./signatures.js";
import {
  broadcastTo,
  completeShape,
  contiguous,
  type Index,
  isContiguous,
  permute,
  product,
  resolveAxis,
  type Strided,
  slice,
} from "./strided.js";
import { download, fitsOneMessage, type Span, upload } from "./transfer.js";
import type { Memory } from "./waits.js";

/** Row-major extents. A bare number is one extent. */
export type Shape = number | readonly number[];
/** One element in JavaScript's terms. */
export type Item<D extends Dtype> = {
  bool: boolean;
  u64: bigint;
  i64: bigint;
  c64: [number, number];
  c128: [number, number];
} extends infer Special
  ? D extends keyof Special
    ? Special[D]
    : number
  : never;
/** A number, a truth value, or for a complex dtype also [real, imaginary]. */
export type Element = Scalar | boolean | readonly [number, number];

/** In elements. By default, everything from `offset` on. */
export interface Range {
  offset?: number;
  count?: number;
}

/** @internal */
export interface Layout<D extends Dtype = Dtype> {
  dtype: D;
  shape: Shape;
  version?: number;
  /** Set for a handle that shares the id of the buffer that it is a view of. */
  view?: Strided;
}

function checkCount(name: string, value: number): number {
  if (Number.isSafeInteger(value) && value >= 0) return value;
  throw new ClmuxError("invalid_argument", `${name} must be a whole number from 0, not ${value}`);
}

function extentsOf(shape: Shape): number[] {
  return [shape].flat().map((extent) => checkCount("each extent of a shape", extent));
}

function countOf(shape: Shape): number {
  return product(extentsOf(shape));
}

// operations.ts adds these to the class.
// biome-ignore lint/correctness/noUnusedVariables: it must repeat the class's parameter
export interface DeviceBuffer<D extends Dtype = Dtype> extends Methods {
  /** Sets every element, also of a view, to `value`, which is cast and broadcast. Queued. */
  assign(value: Operand): this;
}

/** A typed array in the daemon, or a strided view of one. */
// biome-ignore lint/suspicious/noUnsafeDeclarationMerging: see above
export class DeviceBuffer<D extends Dtype = Dtype> extends Handle {
  readonly dtype: D;
  readonly shape: readonly number[];
  readonly count: number;
  #memory: Memory;
  readonly #view: Strided | undefined;

  /** @internal */
  constructor(session: Session, claim: Claim, layout: Layout<D>, isShared = false) {
    super(session, claim);
    this.dtype = layout.dtype;
    this.shape = Object.freeze(extentsOf(layout.shape));
    this.count = countOf(layout.shape);
    this.#view = layout.view;
    const shared = layout.view && session.memories.get(claim.id);
    this.#memory = shared ?? { isShared, version: layout.version ?? 0 };
    session.memories.set(claim.id, this.#memory);
    session.scope.owner?.adopt(this);
  }

  override get id(): number {
    if (!this.#view) return super.id;
    throw new ClmuxError("invalid_argument", "a strided view has no id of its own; use a copy()");
  }

  /** @internal What stands for it in `op` and `dispatch`. */
  operandIn(session: Session): number | ({ buffer: number } & Strided) {
    const id = this.idIn(session);
    return this.#view ? { buffer: id, ...this.#view } : id;
  }

  override free(): void {
    Owner.disown(this);
    super.free();
  }

  /** Takes it out of its scope, so that it lasts until free() or garbage collection. */
  keep(): this {
    Owner.disown(this);
    return this;
  }

  /** @internal */
  static filled<D extends Dtype>(session: Session, { dtype, shape }: Layout<D>, fill?: Element) {
    sizeOf(dtype);
    const args = { dtype, shape: extentsOf(shape), fill };
    const claim = session.claim();
    session.notify("buffer.create", { id: claim.id, ...args });
    return new DeviceBuffer(session, claim, args);
  }

  /** @internal */
  static holding<D extends Dtype>(session: Session, data: Data, dtype: D, wanted?: Shape) {
    const bytes = toBytes(data, dtype);
    const count = bytes.length / sizeOf(dtype);
    const shape = extentsOf(wanted ?? count);
    if (countOf(shape) !== count)
      throw new ClmuxError(
        "invalid_argument",
        `the shape [${shape.join(", ")}] has ${countOf(shape)} elements, but the data has ${count}`,
      );
    const claim = session.claim();
    const span = { id: claim.id, dtype, offset: 0, count, isShared: false };
    const isSmall = fitsOneMessage(session, span);
    session.notify("buffer.create", {
      id: claim.id,
      dtype,
      shape,
      data: isSmall ? bytes : null,
    });
    const buffer = new DeviceBuffer(session, claim, { dtype, shape });
    if (!isSmall) upload(session, span, bytes);
    return buffer;
  }

  /** Queued. `data` is yours again on return. */
  write(data: Data, options: { offset?: number } = {}): void {
    const { offset } = checkOptions(options, "offset");
    const bytes = toBytes(data, this.dtype);
    const span = this.#span({ offset, count: bytes.length / sizeOf(this.dtype) });
    this.#change(span, (target) => upload(this.session, target, bytes));
  }

  /** The elements, after every command queued so far. */
  async read(range: Range = {}): Promise<Arrays[D]> {
    return fromBytes(await this.readBytes(range), this.dtype);
  }

  /** The only element, as of a sum. */
  async item(): Promise<Item<D>> {
    if (this.count !== 1)
      throw new ClmuxError("invalid_argument", `item() needs one element, not ${this.count}`);
    const parts = [...(await this.read())];
    const item = this.dtype === "bool" ? parts[0] !== 0 : parts.length > 1 ? parts : parts[0];
    return item as Item<D>;
  }

  /** As read(), but as little-endian bytes. */
  async readBytes(range: Range = {}): Promise<ArrayBuffer> {
    const span = this.#span(checkOptions(range, "offset", "count"));
    const bytes = new ArrayBuffer(span.count * sizeOf(this.dtype));
    this.#note(await download(this.session, span, new Uint8Array(bytes)));
    return bytes;
  }

  /** Queued. */
  fill(value: Element, range: Range = {}): void {
    this.#change(this.#span(checkOptions(range, "offset", "count")), ({ id, offset, count }) =>
      this.session.notify("buffer.fill", { id, value, offset, count }),
    );
  }

  /** Copies a range of `source` to `at` in this buffer. The two may overlap. Queued. */
  copyFrom(source: DeviceBuffer<D>, options: Range & { at?: number } = {}): void {
    const { at, ...range } = checkOptions(options, "offset", "count", "at");
    const target = this.#span({ offset: at, count: source.#span(range).count });
    source.idIn(this.session);
    const whole = source.#isStrided ? source.#copy() : source;
    const { id: src, offset: src_offset, count } = whole.#span(range);
    this.#change(target, ({ id: dst, offset: dst_offset }) =>
      this.session.notify("buffer.copy", { src, dst, src_offset, dst_offset, count }),
    );
    if (whole !== source) whole.free();
  }

  // Strided views share this buffer's memory, send nothing, and keep the memory until they are freed.

  /** NumPy's `x[2, 1:5, ::-1]` is `x.slice(2, [1, 5], [null, null, -1])`. `[]` is a whole axis. */
  slice(...indices: Index[]): DeviceBuffer<D> {
    return this.#viewOf(slice(this.#placement, indices));
  }

  /** Reverses one axis, or all of them. */
  flip(options: { axis?: number } = {}): DeviceBuffer<D> {
    const { axis } = checkOptions(options, "axis");
    const chosen = axis === undefined ? axis : resolveAxis(axis, this.shape.length);
    return this.slice(
      ...this.shape.map((_, at): Index => [null, null, (chosen ?? at) === at ? -1 : 1]),
    );
  }

  /** Axis `axes[i]` becomes axis i. By default their order is reversed. */
  transpose(options: { axes?: readonly number[] } = {}): DeviceBuffer<D> {
    return this.#viewOf(permute(this.#placement, checkOptions(options, "axes").axes));
  }

  broadcastTo(shape: Shape): DeviceBuffer<D> {
    return this.#viewOf(broadcastTo(this.#placement, extentsOf(shape)));
  }

  /** One extent may be -1. If the elements do not lie in row-major order, this copies them. */
  reshape(shape: Shape): DeviceBuffer<D> {
    const extents = completeShape([shape].flat(), this.count);
    if (!this.#isStrided) return this.#viewOf(contiguous(extents, this.#placement.offset));
    const copy = this.#copy();
    const reshaped = copy.reshape(extents);
    copy.free();
    return reshaped;
  }

  /** Slices, reshapes or reinterprets without a copy, under an id of its own. */
  async view<V extends Dtype = D>(
    options: Range & { shape?: Shape; dtype?: V } = {},
  ): Promise<DeviceBuffer<V>> {
    checkOptions(options, "offset", "count", "shape", "dtype");
    const made = this.#withId((src) =>
      this.session.create<Layout<V>>("buffer.view", { ...options, src }),
    );
    const view = new DeviceBuffer(this.session, ...(await made));
    view.#memory = this.#memory;
    this.session.memories.set(view.id, this.#memory);
    return view;
  }

  /**
   * Lets this user's other clients open it. Without `persist` the name goes with its last holder.
   * With `durable` it is also saved to disk, and can be opened after a restart or a reboot.
   */
  async publish(
    name: string,
    options: { readonly?: boolean; persist?: boolean; durable?: boolean } = {},
  ) {
    checkOptions(options, "readonly", "persist", "durable");
    this.#memory.isShared = true;
    await this.#withId((id) => this.session.request("buffer.publish", { ...options, id, name }));
  }

  /**
   * Stores a newer version of this buffer's durable name, or makes it that of another. Resolves to
   * the version that was saved, once that is safely on disk.
   */
  async save(name?: string): Promise<number> {
    this.#memory.isShared = true;
    const saved = await this.#withId((id) =>
      this.session.request<{ version: number }>("buffer.save", { id, name }),
    );
    return saved.version;
  }

  /**
   * Waits for a write newer than `version`, by default the last one that this buffer has seen by
   * opening, reading or waiting. `timeout` is in seconds. Later commands come after it, except
   * that those which use only other, unpublished buffers may go ahead.
   */
  async wait(options: { version?: number; timeout?: number } = {}): Promise<number> {
    checkOptions(options, "version", "timeout");
    const args = { ...options, version: options.version ?? this.#memory.version };
    const version = await this.session.waitForWrite(this.idIn(this.session), this.#memory, args);
    this.#note(version);
    return version;
  }

  get #placement(): Strided {
    return this.#view ?? contiguous(this.shape);
  }

  get #isStrided(): boolean {
    return this.#view !== undefined && !isContiguous(this.#view);
  }

  #viewOf(view: Strided): DeviceBuffer<D> {
    this.session.checkHasArrays();
    const layout = { dtype: this.dtype, shape: view.shape, view };
    return new DeviceBuffer(this.session, this.claimIn(this.session), layout);
  }

  #copy(): DeviceBuffer<D> {
    return (this as DeviceBuffer).copy() as DeviceBuffer<D>;
  }

  /** Lets `write` change a run of the elements. Those of a strided view go by way of a copy. */
  #change(span: Span, write: (target: Span) => void): void {
    if (!span.view) {
      write(span);
      return;
    }
    const copy =
      span.count === this.count
        ? DeviceBuffer.filled(this.session, { dtype: this.dtype, shape: this.shape })
        : this.#copy();
    write(copy.#span(span));
    this.assign(copy);
    copy.free();
  }

  /** Calls `send` with an id that stands for just these elements, for as long as the call lasts. */
  #withId<T>(send: (id: number) => T): T {
    if (!this.#view) return send(this.id);
    if (this.#isStrided)
      throw new ClmuxError(
        "invalid_argument",
        "this view's elements do not lie in a row; use a copy()",
      );
    const { id: src, offset } = this.#span({});
    const claim = this.session.claim();
    this.session.notify("buffer.view", { id: claim.id, src, offset, shape: this.shape });
    try {
      return send(claim.id);
    } finally {
      this.session.release(claim);
    }
  }

  #note(version = 0): void {
    this.#memory.version = Math.max(this.#memory.version, version);
  }

  /** Checked here, because the daemon would only refuse a transfer's last chunk. */
  #span({ offset = 0, count = Math.max(this.count - offset, 0) }: Range): Span {
    if (checkCount("offset", offset) + checkCount("count", count) > this.count)
      throw new ClmuxError(
        "out_of_range",
        `${count} elements from offset ${offset} pass the end of a buffer of ${this.count}`,
      );
    const span = {
      id: this.idIn(this.session),
      dtype: this.dtype,
      count,
      isShared: this.#memory.isShared,
    };
    if (this.#isStrided) return { ...span, offset, view: this.#view };
    return { ...span, offset: offset + (this.#view?.offset ?? 0) };
  }
}

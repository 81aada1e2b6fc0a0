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
import { type Claim, Handle, type Session } from "./session.js";
import { download, fitsOneMessage, type Span, upload } from "./transfer.js";
import type { Memory } from "./waits.js";

/** Row-major extents. A bare number is one extent. */
export type Shape = number | readonly number[];
/** A number, or for a complex dtype also [real, imaginary]. */
export type Element = Scalar | readonly [number, number];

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
}

function checkCount(name: string, value: number): number {
  if (Number.isSafeInteger(value) && value >= 0) return value;
  throw new ClmuxError("invalid_argument", `${name} must be a whole number from 0, not ${value}`);
}

function extentsOf(shape: Shape): number[] {
  return [shape].flat().map((extent) => checkCount("each extent of a shape", extent));
}

function countOf(shape: Shape): number {
  return extentsOf(shape).reduce((product, extent) => product * extent, 1);
}

/** A typed array in the daemon. */
export class DeviceBuffer<D extends Dtype = Dtype> extends Handle {
  readonly dtype: D;
  readonly shape: readonly number[];
  readonly count: number;
  #memory: Memory;

  /** @internal */
  constructor(session: Session, claim: Claim, layout: Layout<D>, isShared = false) {
    super(session, claim);
    this.dtype = layout.dtype;
    this.shape = Object.freeze(extentsOf(layout.shape));
    this.count = countOf(layout.shape);
    this.#memory = { isShared, version: layout.version ?? 0 };
    session.memories.set(claim.id, this.#memory);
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
    upload(this.session, this.#span({ offset, count: bytes.length / sizeOf(this.dtype) }), bytes);
  }

  /** The elements, after every command queued so far. */
  async read(range: Range = {}): Promise<Arrays[D]> {
    return fromBytes(await this.readBytes(range), this.dtype);
  }

  /** The same as little-endian bytes. */
  async readBytes(range: Range = {}): Promise<ArrayBuffer> {
    const span = this.#span(checkOptions(range, "offset", "count"));
    const bytes = new ArrayBuffer(span.count * sizeOf(this.dtype));
    this.#note(await download(this.session, span, new Uint8Array(bytes)));
    return bytes;
  }

  /** Queued. */
  fill(value: Element, range: Range = {}): void {
    const { id, offset, count } = this.#span(checkOptions(range, "offset", "count"));
    this.session.notify("buffer.fill", { id, value, offset, count });
  }

  /** Copies a range of `source` to `at` in this buffer. The two may overlap. Queued. */
  copyFrom(source: DeviceBuffer<D>, options: Range & { at?: number } = {}): void {
    const { at, ...range } = checkOptions(options, "offset", "count", "at");
    const { offset, count } = source.#span(range);
    const target = this.#span({ offset: at, count });
    this.session.notify("buffer.copy", {
      src: source.idIn(this.session),
      dst: target.id,
      src_offset: offset,
      dst_offset: target.offset,
      count,
    });
  }

  /** Slices, reshapes or reinterprets without a copy. */
  async view<V extends Dtype = D>(
    options: Range & { shape?: Shape; dtype?: V } = {},
  ): Promise<DeviceBuffer<V>> {
    const args = { ...checkOptions(options, "offset", "count", "shape", "dtype"), src: this.id };
    const view = new DeviceBuffer(
      this.session,
      ...(await this.session.create<Layout<V>>("buffer.view", args)),
    );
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
    await this.session.request("buffer.publish", { ...options, id: this.id, name });
  }

  /**
   * Stores a newer version of this buffer's durable name, or makes it that of another. Resolves to
   * the version that was saved, once that is safely on disk.
   */
  async save(name?: string): Promise<number> {
    this.#memory.isShared = true;
    const saved = await this.session.request<{ version: number }>("buffer.save", {
      id: this.id,
      name,
    });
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
    const version = await this.session.waitForWrite(this.id, this.#memory, args);
    this.#note(version);
    return version;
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
    return { id: this.id, dtype: this.dtype, offset, count, isShared: this.#memory.isShared };
  }
}

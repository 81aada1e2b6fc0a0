// Finds where each msgpack message ends. The library's own stream decoder copies all that it holds
// whenever a piece arrives, which takes quadratic time on a large answer.

/** What the length that follows a type byte counts. */
type Unit = "bytes" | "values" | "pairs";
type Format = readonly [fixedBytes: number, lengthBytes: number, unit: Unit];

const fixed = (...sizes: number[]) => sizes.map((size): Format => [size, 0, "bytes"]);
const counted = (unit: Unit, widths: number[], extra = 0) =>
  widths.map((width): Format => [extra, width, unit]);

const FORMATS_FROM_0XC0 = [
  ...fixed(0, 0, 0, 0), // nil, unused, false, true
  ...counted("bytes", [1, 2, 4]), // bin
  ...counted("bytes", [1, 2, 4], 1), // ext
  ...fixed(4, 8, 1, 2, 4, 8, 1, 2, 4, 8), // float, uint, int
  ...fixed(2, 3, 5, 9, 17), // fixext
  ...counted("bytes", [1, 2, 4]), // str
  ...counted("values", [2, 4]), // array
  ...counted("pairs", [2, 4]), // map
];

export class Framer {
  #pieces: Uint8Array[] = [];
  #valuesLeft = 1;
  #bytesLeft = 0;
  #lengthBytesLeft = 0;
  #length = 0;
  #unit: Unit = "bytes";

  /** Yields the messages that this piece of the stream completes. */
  *feed(piece: Uint8Array): Generator<Uint8Array> {
    let start = 0;
    for (let at = 0; at < piece.length; ) {
      at += this.#step(piece[at] as number, piece.length - at);
      if (this.#valuesLeft || this.#lengthBytesLeft || this.#bytesLeft) continue;
      const last = piece.subarray(start, at);
      yield this.#pieces.length ? Buffer.concat([...this.#pieces.splice(0), last]) : last;
      start = at;
      this.#valuesLeft = 1;
    }
    if (start < piece.length) this.#pieces.push(piece.subarray(start));
  }

  /** Returns how many bytes it took. */
  #step(byte: number, available: number): number {
    if (this.#lengthBytesLeft) {
      this.#length = this.#length * 256 + byte;
      if (--this.#lengthBytesLeft === 0) this.#expect(this.#length, this.#unit);
    } else if (this.#bytesLeft) {
      const skipped = Math.min(this.#bytesLeft, available);
      this.#bytesLeft -= skipped;
      return skipped;
    } else {
      this.#beginValue(byte);
    }
    return 1;
  }

  #beginValue(type: number): void {
    this.#valuesLeft--;
    this.#length = 0;
    const format = type >= 0xc0 && FORMATS_FROM_0XC0[type - 0xc0];
    if (format) [this.#bytesLeft, this.#lengthBytesLeft, this.#unit] = format;
    else if (type >> 4 === 0x8) this.#expect(type & 0x0f, "pairs");
    else if (type >> 4 === 0x9) this.#expect(type & 0x0f, "values");
    else if (type >> 5 === 0x5) this.#expect(type & 0x1f, "bytes");
  }

  #expect(count: number, unit: Unit): void {
    if (unit === "bytes") this.#bytesLeft += count;
    else this.#valuesLeft += unit === "pairs" ? 2 * count : count;
  }
}

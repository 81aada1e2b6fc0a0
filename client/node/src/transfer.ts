// Moves elements in chunks. All the messages of a transfer are queued before it returns, so it keeps
// its place among the connection's commands.
import { type Dtype, sizeOf } from "./dtype.js";
import type { Session } from "./session.js";
import type { Strided } from "./strided.js";

/** Fits the processor's cache, and lets the daemon work on one chunk while the next is sent. */
const CHUNK_BYTES = 1024 * 1024;

/** A run of a buffer's elements. */
export interface Span {
  id: number;
  dtype: Dtype;
  offset: number;
  count: number;
  /** Other clients may see the buffer, so the run must be read or written by a single command. */
  isShared: boolean;
  /** For a download: the run counts among the elements of this view, in row-major order. */
  view?: Strided;
}

interface Answer {
  data: Uint8Array;
  version?: number;
}

function chunkCount(session: Session, span: Span): number {
  const bytes = span.isShared ? session.inlineBytes : Math.min(session.inlineBytes, CHUNK_BYTES);
  return Math.floor(bytes / sizeOf(span.dtype));
}

export function fitsOneMessage(session: Session, span: Span): boolean {
  return span.count <= chunkCount(session, span);
}

/** An empty run is one chunk, so that the daemon still has its say. */
function* chunks(session: Session, span: Span): Generator<[start: number, count: number]> {
  const step = chunkCount(session, span);
  for (let start = 0; start === 0 || start < span.count; start += step)
    yield [start, Math.min(step, span.count - start)];
}

export function upload(session: Session, span: Span, bytes: Uint8Array): void {
  const { id, dtype, offset, count } = span;
  if (span.isShared && !fitsOneMessage(session, span)) {
    const stage = session.claim();
    session.notify("buffer.create", { id: stage.id, dtype, shape: count });
    upload(session, { id: stage.id, dtype, offset: 0, count, isShared: false }, bytes);
    session.notify("buffer.copy", { src: stage.id, dst: id, dst_offset: offset });
    session.release(stage);
    return;
  }
  const size = sizeOf(dtype);
  for (const [start, length] of chunks(session, span)) {
    const data = bytes.subarray(start * size, (start + length) * size);
    session.notify("buffer.write", { id, offset: offset + start, data });
  }
}

/** Requests throughout, since a read that fails must not halt the queue. */
async function downloadSnapshot(session: Session, span: Span, into: Uint8Array) {
  const { id, dtype, offset, count, view } = span;
  const stage = session.claim();
  const copy = () =>
    view
      ? [session.request("op", { name: "copy", in: [{ buffer: id, ...view }], out: stage.id })]
      : [
          session.request("buffer.create", { id: stage.id, dtype, shape: count }),
          session.request("buffer.copy", { src: id, dst: stage.id, src_offset: offset, count }),
        ];
  const steps = Promise.all([
    // Taken first, so a follower may see a frame twice but never waits for one it has missed.
    session.request<{ version: number }>("buffer.info", { id }),
    ...copy(),
    download(
      session,
      { id: stage.id, dtype, offset: view ? offset : 0, count, isShared: false },
      into,
    ),
  ]);
  session.release(stage, true);
  return (await steps)[0].version;
}

/** Resolves to the version that was read, if the buffer is published. */
export async function download(
  session: Session,
  span: Span,
  into: Uint8Array,
): Promise<number | undefined> {
  if (span.view || (span.isShared && !fitsOneMessage(session, span)))
    return downloadSnapshot(session, span, into);
  const reads = Array.from(chunks(session, span), async ([start, count]) => {
    const args = { id: span.id, offset: span.offset + start, count };
    const answer = await session.request<Answer>("buffer.read", args);
    into.set(answer.data, start * sizeOf(span.dtype));
    return answer.version;
  });
  return (await Promise.all(reads))[0];
}

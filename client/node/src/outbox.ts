// Sends messages so that the stream stands between two of them whenever the program runs.
//
// A socket holds about 200 KiB. Node would write that much of a long message and leave the rest to
// the event loop, which does not turn while the program computes, and the daemon would have to hold
// the unfinished message meanwhile. So a message that has been begun is finished here, with
// synchronous writes. Only the wait for room before a message is left to the event loop.
import { readSync, writeSync } from "node:fs";
import type { Socket } from "node:net";

/** Small messages gather up to this size, or until the end of the tick, to share a system call. */
const BATCH_BYTES = 16 * 1024;
/** Linux takes a write of up to this size to a Unix socket whole, or not at all. */
const ATOMIC_BYTES = 32 * 1024;
/** If the daemon takes nothing for this long it has stopped reading, and the event loop goes on. */
const PATIENCE_MS = 250;
/** A read that finds nothing throws, which is slow, so a brief pause is sat out without one. */
const READ_AFTER_MS = 1;
const NAP_MS = 0.02;
const READ_BYTES = 64 * 1024;

const napCell = new Int32Array(new SharedArrayBuffer(4));

type Callback = (isSent: boolean) => void;

/** The bytes moved, 0 if the socket is not ready, or -1 if it has failed or ended. */
function attempt(move: () => number): number {
  try {
    return move() || -1;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EAGAIN" ? 0 : -1;
  }
}

export class Outbox {
  readonly #socket: Socket;
  readonly #receive: (piece: Uint8Array) => void;
  #batch: Uint8Array[] = [];
  #batchBytes = 0;
  /** Runs of whole messages and the callbacks between them, from index `#next` on. */
  #waiting: (Uint8Array | Callback | undefined)[] = [];
  #next = 0;
  /** Node holds a write, whose callback carries on with the rest. */
  #isBlocked = false;
  /** Lasts until all has been sent, so that a stalled daemon holds up the event loop only once. */
  #isDaemonStalled = false;
  #readBuffer = Buffer.allocUnsafe(READ_BYTES);

  /** `receive` gets the answers that have to be read in the middle of a write. */
  constructor(socket: Socket, receive: (piece: Uint8Array) => void) {
    this.#socket = socket;
    this.#receive = receive;
  }

  add(message: Uint8Array): void {
    if (message.length >= BATCH_BYTES) this.#sendBatch();
    else if (this.#batch.length === 0) process.nextTick(() => this.#sendBatch());
    this.#batch.push(message);
    this.#batchBytes += message.length;
    if (this.#batchBytes >= BATCH_BYTES) this.#sendBatch();
  }

  /** Calls back once all that was added has left this process, or the socket has failed. */
  whenSent(callback: Callback): void {
    this.#sendBatch();
    this.#waiting.push(callback);
    this.#sendWaiting();
  }

  #sendBatch(): void {
    const batch = this.#batch.splice(0);
    this.#batchBytes = 0;
    if (batch.length === 0) return;
    this.#waiting.push(batch.length === 1 ? batch[0] : Buffer.concat(batch));
    this.#sendWaiting();
  }

  #sendWaiting(): void {
    while (!this.#isBlocked && this.#next < this.#waiting.length) {
      const item = this.#waiting[this.#next];
      this.#waiting[this.#next++] = undefined;
      if (typeof item === "function") this.#socket.write(new Uint8Array(), (error) => item(!error));
      else if (item && this.#socket.writable) this.#send(item);
    }
    if (this.#isBlocked) return;
    this.#waiting = [];
    this.#next = 0;
    this.#isDaemonStalled = false;
  }

  /** Node waits for room for the start. Whenever that has gone, the rest follows at once. */
  #send(bytes: Uint8Array): void {
    const rest = bytes.subarray(ATOMIC_BYTES);
    this.#write(bytes.subarray(0, ATOMIC_BYTES), () => {
      const left = rest.subarray(this.#writeSynchronously(rest));
      if (left.length > 0 && this.#socket.writable) this.#write(left, () => {});
    });
  }

  /** Calls `next` as soon as the bytes have gone: at once if there is room for them. */
  #write(bytes: Uint8Array, next: () => void): void {
    let isLate = false;
    this.#socket.write(bytes, (error) => {
      if (error) this.#readLastWords();
      if (!isLate) return;
      this.#isBlocked = false;
      next();
      this.#sendWaiting();
    });
    this.#isBlocked = isLate = this.#socket.writableLength > 0;
    if (!isLate) next();
  }

  /** Returns how many bytes went. Node finds and reports a failure when it is given the rest. */
  #writeSynchronously(bytes: Uint8Array): number {
    let sent = 0;
    let isReading = false;
    let progressAt = performance.now();
    while (sent < bytes.length && !this.#isDaemonStalled) {
      // Without the descriptor, the event loop sends the rest.
      const fd = this.#descriptor();
      if (fd < 0 || !this.#socket.writable) break;
      const written = attempt(() => writeSync(fd, bytes, sent));
      // The daemon stops reading from a client that leaves too many answers unread.
      const idleMs = performance.now() - progressAt;
      const shouldRead = isReading || idleMs > READ_AFTER_MS;
      const moved: number = written || (shouldRead ? this.#readAnswers(fd) : 0);
      isReading = moved > written;
      if (moved < 0) break;
      sent += written;
      if (moved > 0) progressAt = performance.now();
      else if (idleMs > PATIENCE_MS) this.#isDaemonStalled = true;
      else Atomics.wait(napCell, 0, 0, NAP_MS);
    }
    return sent;
  }

  /** Node has no documented way to it. -1 if there is none. */
  #descriptor(): number {
    return (this.#socket as { _handle?: { fd?: number } | null })._handle?.fd ?? -1;
  }

  /** After a failed write Node closes the socket, which may still hold the daemon's reason. */
  #readLastWords(): void {
    while (this.#descriptor() >= 0 && this.#readAnswers(this.#descriptor()) > 0);
  }

  #readAnswers(fd: number): number {
    const buffer = this.#readBuffer;
    const length = attempt(() => readSync(fd, buffer, 0, READ_BYTES, null));
    if (length > 0) {
      this.#readBuffer = Buffer.allocUnsafe(READ_BYTES);
      this.#receive(buffer.subarray(0, length));
    }
    return length;
  }
}

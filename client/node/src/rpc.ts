// msgpack-rpc on one socket. It reads whenever there is something to read, so the daemon's
// back-pressure cannot deadlock it however much is in flight.
import type { Socket } from "node:net";
import { type Arguments, decodeMessage, encodeMessage } from "./codec.js";
import { ClmuxError, type ErrorDetails } from "./error.js";
import { Framer } from "./framer.js";
import { Outbox } from "./outbox.js";

type WireError = [code: string, message: string, details?: ErrorDetails];

interface Pending {
  resolve(result: unknown): void;
  reject(error: ClmuxError): void;
}

const MSGID_MAX = 2 ** 32 - 1;

function describe([code, message, details]: WireError): ClmuxError {
  const log = details?.log ? `\n${details.log.trimEnd()}` : "";
  return new ClmuxError(code, message + log, details ?? {});
}

export class Rpc {
  /** A longer message would make the daemon hang up. */
  messageBytes = 4096;
  /** Asked once the daemon has closed the connection without a reason, and a caller needs one. */
  explainLoss: () => Promise<ClmuxError | undefined> = async () => undefined;
  readonly #socket: Socket;
  readonly #outbox: Outbox;
  readonly #framer = new Framer();
  readonly #pending = new Map<number, Pending>();
  #lastMsgid = 0;
  #failure: ClmuxError | undefined;
  #socketError = "";
  #lossLookup: Promise<ClmuxError> | undefined;

  constructor(socket: Socket) {
    this.#socket = socket;
    this.#outbox = new Outbox(socket, (piece) => this.#receive(piece));
    socket.on("data", (piece) => this.#receive(piece));
    socket.on("error", (error) => {
      this.#socketError = ` (${error.message})`;
    });
    // An idle client asks nothing, since that would start a service that has just been stopped.
    socket.on("close", () => this.#pending.size > 0 && this.#endOverLoss());
  }

  get isOpen(): boolean {
    return !this.#socket.destroyed;
  }

  notify(method: string, args: Arguments): void {
    this.#outbox.add(this.#checked(method, encodeMessage(null, method, args)));
  }

  request<T>(method: string, args: Arguments = {}): Promise<T> {
    return new Promise((resolve, reject) => {
      this.#lastMsgid = (this.#lastMsgid % MSGID_MAX) + 1;
      const message = this.#checked(method, encodeMessage(this.#lastMsgid, method, args));
      this.#pending.set(this.#lastMsgid, { resolve, reject });
      this.#outbox.add(message);
      if (this.#socket.destroyed) this.#endOverLoss();
      else if (this.#pending.size > 0) this.#socket.ref();
    });
  }

  flush(): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.#failure) throw this.#failure;
      this.#outbox.whenSent((isSent) => {
        if (isSent) resolve();
        else this.#endOverLoss().then(reject);
      });
    });
  }

  /** Fails everything in flight, and every later call, with the first reason given. */
  end(reason: ClmuxError): ClmuxError {
    this.#failure ??= reason;
    this.#socket.destroy();
    for (const pending of this.#pending.values()) pending.reject(this.#failure);
    this.#pending.clear();
    return this.#failure;
  }

  #endOverLoss(): Promise<ClmuxError> {
    if (this.#failure) return Promise.resolve(this.#failure);
    const closed = `the daemon closed the connection${this.#socketError}`;
    this.#lossLookup ??= this.explainLoss()
      .catch(() => undefined)
      .then((cause) => this.end(cause ?? new ClmuxError("disconnected", closed)));
    return this.#lossLookup;
  }

  #checked(method: string, message: Uint8Array): Uint8Array {
    if (this.#failure) throw this.#failure;
    if (message.length > this.messageBytes)
      throw new ClmuxError(
        "too_large",
        `this ${method} takes ${message.length} bytes, but the limit is ${this.messageBytes}`,
      );
    return message;
  }

  #receive(piece: Uint8Array): void {
    try {
      for (const message of this.#framer.feed(piece)) this.#settle(decodeMessage(message));
    } catch (error) {
      this.end(new ClmuxError("protocol_error", `the daemon's answer makes no sense: ${error}`));
    }
    // An idle connection does not keep the process alive.
    if (this.#pending.size === 0) this.#socket.unref();
  }

  #settle(message: unknown): void {
    if (!Array.isArray(message) || message.length !== 4 || message[0] !== 1)
      throw new Error("it is not a response");
    const [, msgid, wireError, result] = message as [1, number, WireError | null, unknown];
    const pending = this.#pending.get(msgid);
    const error = wireError && describe(wireError);
    if (error && (!pending || error.code === "bad_message" || error.code === "device_error")) {
      this.end(error);
      return;
    }
    if (!pending) throw new Error(`nobody asked question ${msgid}`);
    this.#pending.delete(msgid);
    if (error) pending.reject(error);
    else pending.resolve(result);
  }
}

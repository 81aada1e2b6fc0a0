// Keeps a pending `buffer.wait` from holding up work that cannot depend on it.
//
// Commands take effect in the order of the calls, and a wait is one of them. Yet a command that
// touches only this connection's private buffers gives the same result before the wait as after it.
// So a wait starts *aside*, on a spare queue, where such commands pass it. Just before the first
// command that could tell the difference, the wait is also sent to its own queue, and from there on
// it holds up everything. Whichever of the two is answered first gives the result.
import type { Arguments } from "./codec.js";

/** What a buffer has in common with its views. */
export interface Memory {
  /** Other clients may read or write it. */
  isShared: boolean;
  version: number;
}

/** Sends the wait, with the seconds that are left of its time-out. */
type Send<T> = (timeout?: number) => Promise<T>;

interface Routes<T> {
  /** Settles when the commands before the wait have finished. */
  isReached: Promise<unknown>;
  inQueue: Send<T>;
  /** Finds a spare queue, and keeps it until `start` has settled. */
  aside(start: (send: Send<T>) => Promise<void>): Promise<void>;
}

/** Of an id, or of a strided view of one. */
const idOf = (operand: unknown) => (operand as Arguments | undefined)?.buffer ?? operand;
const isScalar = (operand: unknown) => (operand as Arguments | undefined)?.scalar !== undefined;

/** The buffers that a command uses, or undefined if it does more than use buffers. */
function buffersOf(method: string, args: Arguments): unknown[] | undefined {
  const list = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
  if (args.shm !== undefined) return undefined;
  switch (method) {
    case "buffer.create":
    case "program.build":
    case "devices":
      return [];
    case "buffer.write":
    case "buffer.read":
    case "buffer.fill":
      return [idOf(args.id)];
    case "buffer.view":
      return [args.src];
    case "buffer.copy":
      return [args.src, args.dst];
    case "op":
      return [args.out, ...list(args.in).filter((input) => !isScalar(input))].flat().map(idOf);
    case "dispatch":
      return list(args.args).flatMap(idsInKernelArgument);
    default:
      return undefined;
  }
}

function idsInKernelArgument(argument: unknown): unknown[] {
  if (typeof argument !== "object" || !argument || Array.isArray(argument)) return [];
  if ("buffer" in argument) return [argument.buffer];
  const { local: _local, bytes: _bytes, ...objects } = argument as Arguments;
  return Object.values(objects).filter((id) => id !== 0);
}

/** The waits of one queue that are still aside, oldest first. */
export class Waits {
  readonly #aside = new Set<{ memory: Memory; enterQueue(): void }>();

  get areAside(): boolean {
    return this.#aside.size > 0;
  }

  add<T>(memory: Memory, timeout: number | undefined, routes: Routes<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      let startedAt: number | undefined;
      const timeLeft = () =>
        timeout && startedAt
          ? Math.max(Number(timeout) - (performance.now() - startedAt) / 1000, 0)
          : timeout;
      const wait = { memory, enterQueue: () => routes.inQueue(timeLeft()).then(resolve, reject) };
      this.#aside.add(wait);

      const start = async (send: Send<T>) => {
        if (!this.#aside.has(wait)) return;
        startedAt = performance.now();
        resolve(await send(timeout));
        this.#aside.delete(wait);
      };
      routes.isReached
        .then(() => (this.#aside.has(wait) ? routes.aside(start) : undefined))
        .catch((error) => {
          this.#aside.delete(wait);
          reject(error);
        });
    });
  }

  /** Whether the command gives the same result before these waits as after them. */
  letPass(method: string, args: Arguments, memories: ReadonlyMap<unknown, Memory>): boolean {
    const isPrivate = (id: unknown) => {
      const memory = memories.get(id);
      if (!memory) return false;
      return !memory.isShared && ![...this.#aside].some((wait) => wait.memory === memory);
    };
    return buffersOf(method, args)?.every(isPrivate) ?? false;
  }

  /** Whatever is sent to the queue from now on comes after the waits. */
  holdQueue(): void {
    for (const wait of this.#aside) wait.enterQueue();
    this.#aside.clear();
  }
}

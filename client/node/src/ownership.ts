// Frees buffers at the end of a scope. The garbage collector cannot see how much memory a handle
// stands for, so left to itself it lets gigabytes of dropped results pile up.

interface Freeable {
  free(): void;
}

const owners = new WeakMap<object, Owner>();

/** The buffers that have been made in one `Connection.scope`, and are still its to free. */
export class Owner {
  readonly #owned = new Set<Freeable>();
  #isOpen = true;

  constructor(readonly outer: Owner | undefined) {}

  /** A timer that the scope has left behind makes its buffers for the scope around that. */
  adopt(buffer: Freeable): void {
    if (!this.#isOpen) {
      this.outer?.adopt(buffer);
      return;
    }
    this.#owned.add(buffer);
    owners.set(buffer, this);
  }

  static disown(buffer: Freeable): void {
    const owner = owners.get(buffer);
    if (owner) owner.#owned.delete(buffer);
    owners.delete(buffer);
  }

  /** Passes the buffers in `result` on to the outer scope, and frees the rest, oldest first. */
  close(result?: unknown): void {
    this.#isOpen = false;
    const reached = new Set([result]);
    for (const value of reached) {
      if (owners.get(value as object) === this) {
        Owner.disown(value as Freeable);
        this.outer?.adopt(value as Freeable);
      }
      for (const member of membersOf(value)) if (typeof member === "object") reached.add(member);
    }
    for (const buffer of this.#owned) buffer.free();
  }
}

/** An instance of any other class may lead to the whole heap, so it is not searched. */
function membersOf(value: unknown): Iterable<unknown> {
  if (Array.isArray(value) || value instanceof Set || value instanceof Map) return value.values();
  if (typeof value !== "object" || value === null) return [];
  const prototype = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null
    ? Object.values(value)
    : [];
}

/** Calls `work`, and closes the owner when that has returned or its promise has settled. */
export function runOwned<T>(owner: Owner, work: () => T): T {
  const succeed = <R>(result: R) => {
    owner.close(result);
    return result;
  };
  const fail = (error: unknown): never => {
    owner.close();
    throw error;
  };
  let result: T;
  try {
    result = work();
  } catch (error) {
    return fail(error);
  }
  const promise = result as PromiseLike<unknown> | undefined;
  return typeof promise?.then === "function" ? (promise.then(succeed, fail) as T) : succeed(result);
}

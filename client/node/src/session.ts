// A connection's ids, and the handles that own them.
import type { Arguments } from "./codec.js";
import { ClmuxError } from "./error.js";
import type { Rpc } from "./rpc.js";

/** The commands between two syncs. */
interface Stretch {
  /** The sync that ends it has failed or may still fail, so its objects may not exist. */
  isDoubtful: boolean;
}

/** @internal */
export interface Claim {
  readonly id: number;
  readonly stretch: Stretch;
}

/** @internal */
export class Session {
  readonly #spareIds: number[] = [];
  #lastId = 0;
  #stretch: Stretch = { isDoubtful: false };
  readonly abandoned = new FinalizationRegistry<Claim>((claim) => this.release(claim));

  constructor(
    readonly rpc: Rpc,
    readonly inlineBytes: number,
  ) {}

  claim(): Claim {
    return { id: this.#spareIds.pop() ?? ++this.#lastId, stretch: this.#stretch };
  }

  /** Asks for an object, whose id goes under `key`. */
  async create<T>(method: string, args: Arguments, key = "id"): Promise<[Claim, T]> {
    const { id } = this.claim();
    try {
      const result = await this.rpc.request<T>(method, { ...args, [key]: id });
      return [{ id, stretch: { isDoubtful: false } }, result];
    } catch (error) {
      this.#spareIds.push(id);
      throw error;
    }
  }

  release({ id, stretch }: Claim, mayNotExist = stretch.isDoubtful): void {
    if (!this.rpc.isOpen) return;
    // As a notification, freeing what was never created would halt the queue.
    if (mayNotExist) this.rpc.request("free", { id }).catch(() => {});
    else this.rpc.notify("free", { id });
    this.#spareIds.push(id);
  }

  async sync(): Promise<void> {
    const ending = this.#stretch;
    ending.isDoubtful = true;
    this.#stretch = { isDoubtful: false };
    await this.rpc.request("sync");
    ending.isDoubtful = false;
  }
}

/** An object in the daemon. It lasts until free(), garbage collection or the connection's end. */
export class Handle {
  /** @internal */
  readonly session: Session;
  #claim: Claim | undefined;

  /** @internal */
  constructor(session: Session, claim: Claim) {
    this.session = session;
    this.#claim = claim;
    session.abandoned.register(this, claim, this);
  }

  /** What `call` and `notify` name it by, while this handle is reachable. */
  get id(): number {
    if (this.#claim) return this.#claim.id;
    throw new ClmuxError("not_found", `this ${this.constructor.name} has been freed`);
  }

  /** @internal */
  idIn(session: Session): number {
    if (session === this.session) return this.id;
    throw new ClmuxError(
      "invalid_argument",
      `this ${this.constructor.name} belongs to another connection; share buffers with publish()`,
    );
  }

  /** Queued. Earlier commands that use it still run, and freeing it again does nothing. */
  free(): void {
    if (!this.#claim) return;
    this.session.abandoned.unregister(this);
    this.session.release(this.#claim);
    this.#claim = undefined;
  }
}

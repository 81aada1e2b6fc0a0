// A connection's ids and queues, and the handles that own them. Every command passes through here to
// be addressed to the queue of the code that gives it.
import { AsyncLocalStorage } from "node:async_hooks";
import type { Priority } from "./answers.js";
import type { Arguments } from "./codec.js";
import { ClmuxError } from "./error.js";
import { type Printed, showOutput } from "./output.js";
import type { Owner } from "./ownership.js";
import type { Rpc } from "./rpc.js";
import { type Memory, Waits } from "./waits.js";

/**
 * The commands of one queue between two syncs. Freeing an id whose creation a halt has skipped
 * fails, and as a notification that would halt a healthy queue. So the way to free depends on this:
 * - `open`: on the same queue, which is still halted if the object does not exist.
 * - `doubtful`: the sync has failed or may still fail. As a request, whose failure halts nothing.
 * - `confirmed`: the object exists. On any queue.
 */
type Stretch = { state: "open" | "doubtful" | "confirmed"; queue?: QueueState };

const CONFIRMED: Stretch = { state: "confirmed" };
const DOUBTFUL: Stretch = { state: "doubtful" };
const RECORDED_METHODS = /^(op|dispatch|(buffer|texture)\.(create|write|read|copy|fill|sample))$/;

const nameOf = (method: string, args: Arguments) => `${args.kernel ?? args.name ?? method}`;

/** @internal */
export interface Claim {
  readonly id: number;
  readonly stretch: Stretch;
  /** The handles that have it: a buffer shares its id with its strided views. */
  holders?: number;
}

/** @internal */
export class QueueState {
  stretch: Stretch = { state: "open", queue: this };
  isClosed = false;
  /** Counts the launches of kernels that may print. */
  prints = 0;
  readonly waits = new Waits();

  constructor(readonly id: number) {}

  address(args: Arguments = {}): Arguments {
    if (this.isClosed) throw new ClmuxError("not_found", "this Queue has been closed");
    return this.id ? { queue: this.id, ...args } : args;
  }
}

/** What `Queue.run`, `Connection.record` and `Connection.scope` have set for the code that runs inside them. */
interface Scope {
  queue: QueueState;
  owner?: Owner;
  recorder?: { isOn: boolean; add(claim: Claim, name: string): Handle };
}

const scopes = new AsyncLocalStorage<ReadonlyMap<Session, Scope>>();

/** @internal */
export class Session {
  readonly abandoned = new FinalizationRegistry<Claim>((claim) => this.letGo(claim));
  /** What each DeviceBuffer's id stands for. */
  readonly memories = new Map<number, Memory>();
  /** Set by a raw `buffer.publish`, after which `memories` may call a shared buffer private. */
  sharesUnknownBuffers = false;
  readonly #spareIds: number[] = [];
  #lastId = 0;
  readonly #outermost: Scope = { queue: new QueueState(0) };
  /** Those that `sync` covers. */
  readonly #queues = new Set([this.#outermost.queue]);
  readonly #printing = new Set<QueueState>();
  /** Kept from one `#onSpareQueue` to the next. */
  #spareQueue: QueueState | undefined;

  constructor(
    readonly rpc: Rpc,
    readonly inlineBytes: number,
    readonly hasQueues: boolean,
    readonly hasArrays: boolean,
  ) {}

  get scope(): Scope {
    return scopes.getStore()?.get(this) ?? this.#outermost;
  }

  /** Runs `work`, and all that it starts, with these changes to the scope. */
  within<T>(changes: Partial<Scope>, work: () => T): T {
    return scopes.run(new Map(scopes.getStore()).set(this, { ...this.scope, ...changes }), work);
  }

  // Commands

  notify(method: string, args: Arguments): void {
    const { queue, recorder } = this.scope;
    this.#keepBehindWaits(method, args);
    const event = recorder?.isOn && RECORDED_METHODS.test(method) && this.claimEvent();
    this.rpc.notify(method, queue.address(event ? { event: event.id, ...args } : args));
    if (event) recorder?.add(event, nameOf(method, args));
  }

  request<T>(method: string, args: Arguments = {}): Promise<T> {
    const { queue, recorder } = this.scope;
    this.#keepBehindWaits(method, args);
    if (!recorder?.isOn || !RECORDED_METHODS.test(method))
      return this.#requestOn(queue, method, args);
    const event = this.claim(DOUBTFUL); // a refused request makes none
    recorder.add(event, nameOf(method, args));
    return this.#requestOn(queue, method, { event: event.id, ...args });
  }

  /** What kernels have printed is shown before the promise settles. */
  async #requestOn<T>(queue: QueueState, method: string, args: Arguments): Promise<T> {
    const answer = this.rpc.request<T>(method, queue.address(args));
    if (this.#printing.size > 0) await Promise.allSettled([answer, this.#readOutput(queue)]);
    return await answer;
  }

  // Waits for a buffer's next version; see waits.ts

  /** To be called before a command is sent to the current queue. */
  #keepBehindWaits(method: string, args: Arguments): void {
    const { waits } = this.scope.queue;
    if (
      waits.areAside &&
      (this.sharesUnknownBuffers || !waits.letPass(method, args, this.memories))
    )
      waits.holdQueue();
  }

  /** Resolves to the new version. */
  async waitForWrite(id: number, memory: Memory, args: { version: number; timeout?: number }) {
    type Answer = { version: number };
    const { queue } = this.scope;
    if (!this.hasQueues)
      return (await this.request<Answer>("buffer.wait", { ...args, id })).version;
    // A time-out counts from when the earlier waits have ended.
    if (args.timeout !== undefined) queue.waits.holdQueue();

    // The wait is sent later, when `id` may have been freed and used again, so it gets an id of its
    // own. The answer to that also reports a halt, and comes after the queue's earlier commands.
    const twin = this.claim(DOUBTFUL);
    const viewed = this.#requestOn(queue, "buffer.view", { id: twin.id, src: id });
    const waitOn = (chosen: QueueState, timeout?: number) =>
      this.#requestOn<Answer>(chosen, "buffer.wait", {
        ...args,
        id: twin.id,
        timeout,
        // Giving way lets the later commands run early, which only other queues can be worth.
        give_way: this.#queues.size > 1,
      });
    try {
      const answer = await queue.waits.add(memory, args.timeout, {
        isReached: viewed,
        inQueue: (timeout) => waitOn(queue, timeout),
        aside: (start) =>
          this.#onSpareQueue(async (spare) => {
            if (spare === queue) queue.waits.holdQueue();
            else await start((timeout) => waitOn(spare, timeout));
          }),
      });
      return answer.version;
    } finally {
      this.release(twin);
    }
  }

  // What kernels print

  /** To be called as a kernel that may print is launched. */
  expectOutput(): void {
    this.scope.queue.prints++;
    this.#printing.add(this.scope.queue);
  }

  async #readOutput(queue: QueueState): Promise<void> {
    const { prints } = queue;
    showOutput(await this.rpc.request<Printed>("output.read", queue.address()));
    if (queue.prints === prints) this.#printing.delete(queue);
  }

  /** Shows what finished kernels have printed, without waiting for any queue's other work. */
  async showFinishedOutput(): Promise<void> {
    if (this.#printing.size > 0) await this.#onSpareQueue((queue) => this.#readOutput(queue));
  }

  // Ids

  claim(stretch = this.scope.queue.stretch): Claim {
    return { id: this.#spareIds.pop() ?? ++this.#lastId, stretch };
  }

  /** An id for an event, which exists even if a halt skips its command. */
  claimEvent(): Claim {
    return this.claim(CONFIRMED);
  }

  /** Asks for an object. */
  async create<T>(method: string, args: Arguments): Promise<[Claim, T]> {
    const claim = this.claim(CONFIRMED);
    try {
      return [claim, await this.request<T>(method, { ...args, id: claim.id })];
    } catch (error) {
      this.#unclaim([claim]);
      throw error;
    }
  }

  /** Ids for the results of an operation, and the `out` that names them. */
  #claimResults(count: number, stretch?: Stretch): [Claim[], number | number[] | undefined] {
    const claims = Array.from({ length: count }, () => this.claim(stretch));
    const ids = claims.map((claim) => claim.id);
    for (const id of ids) this.memories.set(id, { isShared: false, version: 0 });
    return [claims, count === 1 ? ids[0] : ids];
  }

  /** For ids that the daemon has made nothing of. */
  #unclaim(claims: Claim[]): void {
    for (const { id } of claims) {
      this.memories.delete(id);
      this.#spareIds.push(id);
    }
  }

  /** Runs an operation that makes `count` buffers, and waits for their descriptions. */
  async createResults<T>(args: Arguments, count: number): Promise<[Claim, T][]> {
    const [claims, out] = this.#claimResults(count, CONFIRMED);
    try {
      const answers = [await this.request("op", { ...args, out })].flat();
      return claims.map((claim, at) => [claim, answers[at] as T]);
    } catch (error) {
      this.#unclaim(claims);
      throw error;
    }
  }

  /** The same for buffers that the caller can describe. Queued. */
  notifyForResults(args: Arguments, count: number): Claim[] {
    const [claims, out] = this.#claimResults(count);
    try {
      this.notify("op", { ...args, out });
      return claims;
    } catch (error) {
      this.#unclaim(claims);
      throw error;
    }
  }

  /** A handle has ended. */
  letGo(claim: Claim): void {
    claim.holders = (claim.holders ?? 1) - 1;
    if (claim.holders === 0) this.release(claim);
  }

  release({ id, stretch }: Claim, mayNotExist = stretch.state === "doubtful"): void {
    this.memories.delete(id);
    if (!this.rpc.isOpen) return;
    const chosen = (stretch.state === "open" && stretch.queue) || this.scope.queue;
    const args = chosen.isClosed ? { id } : chosen.address({ id });
    if (mayNotExist) this.rpc.request("free", args).catch(() => {});
    else this.rpc.notify("free", args);
    this.#spareIds.push(id);
  }

  checkHasArrays(): void {
    if (!this.hasArrays)
      throw new ClmuxError("unsupported", "this daemon is too old for that; it has only op()");
  }

  // Queues

  checkHasQueues(): void {
    if (!this.hasQueues)
      throw new ClmuxError("unsupported", "this daemon is too old for queues and events");
  }

  async #createQueue(priority?: Priority): Promise<QueueState> {
    const { id } = await this.rpc.request<{ id: number }>("queue.create", { priority });
    return new QueueState(id);
  }

  async openQueue(priority?: Priority): Promise<QueueState> {
    this.checkHasQueues();
    const queue = await this.#createQueue(priority);
    this.#queues.add(queue);
    return queue;
  }

  /** What was sent to it still runs. */
  closeQueue(queue: QueueState): void {
    if (this.rpc.isOpen) this.rpc.notify("free", queue.address({ id: queue.id }));
    queue.isClosed = true;
    this.#queues.delete(queue);
    this.#printing.delete(queue);
  }

  /** Gives `work` a queue where it holds up nothing else, or the caller's if there is no other. */
  async #onSpareQueue<T>(work: (queue: QueueState) => Promise<T>): Promise<T> {
    let queue = this.#spareQueue;
    this.#spareQueue = undefined;
    queue ??= await this.#createQueue().catch(() => undefined);
    if (!queue) return work(this.scope.queue);
    try {
      return await work(queue);
    } finally {
      if (this.#spareQueue) this.closeQueue(queue);
      else this.#spareQueue = queue;
    }
  }

  async syncQueue(queue: QueueState): Promise<void> {
    queue.waits.holdQueue();
    const ending = queue.stretch;
    ending.state = "doubtful";
    queue.stretch = { state: "open", queue };
    await this.#requestOn(queue, "sync", {});
    ending.state = "confirmed";
  }

  /** Resumes every queue, so the error also carries those of any others that had halted. */
  async sync(): Promise<void> {
    const outcomes = await Promise.allSettled(Array.from(this.#queues, this.syncQueue, this));
    const errors = outcomes.flatMap((each) => (each.status === "rejected" ? [each.reason] : []));
    const [first, ...others] = new Set<ClmuxError>(errors);
    if (first && others.length > 0) first.details.others = others;
    if (first) throw first;
  }
}

declare global {
  interface SymbolConstructor {
    readonly dispose: unique symbol;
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
    claim.holders = (claim.holders ?? 0) + 1;
    session.abandoned.register(this, claim, this);
  }

  /** What `call` and `notify` name it by, while this handle is reachable. */
  get id(): number {
    return this.claimIn(this.session).id;
  }

  /** @internal */
  idIn(session: Session): number {
    return this.claimIn(session).id;
  }

  /** @internal */
  claimIn(session: Session): Claim {
    if (session === this.session && this.#claim) return this.#claim;
    if (session === this.session)
      throw new ClmuxError("not_found", `this ${this.constructor.name} has been freed`);
    throw new ClmuxError(
      "invalid_argument",
      `this ${this.constructor.name} belongs to another connection; share buffers with publish()`,
    );
  }

  /** Queued. Earlier commands that use it still run, and freeing it again does nothing. */
  free(): void {
    if (!this.#claim) return;
    this.session.abandoned.unregister(this);
    // Other clients can see the end of a shared buffer, since its name goes with it.
    if (this.session.memories.get(this.#claim.id)?.isShared)
      this.session.scope.queue.waits.holdQueue();
    this.session.letGo(this.#claim);
    this.#claim = undefined;
  }

  /** Lets `using` free it. */
  [Symbol.dispose](): void {
    this.free();
  }
}

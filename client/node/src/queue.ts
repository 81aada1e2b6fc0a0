// Queues and events, for a program that orders or times its work itself.
import { ClmuxError } from "./error.js";
import { checkOptions } from "./options.js";
import { type Claim, Handle, type QueueState, type Session } from "./session.js";

/** When a command was queued in the driver, submitted, started and ended, on one clock. */
export interface Times {
  queued_ns: number;
  submitted_ns: number;
  started_ns: number;
  ended_ns: number;
}

type Info = { state: "pending" | "complete" | "failed" } & Partial<Times>;

/** A point in a queue, from `mark`, or one command, from `Connection.record`. */
export class DeviceEvent extends Handle {
  /** The kernel, operation or method, or "mark". */
  readonly name: string;

  /** @internal */
  constructor(session: Session, claim: Claim, name: string) {
    super(session, claim);
    this.name = name;
  }

  /** Does not wait for the device. */
  async state(): Promise<Info["state"]> {
    return (await this.session.rpc.request<Info>("event.info", { id: this.id })).state;
  }

  /** Waits for this alone, for `timeout` seconds at most, and is rejected with its failure. */
  async wait(options: { timeout?: number } = {}): Promise<void> {
    await this.#await(options);
  }

  /** Waits, and gives the timestamps of a recorded command. */
  async times(options: { timeout?: number } = {}): Promise<Times> {
    const { state: _, ...times } = await this.#await(options);
    if (times.ended_ns !== undefined) return times as Times;
    throw new ClmuxError("not_found", `the event "${this.name}" has no timestamps; use record()`);
  }

  async #await(options: { timeout?: number }): Promise<Info> {
    const args = { ...checkOptions(options, "timeout"), id: this.id };
    const info = await this.session.rpc.request<Info>("event.wait", args);
    await this.session.showFinishedOutput();
    return info;
  }
}

/** @internal */
export function mark(session: Session): DeviceEvent {
  session.checkHasQueues();
  const claim = session.claimEvent();
  session.notify("event.mark", { id: claim.id });
  return new DeviceEvent(session, claim, "mark");
}

/** @internal */
export function waitFor(session: Session, events: DeviceEvent[]): void {
  if (!events.every((event) => event instanceof DeviceEvent))
    throw new ClmuxError("type_mismatch", "a queue waits for events, from mark() or record()");
  for (const id of events.map((event) => event.idIn(session))) session.notify("queue.wait", { id });
}

/** @internal */
export async function record(session: Session, work: () => unknown): Promise<DeviceEvent[]> {
  session.checkHasQueues();
  const events: DeviceEvent[] = [];
  const outer = session.scope.recorder;
  const recorder = {
    isOn: true,
    add(claim: Claim, name: string): Handle {
      const event = outer?.isOn ? outer.add(claim, name) : new DeviceEvent(session, claim, name);
      events.push(event as DeviceEvent);
      return event;
    },
  };
  try {
    await session.within({ recorder }, work);
  } finally {
    recorder.isOn = false; // for the timers and callbacks that `work` has left behind
  }
  return events;
}

/** From `Connection.queue`. It lasts until close() or the connection's end. */
export class Queue {
  readonly #session: Session;
  readonly #state: QueueState;

  /** @internal */
  constructor(session: Session, state: QueueState) {
    this.#session = session;
    this.#state = state;
  }

  /** Calls `work`. Its commands go to this queue, also after it has awaited something. */
  run<T>(work: () => T): T {
    return this.#session.within({ queue: this.#state }, work);
  }

  /** An event that completes when the commands so far on this queue have. Queued. */
  mark(): DeviceEvent {
    return this.run(() => mark(this.#session));
  }

  /** Later commands on this queue start only after these events. Queued. */
  waitFor(...events: DeviceEvent[]): void {
    this.run(() => waitFor(this.#session, events));
  }

  /** Waits for this queue alone. If a command was refused, reports that and resumes the queue. */
  sync(): Promise<void> {
    return this.#session.syncQueue(this.#state);
  }

  /** Ends the queue at once, and then settles as a last sync() does. */
  async close(): Promise<void> {
    if (this.#state.isClosed || !this.#session.rpc.isOpen) return;
    const synced = this.sync();
    this.#session.closeQueue(this.#state);
    await synced;
  }
}

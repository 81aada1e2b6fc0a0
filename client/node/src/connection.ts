import type { Device, Limits, NamedBuffer, Priority, Status } from "./answers.js";
import { DeviceBuffer, type Element, type Layout, type Shape } from "./buffer.js";
import type { Functions } from "./catalogue.js";
import { dial } from "./dial.js";
import { type Data, type Dtype, type DtypeOf, dtypeOf, type TypedArray } from "./dtype.js";
import { ClmuxError } from "./error.js";
import { lookUpFault } from "./fault-lookup.js";
import { type BuildSettings, buildWithFiles } from "./headers.js";
import { encodeOperands, installOperations, map } from "./operations.js";
import { checkOptions } from "./options.js";
import { Owner, runOwned } from "./ownership.js";
import { type Build, Program } from "./program.js";
import { type DeviceEvent, mark, Queue, record, waitFor } from "./queue.js";
import { Rpc } from "./rpc.js";
import { Session } from "./session.js";
import type { MapResult, Operand } from "./signatures.js";

export interface ConnectOptions {
  /** By default $CLMUX_SOCKET, $XDG_RUNTIME_DIR/clmux/socket or /run/clmux/socket. */
  socket?: string;
  /** A label for `clmux top`. */
  name?: string;
  /** An index, a type such as "gpu", or part of a name. */
  device?: number | string;
  /** A private worker process, which shares no faults and no names with other clients. */
  isolated?: boolean;
  /**
   * Among this user's clients. By default it is $CLMUX_PRIORITY, or else low for a niced process
   * and normal for any other.
   */
  priority?: Priority;
}

interface Greeting {
  features: string[];
  device: Device;
  limits: Limits;
  worker_pid: number;
}

function priorityFromEnvironment(): Priority | undefined {
  const word = process.env.CLMUX_PRIORITY;
  if (!word) return undefined;
  if (word === "low" || word === "normal" || word === "high") return word;
  throw new ClmuxError(
    "invalid_argument",
    `CLMUX_PRIORITY is ${JSON.stringify(word)}, but must be low, normal or high`,
  );
}

export async function connect(options: ConnectOptions = {}): Promise<Connection> {
  checkOptions(options, "socket", "name", "device", "isolated", "priority");
  const { socket, priority: wanted, ...hello } = options;
  const priority = wanted ?? priorityFromEnvironment();
  const dialled = await dial(socket);
  const rpc = new Rpc(dialled.socket);
  try {
    const greeting = await rpc.request<Greeting>("hello", { ...hello, priority, version: 1 });
    rpc.explainLoss = () => lookUpFault(dialled.path, greeting.worker_pid);
    return new Connection(rpc, greeting);
  } catch (error) {
    rpc.end(error as ClmuxError);
    throw error;
  }
}

// operations.ts adds these to the class.
export interface Connection extends Functions {}

/**
 * Commands take effect in the order of the calls, on one queue unless `Queue.run` says otherwise. A
 * method that returns no promise is queued: if the daemon refuses it, its queue halts, and every
 * promise of that queue is rejected with that error up to and including the next sync().
 */
// biome-ignore lint/suspicious/noUnsafeDeclarationMerging: see above
export class Connection {
  readonly device: Device;
  readonly features: readonly string[];
  readonly limits: Limits;
  readonly #rpc: Rpc;
  readonly #session: Session;

  static {
    installOperations(Connection.prototype, (connection) => connection.#session);
  }

  /** @internal */
  constructor(rpc: Rpc, greeting: Greeting) {
    this.device = greeting.device;
    this.features = greeting.features;
    this.limits = greeting.limits;
    rpc.messageBytes = greeting.limits.message_bytes;
    this.#rpc = rpc;
    this.#session = new Session(
      rpc,
      greeting.limits.inline_bytes,
      "queues" in greeting.limits,
      greeting.features?.includes("arrays"),
    );
  }

  /** A buffer that holds a copy of `data`. Queued. */
  from<D extends Dtype>(data: Data, options: { dtype: D; shape?: Shape }): DeviceBuffer<D>;
  from(data: readonly boolean[], options?: { shape?: Shape }): DeviceBuffer<"bool">;
  from<A extends TypedArray>(data: A, options?: { shape?: Shape }): DeviceBuffer<DtypeOf<A>>;
  from(data: Data, options: { dtype?: Dtype; shape?: Shape } = {}): DeviceBuffer {
    const { dtype, shape } = checkOptions(options, "dtype", "shape");
    return DeviceBuffer.holding(this.#session, data, dtype ?? dtypeOf(data), shape);
  }

  /** A buffer of zeros, or of `fill` throughout. Queued. */
  create<D extends Dtype>(dtype: D, shape: Shape, fill?: Element): DeviceBuffer<D> {
    return DeviceBuffer.filled(this.#session, { dtype, shape }, fill);
  }

  /** Compiles OpenCL C, unless the daemon has it cached. */
  async build(source: string, options?: string, settings: BuildSettings = {}): Promise<Program> {
    checkOptions(settings, "path", "headers");
    const { path, headers } = settings;
    const args = { source: source.replace(/^\uFEFF/, ""), options, headers };
    const create = (more = {}) =>
      this.#session.create<Build>("program.build", { ...args, ...more });
    const made = this.features.includes("headers")
      ? buildWithFiles(source, (files) => create({ path, files }))
      : create();
    return new Program(this.#session, ...(await made));
  }

  /** The program that the daemon has preloaded from NAME.cl in its --kernel-dir. */
  async preloaded(name: string): Promise<Program> {
    return new Program(
      this.#session,
      ...(await this.#session.create<Build>("program.build", { name })),
    );
  }

  /**
   * Runs any built-in operation of the daemon by its name on the wire, and waits. The result goes to
   * `out`, or else to a new buffer. Unlike the operations' own methods, it promotes no dtypes unless
   * it is told to.
   */
  async op(
    name: string,
    inputs: readonly (DeviceBuffer | Element)[] = [],
    options: { out?: DeviceBuffer; promote?: boolean; [param: string]: unknown } = {},
  ): Promise<DeviceBuffer> {
    const { out, promote, ...params } = checkOptions(options);
    if (!Array.isArray(inputs) || inputs.some((input) => input instanceof Promise))
      throw new ClmuxError("type_mismatch", "the inputs must be an array, with promises awaited");
    const session = this.#session;
    const operands = promote
      ? encodeOperands(session, inputs)
      : inputs.map((input) =>
          input instanceof DeviceBuffer ? input.operandIn(session) : { scalar: input },
        );
    const args = { name, in: operands, params, promote };
    if (!out) {
      const [made] = await session.createResults<Layout>(args, 1);
      return new DeviceBuffer(session, ...(made as NonNullable<typeof made>));
    }
    await session.request("op", { ...args, out: out.operandIn(session) });
    return out;
  }

  /**
   * Runs an expression such as "log(a * a + b)" over the named inputs, as one kernel. The result has
   * their common dtype, unless `dtype` or `out` gives another. Queued.
   */
  map<
    In extends Record<string, Operand>,
    D extends Dtype = never,
    Out extends DeviceBuffer = never,
  >(expr: string, inputs: In, options?: { dtype?: D; out?: Out }): MapResult<In[keyof In], D, Out>;
  map(expr: string, inputs: Record<string, Operand>, options = {}): unknown {
    return map(this.#session, expr, inputs, options);
  }

  /**
   * Calls `work`, and then frees the buffers that it has made, except those that it returns, also
   * inside arrays and plain objects, and those that were told to keep(). If `work` gives a promise,
   * the scope lasts until that has settled.
   */
  scope<T>(work: () => T): T {
    const owner = new Owner(this.#session.scope.owner);
    return runOwned(owner, () => this.#session.within({ owner }, work));
  }

  /** A buffer that some client has published. Nothing is copied. */
  async open(name: string): Promise<DeviceBuffer> {
    const [claim, layout] = await this.#session.create<Layout>("buffer.open", { name });
    return new DeviceBuffer(this.#session, claim, layout, true);
  }

  /** The published buffers. */
  list(): Promise<NamedBuffer[]> {
    return this.#session.request("buffer.list");
  }

  /** Removes a name. Whoever holds the buffer keeps it. */
  async unlink(name: string): Promise<void> {
    await this.#session.request("buffer.unlink", { name });
  }

  devices(): Promise<Device[]> {
    return this.#session.request("devices");
  }

  status(): Promise<Status> {
    return this.#session.request("status");
  }

  /** A new queue, with an order and a halt of its own, and optionally a priority. */
  async queue(options: { priority?: Priority } = {}): Promise<Queue> {
    const { priority } = checkOptions(options, "priority");
    return new Queue(this.#session, await this.#session.openQueue(priority));
  }

  /** An event that completes when the commands so far on the current queue have. Queued. */
  mark(): DeviceEvent {
    return mark(this.#session);
  }

  /** Later commands on the current queue start only after these events. Queued. */
  waitFor(...events: DeviceEvent[]): void {
    waitFor(this.#session, events);
  }

  /** Runs `work`, and gives an event with timestamps for each command that it gave. */
  record(work: () => unknown): Promise<DeviceEvent[]> {
    return record(this.#session, work);
  }

  /** Waits for all earlier commands of every queue. Reports a refusal, and resumes its queue. */
  sync(): Promise<void> {
    return this.#session.sync();
  }

  /** Waits only until the queued commands have left this process. It paces an endless producer. */
  flush(): Promise<void> {
    return this.#rpc.flush();
  }

  /** Calls any wire method. When creating an object, leave its id to the daemon. */
  call<T = unknown>(method: string, args: Record<string, unknown> = {}): Promise<T> {
    this.#session.sharesUnknownBuffers ||= method === "buffer.publish" || method === "buffer.save";
    const isPlainSync = method === "sync" && !args.queue && args.resume !== false;
    if (isPlainSync) return this.#session.syncQueue(this.#session.scope.queue) as Promise<T>;
    return this.#session.request(method, args);
  }

  /** The same with no answer. Queued. */
  notify(method: string, args: Record<string, unknown> = {}): void {
    this.#session.sharesUnknownBuffers ||= method === "buffer.publish" || method === "buffer.save";
    this.#session.notify(method, args);
  }

  /** Does a sync(), then frees everything that the connection holds. */
  async close(): Promise<void> {
    try {
      if (this.#rpc.isOpen) await this.sync();
    } finally {
      this.destroy();
    }
  }

  /** Closes at once. Unfinished work is dropped, and its promises are rejected. */
  destroy(): void {
    this.#rpc.end(new ClmuxError("disconnected", "the connection has been closed"));
  }
}

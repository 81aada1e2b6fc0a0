// The built-in operations as methods of a connection and of its buffers, made from catalogue.ts.
//
// The catalogue gives a result's dtype and shapes.ts its shape, so a call is queued and returns its
// buffer at once. Only where the shape depends on the data does it return a promise.
import { DeviceBuffer, type Layout } from "./buffer.js";
import { OPERATIONS, PROMOTION, SCALARS } from "./catalogue.js";
import { type Dtype, sizeOf } from "./dtype.js";
import { ClmuxError } from "./error.js";
import { checkOptions } from "./options.js";
import type { Session } from "./session.js";
import { broadcast, shapeRuleOf } from "./shapes.js";
import type { Operand, Operation } from "./signatures.js";

type Params = Record<string, unknown>;
type Kind = keyof (typeof SCALARS)[Dtype];

/** One checked use of an operation. */
interface Call {
  operation: Operation;
  inputs: readonly Operand[];
  params: Params;
  out?: DeviceBuffer;
}

const isInexact = (dtype: Dtype) => /^[fc]/.test(dtype);
const shapeOf = (input: Operand) => (input instanceof DeviceBuffer ? input.shape : []);

/** JavaScript cannot tell 2.0 from 2, so a whole number counts as an integer. */
function kindOf(scalar: unknown): Kind | undefined {
  if (typeof scalar === "boolean") return "bool";
  if (typeof scalar === "bigint" || Number.isSafeInteger(scalar)) return "int";
  if (typeof scalar === "number") return "float";
  const isPair = Array.isArray(scalar) && scalar.length === 2;
  return isPair && scalar.every((part) => typeof part === "number") ? "complex" : undefined;
}

/** Floats go first: otherwise u16 and i16 would need i32, and that with f32 would need f64. */
function commonDtype(inputs: readonly Operand[]): Dtype {
  const dtypes = inputs.flatMap((input) => (input instanceof DeviceBuffer ? input.dtype : []));
  let common: Dtype = "bool";
  for (const dtype of [...dtypes.filter(isInexact), ...dtypes]) common = PROMOTION[common][dtype];
  for (const kind of inputs.map(kindOf)) if (kind) common = SCALARS[common][kind];
  return common;
}

function specOf({ inputs = [] }: Operation, index: number) {
  return inputs[Math.min(index, inputs.length - 1)];
}

function checkInput(name: string, input: unknown, spec?: { name: string; scalar?: true }): void {
  if (input instanceof DeviceBuffer || (spec?.scalar && kindOf(input))) return;
  const wanted = spec?.scalar ? "a DeviceBuffer or a number" : "a DeviceBuffer";
  const hint = input instanceof Promise ? "; await it first" : "";
  throw new ClmuxError("type_mismatch", `${name}: ${spec?.name} must be ${wanted}${hint}`);
}

/** The arguments are what it updates, if anything, then the inputs, and then the options. */
function parse(operation: Operation, given: readonly unknown[]): Call {
  const { name, params: known = [], required = [], results, updates } = operation;
  const args = [...given];
  const target = updates && args.shift();
  const inputs = Array.from(operation.inputs ?? [], () => args.shift());
  if (operation.variadic) inputs.push(...[inputs.pop()].flat());
  for (const [at, input] of inputs.entries()) checkInput(name, input, specOf(operation, at));

  const [options = {}, ...surplus] = args;
  if (surplus.length > 0 || options instanceof DeviceBuffer)
    throw new ClmuxError("invalid_argument", `${name} is given too many inputs`);
  const keys = updates || results.length > 1 ? known : [...known, "out"];
  const { out = target, ...params } = checkOptions(options as Params, ...keys);
  if (updates || out !== undefined) checkInput(name, out, { name: "out" });
  const missing = required.find((key) => (params[key] ?? null) === null);
  if (missing) throw new ClmuxError("invalid_argument", `${name} needs the option ${missing}`);
  return { operation, inputs: inputs as Operand[], params, out: out as DeviceBuffer | undefined };
}

/** @internal The results of a call without `out`, or undefined if only the daemon can tell. */
export function predict({ operation, inputs, params: given }: Call): Layout[] | undefined {
  const params = { ...operation.defaults };
  for (const [key, value] of Object.entries(given)) params[key] = value ?? params[key];
  const common = commonDtype(inputs.filter((_, at) => !specOf(operation, at)?.ownDtype));
  const shape = shapeRuleOf(operation)?.(inputs.map(shapeOf), params);
  const dtypes = operation.results.map((table) => {
    // The option names the result's dtype, except that the variance of complex numbers is real.
    const asked = params.dtype as Dtype | undefined;
    const isSpread = asked?.startsWith("c") && operation.params?.includes("correction");
    const dtype = asked && isSpread ? table[asked] : (asked ?? table[common]);
    if (dtype && sizeOf(dtype)) return dtype;
    const taken = Object.keys(table).join(" ");
    throw new ClmuxError("type_mismatch", `${operation.name} takes ${taken}, but not ${common}`);
  });
  if (shape?.some((extent) => !Number.isSafeInteger(extent) || extent < 0))
    throw new ClmuxError("invalid_argument", `${operation.name} would give the shape [${shape}]`);
  return shape && dtypes.map((dtype) => ({ dtype, shape }));
}

/**
 * @internal The daemon goes by a scalar's encoding, and only a BigInt is sure to go as an integer.
 * A -0 keeps its sign among floats, or on its way into a `target` of floats.
 */
export function encodeOperands(
  session: Session,
  inputs: readonly Operand[],
  target?: DeviceBuffer,
): unknown[] {
  return inputs.map((input) => {
    if (input instanceof DeviceBuffer) return input.operandIn(session);
    const isFloat = Object.is(input, -0) && isInexact(target?.dtype ?? commonDtype(inputs));
    return { scalar: kindOf(input) === "int" && !isFloat ? BigInt(input as number) : input };
  });
}

function describe(
  session: Session,
  name: string,
  inputs: readonly Operand[],
  params: Params,
  target?: DeviceBuffer,
) {
  session.checkHasArrays();
  return { name, in: encodeOperands(session, inputs, target), params, promote: true };
}

const oneOrAll = <T>(items: T[]) => (items.length === 1 ? items[0] : items);

async function ask(session: Session, args: Params, count: number) {
  const made = await session.createResults<Layout>(args, count);
  return oneOrAll(made.map(([claim, layout]) => new DeviceBuffer(session, claim, layout)));
}

function run(session: Session, call: Call): unknown {
  const { operation, inputs, params, out } = call;
  const args = describe(session, operation.name, inputs, params, operation.updates && out);
  if (out) {
    const into = { ...args, out: out.operandIn(session) };
    if (!operation.updates && !shapeRuleOf(operation))
      return session.request("op", into).then(() => out);
    session.notify("op", into);
    return out;
  }
  const layouts = predict(call);
  if (!layouts) return ask(session, args, operation.results.length);
  const claims = session.notifyForResults(args, layouts.length);
  return oneOrAll(
    claims.map((claim, at) => new DeviceBuffer(session, claim, layouts[at] as Layout)),
  );
}

/** @internal Only the daemon knows what an expression gives, so the result is made beforehand. */
export function map(
  session: Session,
  expr: string,
  named: Readonly<Record<string, Operand>>,
  options: { dtype?: Dtype; out?: DeviceBuffer },
): DeviceBuffer {
  const [names, inputs] = [Object.keys(checkOptions(named)), Object.values(named)];
  for (const name of names) checkInput("map", named[name], { name, scalar: true });
  const { dtype = commonDtype(inputs), out } = checkOptions(options, "dtype", "out");
  const args = describe(session, "map", inputs, { expr, names });
  const result =
    out ?? DeviceBuffer.filled(session, { dtype, shape: broadcast(inputs.map(shapeOf)) });
  session.notify("op", { ...args, out: result.operandIn(session) });
  return result;
}

/** `copy` into a buffer or a view, which casts and broadcasts. */
function assign(this: DeviceBuffer, value: Operand): DeviceBuffer {
  checkInput("assign", value, { name: "value", scalar: true });
  const args = describe(this.session, "copy", [value], {}, this);
  this.session.notify("op", { ...args, out: this.operandIn(this.session) });
  return this;
}

/** A member that the class has written for itself stays. */
function addMethod(target: object, name: string, value: unknown): void {
  if (!(name in target))
    Object.defineProperty(target, name, { value, writable: true, configurable: true });
}

/** @internal Gives a class of connections, and DeviceBuffer, the methods that catalogue.ts declares. */
export function installOperations<C extends object>(prototype: C, sessionOf: (self: C) => Session) {
  const groups = new Map<string, [string, Operation][]>();
  for (const operation of OPERATIONS) {
    for (const method of operation.methods) {
      const [group = "", member] = method.split(".");
      if (member) {
        groups.set(group, [...(groups.get(group) ?? []), [member, operation]]);
        continue;
      }
      addMethod(prototype, method, function (this: C, ...args: unknown[]) {
        return run(sessionOf(this), parse(operation, args));
      });
      if (operation.updates || (operation.inputs?.length ?? 0) > (operation.variadic ? 1 : 0))
        addMethod(
          DeviceBuffer.prototype,
          method,
          function (this: DeviceBuffer, ...args: unknown[]) {
            return run(this.session, parse(operation, [this, ...args]));
          },
        );
    }
  }
  for (const [group, members] of groups) {
    function get(this: C) {
      const bind =
        (operation: Operation) =>
        (...args: unknown[]) =>
          run(sessionOf(this), parse(operation, args));
      return Object.fromEntries(members.map(([member, operation]) => [member, bind(operation)]));
    }
    Object.defineProperty(prototype, group, { get });
  }
  addMethod(DeviceBuffer.prototype, "assign", assign);
}

// The types that catalogue.ts is written in. They follow the daemon's promotion, so that the
// compiler knows a result's dtype, and with it the array that reading it gives.
import type { DeviceBuffer, Element } from "./buffer.js";
import type { PROMOTION, SCALARS } from "./catalogue.js";
import type { Dtype, Scalar } from "./dtype.js";

/** A buffer, or a number that adapts to the buffers' dtype as Python's do in NumPy. */
export type Operand = DeviceBuffer | Element;
/** A parameter that takes a list, or often one number in its place. */
export type List = Scalar | readonly (Scalar | readonly Scalar[])[];

/** For each dtype that the inputs can have in common, that of the result. */
export type Results = { readonly [D in Dtype]?: Dtype };

/** An entry of `op.list`, without the keys that would be false or empty. */
export interface Operation {
  readonly name: string;
  /** Its name and aliases, as JavaScript spells them. */
  readonly methods: readonly string[];
  /** An input with a dtype of its own, such as an index, has no say in the result's. */
  readonly inputs?: readonly { name: string; scalar?: true; ownDtype?: true }[];
  /** The last input is a list. */
  readonly variadic?: true;
  readonly params?: readonly string[];
  readonly required?: readonly string[];
  readonly defaults?: Readonly<Record<string, unknown>>;
  /** One for each result. */
  readonly results: readonly Results[];
  readonly elementwise?: true;
  /** It changes an existing buffer, which comes before the inputs. */
  readonly updates?: true;
}

type Inexact = "f16" | "f32" | "f64" | "c64" | "c128";

type KindOf<S> = S extends boolean
  ? "bool"
  : S extends bigint
    ? "int"
    : S extends number
      ? number extends S
        ? "int" | "float"
        : `${S}` extends `${bigint}`
          ? "int"
          : "float"
      : "complex";

// The types below have no constraints, since the compiler takes many seconds to
// prove that a lookup in a lookup gives a Dtype.
type Lookup<Table, Row, Column> = Row extends keyof Table
  ? Column extends keyof Table[Row]
    ? Table[Row][Column]
    : never
  : never;

type WithBuffer<Common, Input, Among> = Input extends { dtype: infer D }
  ? D extends Among
    ? Lookup<typeof PROMOTION, Common, D>
    : Common
  : Common;

type WithScalar<Common, Input> = Input extends { dtype: Dtype }
  ? Common
  : Lookup<typeof SCALARS, Common, KindOf<Input>>;

type WithBuffers<Common, In, Among> = In extends [infer Input, ...infer Rest]
  ? WithBuffers<WithBuffer<Common, Input, Among>, Rest, Among>
  : Common;

type WithScalars<Common, In> = In extends [infer Input, ...infer Rest]
  ? WithScalars<WithScalar<Common, Input>, Rest>
  : Common;

/** As commonDtype() in operations.ts: floats first, then other buffers, then scalars. */
type Common<In> = WithScalars<WithBuffers<WithBuffers<"bool", In, Inexact>, In, Dtype>, In>;

/** Keeps the compiler from guessing `T` from what the result is assigned to. */
type AsGiven<T> = [T][T extends unknown ? 0 : never];

type Otherwise<Given, Fallback> = [Given] extends [never] ? Fallback : AsGiven<Given>;

type BufferOf<D> = [D] extends [infer Known extends Dtype] ? DeviceBuffer<Known> : never;

/** `out` if that is given, or else a new buffer of `dtype` if that is, or else as the table says. */
export type Result<Table, In, Chosen = never, Out = never> = Otherwise<
  Out,
  BufferOf<Otherwise<Chosen, Table[Common<In> & keyof Table]>>
>;

/** Where there are none, `false` stands in, which changes no dtype. */
type Any<Inputs> = [Inputs] extends [never] ? false : Inputs;

/** The same for `map`, from the union of its inputs' types. */
export type MapResult<
  Inputs,
  Chosen,
  Out,
  Buffers = Any<Extract<Inputs, { dtype: Dtype }>>,
> = Result<{ [D in Dtype]: D }, [Buffers, Buffers, Any<Exclude<Inputs, Buffers>>], Chosen, Out>;

// Written by `npm run catalogue` from a daemon's op.list. Do not edit it.
import type { DeviceBuffer } from "./buffer.js";
import type { Dtype, Scalar } from "./dtype.js";
import type { List, Operand, Operation, Result } from "./signatures.js";

export const PROMOTION = {
  u8: {u8: "u8", i8: "i16", u16: "u16", i16: "i16", u32: "u32", i32: "i32", u64: "u64", i64: "i64", f16: "f16", f32: "f32", f64: "f64", c64: "c64", c128: "c128", bool: "u8"},
  i8: {u8: "i16", i8: "i8", u16: "i32", i16: "i16", u32: "i64", i32: "i32", u64: "f64", i64: "i64", f16: "f16", f32: "f32", f64: "f64", c64: "c64", c128: "c128", bool: "i8"},
  u16: {u8: "u16", i8: "i32", u16: "u16", i16: "i32", u32: "u32", i32: "i32", u64: "u64", i64: "i64", f16: "f32", f32: "f32", f64: "f64", c64: "c64", c128: "c128", bool: "u16"},
  i16: {u8: "i16", i8: "i16", u16: "i32", i16: "i16", u32: "i64", i32: "i32", u64: "f64", i64: "i64", f16: "f32", f32: "f32", f64: "f64", c64: "c64", c128: "c128", bool: "i16"},
  u32: {u8: "u32", i8: "i64", u16: "u32", i16: "i64", u32: "u32", i32: "i64", u64: "u64", i64: "i64", f16: "f64", f32: "f64", f64: "f64", c64: "c128", c128: "c128", bool: "u32"},
  i32: {u8: "i32", i8: "i32", u16: "i32", i16: "i32", u32: "i64", i32: "i32", u64: "f64", i64: "i64", f16: "f64", f32: "f64", f64: "f64", c64: "c128", c128: "c128", bool: "i32"},
  u64: {u8: "u64", i8: "f64", u16: "u64", i16: "f64", u32: "u64", i32: "f64", u64: "u64", i64: "f64", f16: "f64", f32: "f64", f64: "f64", c64: "c128", c128: "c128", bool: "u64"},
  i64: {u8: "i64", i8: "i64", u16: "i64", i16: "i64", u32: "i64", i32: "i64", u64: "f64", i64: "i64", f16: "f64", f32: "f64", f64: "f64", c64: "c128", c128: "c128", bool: "i64"},
  f16: {u8: "f16", i8: "f16", u16: "f32", i16: "f32", u32: "f64", i32: "f64", u64: "f64", i64: "f64", f16: "f16", f32: "f32", f64: "f64", c64: "c64", c128: "c128", bool: "f16"},
  f32: {u8: "f32", i8: "f32", u16: "f32", i16: "f32", u32: "f64", i32: "f64", u64: "f64", i64: "f64", f16: "f32", f32: "f32", f64: "f64", c64: "c64", c128: "c128", bool: "f32"},
  f64: {u8: "f64", i8: "f64", u16: "f64", i16: "f64", u32: "f64", i32: "f64", u64: "f64", i64: "f64", f16: "f64", f32: "f64", f64: "f64", c64: "c128", c128: "c128", bool: "f64"},
  c64: {u8: "c64", i8: "c64", u16: "c64", i16: "c64", u32: "c128", i32: "c128", u64: "c128", i64: "c128", f16: "c64", f32: "c64", f64: "c128", c64: "c64", c128: "c128", bool: "c64"},
  c128: {u8: "c128", i8: "c128", u16: "c128", i16: "c128", u32: "c128", i32: "c128", u64: "c128", i64: "c128", f16: "c128", f32: "c128", f64: "c128", c64: "c128", c128: "c128", bool: "c128"},
  bool: {u8: "u8", i8: "i8", u16: "u16", i16: "i16", u32: "u32", i32: "i32", u64: "u64", i64: "i64", f16: "f16", f32: "f32", f64: "f64", c64: "c64", c128: "c128", bool: "bool"},
} as const;

export const SCALARS = {
  u8: {bool: "u8", int: "u8", float: "f64", complex: "c128"},
  i8: {bool: "i8", int: "i8", float: "f64", complex: "c128"},
  u16: {bool: "u16", int: "u16", float: "f64", complex: "c128"},
  i16: {bool: "i16", int: "i16", float: "f64", complex: "c128"},
  u32: {bool: "u32", int: "u32", float: "f64", complex: "c128"},
  i32: {bool: "i32", int: "i32", float: "f64", complex: "c128"},
  u64: {bool: "u64", int: "u64", float: "f64", complex: "c128"},
  i64: {bool: "i64", int: "i64", float: "f64", complex: "c128"},
  f16: {bool: "f16", int: "f16", float: "f16", complex: "c64"},
  f32: {bool: "f32", int: "f32", float: "f32", complex: "c64"},
  f64: {bool: "f64", int: "f64", float: "f64", complex: "c128"},
  c64: {bool: "c64", int: "c64", float: "c64", complex: "c64"},
  c128: {bool: "c128", int: "c128", float: "c128", complex: "c128"},
  bool: {bool: "bool", int: "i64", float: "f64", complex: "c128"},
} as const;

const RESULTS_0 = {u8: "u8", i8: "i8", u16: "u16", i16: "i16", u32: "u32", i32: "i32", u64: "u64", i64: "i64", f16: "f16", f32: "f32", f64: "f64", c64: "c64", c128: "c128", bool: "bool"} as const;
const RESULTS_1 = {u8: "u8", i8: "i8", u16: "u16", i16: "i16", u32: "u32", i32: "i32", u64: "u64", i64: "i64", f16: "f16", f32: "f32", f64: "f64", c64: "c64", c128: "c128"} as const;
const RESULTS_2 = {u8: "f64", i8: "f64", u16: "f64", i16: "f64", u32: "f64", i32: "f64", u64: "f64", i64: "f64", f16: "f16", f32: "f32", f64: "f64", c64: "c64", c128: "c128", bool: "f64"} as const;
const RESULTS_3 = {u8: "u8", i8: "i8", u16: "u16", i16: "i16", u32: "u32", i32: "i32", u64: "u64", i64: "i64", f16: "f16", f32: "f32", f64: "f64", c64: "c64", c128: "c128", bool: "i8"} as const;
const RESULTS_4 = {u8: "f64", i8: "f64", u16: "f64", i16: "f64", u32: "f64", i32: "f64", u64: "f64", i64: "f64", f16: "f64", f32: "f64", f64: "f64", c64: "c128", c128: "c128", bool: "f64"} as const;
const RESULTS_5 = {u8: "u8", i8: "i8", u16: "u16", i16: "i16", u32: "u32", i32: "i32", u64: "u64", i64: "i64", f16: "f16", f32: "f32", f64: "f64", bool: "i8"} as const;
const RESULTS_6 = {u8: "u8", i8: "i8", u16: "u16", i16: "i16", u32: "u32", i32: "i32", u64: "u64", i64: "i64", bool: "i8"} as const;
const RESULTS_7 = {u8: "u8", i8: "i8", u16: "u16", i16: "i16", u32: "u32", i32: "i32", u64: "u64", i64: "i64", f16: "f16", f32: "f32", f64: "f64", bool: "bool"} as const;
const RESULTS_8 = {u8: "bool", i8: "bool", u16: "bool", i16: "bool", u32: "bool", i32: "bool", u64: "bool", i64: "bool", f16: "bool", f32: "bool", f64: "bool", c64: "bool", c128: "bool", bool: "bool"} as const;
const RESULTS_9 = {u8: "bool", i8: "bool", u16: "bool", i16: "bool", u32: "bool", i32: "bool", u64: "bool", i64: "bool", f16: "bool", f32: "bool", f64: "bool", bool: "bool"} as const;
const RESULTS_10 = {u8: "u8", i8: "i8", u16: "u16", i16: "i16", u32: "u32", i32: "i32", u64: "u64", i64: "i64", bool: "bool"} as const;
const RESULTS_11 = {u8: "u8", i8: "i8", u16: "u16", i16: "i16", u32: "u32", i32: "i32", u64: "u64", i64: "i64", f16: "f16", f32: "f32", f64: "f64", c64: "f32", c128: "f64", bool: "bool"} as const;
const RESULTS_12 = {u8: "f16", i8: "f16", u16: "f32", i16: "f32", u32: "f64", i32: "f64", u64: "f64", i64: "f64", f16: "f16", f32: "f32", f64: "f64", bool: "f16"} as const;
const RESULTS_13 = {u8: "f16", i8: "f16", u16: "f32", i16: "f32", u32: "f64", i32: "f64", u64: "f64", i64: "f64", f16: "f16", f32: "f32", f64: "f64", c64: "c64", c128: "c128", bool: "f16"} as const;
const RESULTS_14 = {u8: "f16", i8: "f16", u16: "f32", i16: "f32", u32: "f64", i32: "f64", u64: "f64", i64: "f64", f16: "f16", f32: "f32", f64: "f64", c64: "f32", c128: "f64", bool: "f16"} as const;
const RESULTS_15 = {u8: "c64", i8: "c64", u16: "c64", i16: "c64", u32: "c128", i32: "c128", u64: "c128", i64: "c128", f16: "c64", f32: "c64", f64: "c128", bool: "c64"} as const;
const RESULTS_16 = {u8: "f32", i8: "f32", u16: "f32", i16: "f32", u32: "f64", i32: "f64", u64: "f64", i64: "f64", f16: "f32", f32: "f32", f64: "f64", bool: "f32"} as const;
const RESULTS_17 = {u8: "u32", u16: "u32", u32: "u32", bool: "u32"} as const;
const RESULTS_18 = {u8: "f64", i8: "f64", u16: "f64", i16: "f64", u32: "f64", i32: "f64", u64: "f64", i64: "f64", f16: "f32", f32: "f32", f64: "f64", c64: "c64", c128: "c128", bool: "f64"} as const;
const RESULTS_19 = {u8: "c64", i8: "c64", u16: "c64", i16: "c64", u32: "c128", i32: "c128", u64: "c128", i64: "c128", f16: "c64", f32: "c64", f64: "c128", c64: "c64", c128: "c128", bool: "c64"} as const;
const RESULTS_20 = {u8: "f32", i8: "f32", u16: "f32", i16: "f32", u32: "f64", i32: "f64", u64: "f64", i64: "f64", f16: "f32", f32: "f32", f64: "f64", c64: "f32", c128: "f64", bool: "f32"} as const;
const RESULTS_21 = {u8: "u64", i8: "i64", u16: "u64", i16: "i64", u32: "u64", i32: "i64", u64: "u64", i64: "i64", f16: "f16", f32: "f32", f64: "f64", c64: "c64", c128: "c128", bool: "i64"} as const;
const RESULTS_22 = {u8: "f64", i8: "f64", u16: "f64", i16: "f64", u32: "f64", i32: "f64", u64: "f64", i64: "f64", f16: "f16", f32: "f32", f64: "f64", c64: "f32", c128: "f64", bool: "f64"} as const;
const RESULTS_23 = {u8: "i64", i8: "i64", u16: "i64", i16: "i64", u32: "i64", i32: "i64", u64: "i64", i64: "i64", f16: "i64", f32: "i64", f64: "i64", bool: "i64"} as const;
const RESULTS_24 = {u8: "i64", i8: "i64", u16: "i64", i16: "i64", u32: "i64", i32: "i64", u64: "i64", i64: "i64", f16: "i64", f32: "i64", f64: "i64", c64: "i64", c128: "i64", bool: "i64"} as const;
const RESULTS_25 = {u8: "i64", i8: "i64", u16: "i64", i16: "i64", u32: "i64", i32: "i64", u64: "i64", i64: "i64", bool: "i64"} as const;
const RESULTS_26 = {u8: "f64", i8: "f64", u16: "f64", i16: "f64", u32: "f64", i32: "f64", u64: "f64", i64: "f64", f16: "f16", f32: "f32", f64: "f64", bool: "f64"} as const;

export const OPERATIONS: readonly Operation[] = [
  {name: "add", methods: ["add"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_0]},
  {name: "sub", methods: ["sub", "subtract"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_1]},
  {name: "mul", methods: ["mul", "multiply"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_0]},
  {name: "div", methods: ["div", "divide", "trueDivide"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_2]},
  {name: "pow", methods: ["pow", "power"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_3]},
  {name: "float_power", methods: ["floatPower"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_4]},
  {name: "floor_divide", methods: ["floorDivide"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_5]},
  {name: "remainder", methods: ["remainder", "mod"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_5]},
  {name: "fmod", methods: ["fmod"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_5]},
  {name: "gcd", methods: ["gcd"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_6]},
  {name: "lcm", methods: ["lcm"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_6]},
  {name: "minimum", methods: ["minimum"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_7]},
  {name: "maximum", methods: ["maximum"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_7]},
  {name: "fmin", methods: ["fmin"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_7]},
  {name: "fmax", methods: ["fmax"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_7]},
  {name: "clip", methods: ["clip"], inputs: [{name: "x", scalar: true}, {name: "min", scalar: true}, {name: "max", scalar: true}], elementwise: true, results: [RESULTS_7]},
  {name: "axpy", methods: ["axpy"], inputs: [{name: "a", scalar: true}, {name: "x", scalar: true}, {name: "y", scalar: true}], elementwise: true, results: [RESULTS_3]},
  {name: "eq", methods: ["eq", "equal"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_8]},
  {name: "ne", methods: ["ne", "notEqual"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_8]},
  {name: "lt", methods: ["lt", "less"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_9]},
  {name: "le", methods: ["le", "lessEqual"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_9]},
  {name: "gt", methods: ["gt", "greater"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_9]},
  {name: "ge", methods: ["ge", "greaterEqual"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_9]},
  {name: "logical_and", methods: ["logicalAnd"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_8]},
  {name: "logical_or", methods: ["logicalOr"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_8]},
  {name: "logical_xor", methods: ["logicalXor"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_8]},
  {name: "logical_not", methods: ["logicalNot"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_8]},
  {name: "isnan", methods: ["isnan"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_8]},
  {name: "isinf", methods: ["isinf"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_8]},
  {name: "isfinite", methods: ["isfinite"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_8]},
  {name: "signbit", methods: ["signbit"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_9]},
  {name: "where", methods: ["where"], inputs: [{name: "condition", scalar: true, ownDtype: true}, {name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_0]},
  {name: "bitwise_and", methods: ["bitwiseAnd"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_10]},
  {name: "bitwise_or", methods: ["bitwiseOr"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_10]},
  {name: "bitwise_xor", methods: ["bitwiseXor"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_10]},
  {name: "bitwise_invert", methods: ["bitwiseInvert", "invert", "bitwiseNot"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_10]},
  {name: "bitwise_left_shift", methods: ["bitwiseLeftShift", "leftShift"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_6]},
  {name: "bitwise_right_shift", methods: ["bitwiseRightShift", "rightShift"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_6]},
  {name: "neg", methods: ["neg", "negative"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_1]},
  {name: "positive", methods: ["positive"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_1]},
  {name: "abs", methods: ["abs", "absolute"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_11]},
  {name: "fabs", methods: ["fabs"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_12]},
  {name: "sign", methods: ["sign"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_1]},
  {name: "square", methods: ["square"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_3]},
  {name: "reciprocal", methods: ["reciprocal"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_3]},
  {name: "relu", methods: ["relu"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_5]},
  {name: "floor", methods: ["floor"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_7]},
  {name: "ceil", methods: ["ceil"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_7]},
  {name: "trunc", methods: ["trunc"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_7]},
  {name: "round", methods: ["round"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_3]},
  {name: "rint", methods: ["rint"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_13]},
  {name: "copysign", methods: ["copysign"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_12]},
  {name: "nextafter", methods: ["nextafter"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_12]},
  {name: "heaviside", methods: ["heaviside"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_12]},
  {name: "deg2rad", methods: ["deg2rad", "radians"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_12]},
  {name: "rad2deg", methods: ["rad2deg", "degrees"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_12]},
  {name: "sqrt", methods: ["sqrt"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_13]},
  {name: "cbrt", methods: ["cbrt"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_12]},
  {name: "hypot", methods: ["hypot"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_12]},
  {name: "exp", methods: ["exp"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_13]},
  {name: "exp2", methods: ["exp2"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_13]},
  {name: "expm1", methods: ["expm1"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_13]},
  {name: "log", methods: ["log"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_13]},
  {name: "log2", methods: ["log2"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_13]},
  {name: "log10", methods: ["log10"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_13]},
  {name: "log1p", methods: ["log1p"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_13]},
  {name: "logaddexp", methods: ["logaddexp"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_12]},
  {name: "logaddexp2", methods: ["logaddexp2"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_12]},
  {name: "xlogy", methods: ["xlogy"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_12]},
  {name: "sigmoid", methods: ["sigmoid", "expit"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_12]},
  {name: "erf", methods: ["erf"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_12]},
  {name: "erfc", methods: ["erfc"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_12]},
  {name: "lgamma", methods: ["lgamma", "gammaln"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_12]},
  {name: "sin", methods: ["sin"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_13]},
  {name: "cos", methods: ["cos"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_13]},
  {name: "tan", methods: ["tan"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_13]},
  {name: "asin", methods: ["asin", "arcsin"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_13]},
  {name: "acos", methods: ["acos", "arccos"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_13]},
  {name: "atan", methods: ["atan", "arctan"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_13]},
  {name: "atan2", methods: ["atan2", "arctan2"], inputs: [{name: "a", scalar: true}, {name: "b", scalar: true}], elementwise: true, results: [RESULTS_12]},
  {name: "sinh", methods: ["sinh"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_13]},
  {name: "cosh", methods: ["cosh"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_13]},
  {name: "tanh", methods: ["tanh"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_13]},
  {name: "asinh", methods: ["asinh", "arcsinh"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_13]},
  {name: "acosh", methods: ["acosh", "arccosh"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_13]},
  {name: "atanh", methods: ["atanh", "arctanh"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_13]},
  {name: "conj", methods: ["conj", "conjugate"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_3]},
  {name: "real", methods: ["real"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_11]},
  {name: "imag", methods: ["imag"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_11]},
  {name: "angle", methods: ["angle"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_14]},
  {name: "complex", methods: ["complex"], inputs: [{name: "re", scalar: true}, {name: "im", scalar: true}], elementwise: true, results: [RESULTS_15]},
  {name: "cast", methods: ["cast"], inputs: [{name: "x"}], params: ["dtype"], required: ["dtype"], elementwise: true, results: [RESULTS_0]},
  {name: "copy", methods: ["copy"], inputs: [{name: "x", scalar: true}], elementwise: true, results: [RESULTS_0]},
  {name: "arange", methods: ["arange"], params: ["start", "stop", "step", "dtype"], required: ["stop"], defaults: {start: 0, step: 1, dtype: "f32"}, results: [RESULTS_5]},
  {name: "linspace", methods: ["linspace"], params: ["start", "stop", "num", "endpoint", "dtype"], required: ["start", "stop", "num"], defaults: {endpoint: true, dtype: "f32"}, results: [RESULTS_12]},
  {name: "window.hann", methods: ["window.hann"], params: ["length", "periodic", "dtype"], required: ["length"], defaults: {periodic: false, dtype: "f32"}, results: [RESULTS_12]},
  {name: "window.hamming", methods: ["window.hamming"], params: ["length", "periodic", "dtype"], required: ["length"], defaults: {periodic: false, dtype: "f32"}, results: [RESULTS_12]},
  {name: "window.blackman", methods: ["window.blackman"], params: ["length", "periodic", "dtype"], required: ["length"], defaults: {periodic: false, dtype: "f32"}, results: [RESULTS_12]},
  {name: "random.uniform", methods: ["random.uniform"], params: ["shape", "seed", "stream", "low", "high", "dtype"], required: ["shape", "seed"], defaults: {stream: 0, low: 0, high: 1, dtype: "f32"}, results: [RESULTS_16]},
  {name: "random.normal", methods: ["random.normal"], params: ["shape", "seed", "stream", "loc", "scale", "dtype"], required: ["shape", "seed"], defaults: {stream: 0, loc: 0, scale: 1, dtype: "f32"}, results: [RESULTS_16]},
  {name: "random.integers", methods: ["random.integers"], params: ["shape", "seed", "stream", "low", "high", "endpoint", "dtype"], required: ["shape", "seed", "high"], defaults: {stream: 0, low: 0, endpoint: false, dtype: "i64"}, results: [RESULTS_6]},
  {name: "random.permutation", methods: ["random.permutation"], params: ["n", "seed", "stream", "count", "dtype"], required: ["n", "seed"], defaults: {stream: 0, dtype: "i64"}, results: [RESULTS_6]},
  {name: "random.bits", methods: ["random.bits"], params: ["shape", "seed", "stream", "counter", "dtype"], required: ["shape", "seed"], defaults: {stream: 0, counter: 0, dtype: "u32"}, results: [RESULTS_17]},
  {name: "matmul", methods: ["matmul"], inputs: [{name: "a"}, {name: "b"}], results: [RESULTS_0]},
  {name: "tensordot", methods: ["tensordot"], inputs: [{name: "a"}, {name: "b"}], params: ["axes"], defaults: {axes: 2}, results: [RESULTS_0]},
  {name: "einsum", methods: ["einsum"], inputs: [{name: "x"}], variadic: true, params: ["subscripts"], required: ["subscripts"], results: [RESULTS_0]},
  {name: "solve", methods: ["solve"], inputs: [{name: "a"}, {name: "b"}], results: [RESULTS_18]},
  {name: "cholesky", methods: ["cholesky"], inputs: [{name: "a"}], params: ["upper"], defaults: {upper: false}, results: [RESULTS_18]},
  {name: "fft", methods: ["fft"], inputs: [{name: "x"}], params: ["axis", "n", "norm"], defaults: {axis: -1, norm: "backward"}, results: [RESULTS_19]},
  {name: "ifft", methods: ["ifft"], inputs: [{name: "x"}], params: ["axis", "n", "norm"], defaults: {axis: -1, norm: "backward"}, results: [RESULTS_19]},
  {name: "rfft", methods: ["rfft"], inputs: [{name: "x"}], params: ["axis", "n", "norm"], defaults: {axis: -1, norm: "backward"}, results: [RESULTS_15]},
  {name: "irfft", methods: ["irfft"], inputs: [{name: "x"}], params: ["axis", "n", "norm"], defaults: {axis: -1, norm: "backward"}, results: [RESULTS_20]},
  {name: "hfft", methods: ["hfft"], inputs: [{name: "x"}], params: ["axis", "n", "norm"], defaults: {axis: -1, norm: "backward"}, results: [RESULTS_20]},
  {name: "ihfft", methods: ["ihfft"], inputs: [{name: "x"}], params: ["axis", "n", "norm"], defaults: {axis: -1, norm: "backward"}, results: [RESULTS_15]},
  {name: "fftn", methods: ["fftn"], inputs: [{name: "x"}], params: ["axes", "s", "norm"], defaults: {norm: "backward"}, results: [RESULTS_19]},
  {name: "ifftn", methods: ["ifftn"], inputs: [{name: "x"}], params: ["axes", "s", "norm"], defaults: {norm: "backward"}, results: [RESULTS_19]},
  {name: "rfftn", methods: ["rfftn"], inputs: [{name: "x"}], params: ["axes", "s", "norm"], defaults: {norm: "backward"}, results: [RESULTS_15]},
  {name: "irfftn", methods: ["irfftn"], inputs: [{name: "x"}], params: ["axes", "s", "norm"], defaults: {norm: "backward"}, results: [RESULTS_20]},
  {name: "sum", methods: ["sum"], inputs: [{name: "x"}], params: ["axis", "keepdims", "dtype"], defaults: {keepdims: false}, results: [RESULTS_21]},
  {name: "nansum", methods: ["nansum"], inputs: [{name: "x"}], params: ["axis", "keepdims", "dtype"], defaults: {keepdims: false}, results: [RESULTS_21]},
  {name: "prod", methods: ["prod"], inputs: [{name: "x"}], params: ["axis", "keepdims", "dtype"], defaults: {keepdims: false}, results: [RESULTS_21]},
  {name: "nanprod", methods: ["nanprod"], inputs: [{name: "x"}], params: ["axis", "keepdims", "dtype"], defaults: {keepdims: false}, results: [RESULTS_21]},
  {name: "mean", methods: ["mean"], inputs: [{name: "x"}], params: ["axis", "keepdims", "dtype"], defaults: {keepdims: false}, results: [RESULTS_2]},
  {name: "nanmean", methods: ["nanmean"], inputs: [{name: "x"}], params: ["axis", "keepdims", "dtype"], defaults: {keepdims: false}, results: [RESULTS_2]},
  {name: "var", methods: ["var"], inputs: [{name: "x"}], params: ["axis", "keepdims", "dtype", "correction"], defaults: {keepdims: false, correction: 0}, results: [RESULTS_22]},
  {name: "nanvar", methods: ["nanvar"], inputs: [{name: "x"}], params: ["axis", "keepdims", "dtype", "correction"], defaults: {keepdims: false, correction: 0}, results: [RESULTS_22]},
  {name: "std", methods: ["std"], inputs: [{name: "x"}], params: ["axis", "keepdims", "dtype", "correction"], defaults: {keepdims: false, correction: 0}, results: [RESULTS_22]},
  {name: "nanstd", methods: ["nanstd"], inputs: [{name: "x"}], params: ["axis", "keepdims", "dtype", "correction"], defaults: {keepdims: false, correction: 0}, results: [RESULTS_22]},
  {name: "min", methods: ["min"], inputs: [{name: "x"}], params: ["axis", "keepdims"], defaults: {keepdims: false}, results: [RESULTS_7]},
  {name: "nanmin", methods: ["nanmin"], inputs: [{name: "x"}], params: ["axis", "keepdims"], defaults: {keepdims: false}, results: [RESULTS_7]},
  {name: "max", methods: ["max"], inputs: [{name: "x"}], params: ["axis", "keepdims"], defaults: {keepdims: false}, results: [RESULTS_7]},
  {name: "nanmax", methods: ["nanmax"], inputs: [{name: "x"}], params: ["axis", "keepdims"], defaults: {keepdims: false}, results: [RESULTS_7]},
  {name: "argmin", methods: ["argmin"], inputs: [{name: "x"}], params: ["axis", "keepdims"], defaults: {keepdims: false}, results: [RESULTS_23]},
  {name: "nanargmin", methods: ["nanargmin"], inputs: [{name: "x"}], params: ["axis", "keepdims"], defaults: {keepdims: false}, results: [RESULTS_23]},
  {name: "argmax", methods: ["argmax"], inputs: [{name: "x"}], params: ["axis", "keepdims"], defaults: {keepdims: false}, results: [RESULTS_23]},
  {name: "nanargmax", methods: ["nanargmax"], inputs: [{name: "x"}], params: ["axis", "keepdims"], defaults: {keepdims: false}, results: [RESULTS_23]},
  {name: "any", methods: ["any"], inputs: [{name: "x"}], params: ["axis", "keepdims"], defaults: {keepdims: false}, results: [RESULTS_8]},
  {name: "all", methods: ["all"], inputs: [{name: "x"}], params: ["axis", "keepdims"], defaults: {keepdims: false}, results: [RESULTS_8]},
  {name: "count_nonzero", methods: ["countNonzero"], inputs: [{name: "x"}], params: ["axis", "keepdims"], defaults: {keepdims: false}, results: [RESULTS_24]},
  {name: "vector_norm", methods: ["vectorNorm"], inputs: [{name: "x"}], params: ["axis", "keepdims", "ord"], defaults: {keepdims: false, ord: 2}, results: [RESULTS_22]},
  {name: "dot", methods: ["dot"], inputs: [{name: "a"}, {name: "b"}], params: ["axis", "keepdims"], defaults: {keepdims: false}, results: [RESULTS_3]},
  {name: "cumsum", methods: ["cumsum", "cumulativeSum"], inputs: [{name: "x"}], params: ["axis", "dtype", "include_initial"], defaults: {include_initial: false}, results: [RESULTS_21]},
  {name: "nancumsum", methods: ["nancumsum"], inputs: [{name: "x"}], params: ["axis", "dtype", "include_initial"], defaults: {include_initial: false}, results: [RESULTS_21]},
  {name: "cumprod", methods: ["cumprod", "cumulativeProd"], inputs: [{name: "x"}], params: ["axis", "dtype", "include_initial"], defaults: {include_initial: false}, results: [RESULTS_21]},
  {name: "nancumprod", methods: ["nancumprod"], inputs: [{name: "x"}], params: ["axis", "dtype", "include_initial"], defaults: {include_initial: false}, results: [RESULTS_21]},
  {name: "histogram", methods: ["histogram"], inputs: [{name: "x"}], params: ["bins", "range"], defaults: {bins: 10}, results: [RESULTS_23]},
  {name: "transpose", methods: ["transpose"], inputs: [{name: "x"}], params: ["axes"], results: [RESULTS_0]},
  {name: "frame", methods: ["frame"], inputs: [{name: "x"}], params: ["length", "hop"], required: ["length", "hop"], results: [RESULTS_0]},
  {name: "take", methods: ["take"], inputs: [{name: "table"}, {name: "indices", ownDtype: true}], params: ["axis", "mode"], defaults: {mode: "raise"}, results: [RESULTS_0]},
  {name: "gather", methods: ["gather"], inputs: [{name: "x"}, {name: "indices", ownDtype: true}], variadic: true, params: ["axis", "mode"], defaults: {axis: 0, mode: "raise"}, results: [RESULTS_0]},
  {name: "scatter", methods: ["scatter"], inputs: [{name: "values", scalar: true}, {name: "indices", ownDtype: true}], variadic: true, params: ["axis", "mode", "combine"], defaults: {axis: 0, mode: "raise", combine: "set"}, updates: true, results: [RESULTS_0]},
  {name: "take_along_axis", methods: ["takeAlongAxis"], inputs: [{name: "x"}, {name: "indices", ownDtype: true}], params: ["axis", "mode"], defaults: {axis: -1, mode: "raise"}, results: [RESULTS_0]},
  {name: "put_along_axis", methods: ["putAlongAxis"], inputs: [{name: "values", scalar: true}, {name: "indices", ownDtype: true}], params: ["axis", "mode", "combine"], defaults: {axis: -1, mode: "raise", combine: "set"}, updates: true, results: [RESULTS_0]},
  {name: "gather_mask", methods: ["gatherMask"], inputs: [{name: "x"}, {name: "mask", ownDtype: true}], params: ["axis"], defaults: {axis: 0}, results: [RESULTS_0]},
  {name: "scatter_mask", methods: ["scatterMask"], inputs: [{name: "values", scalar: true}, {name: "mask", ownDtype: true}], params: ["axis"], defaults: {axis: 0}, updates: true, results: [RESULTS_0]},
  {name: "nonzero", methods: ["nonzero"], inputs: [{name: "x"}], results: [RESULTS_24]},
  {name: "bincount", methods: ["bincount"], inputs: [{name: "x"}], params: ["minlength"], defaults: {minlength: 0}, results: [RESULTS_25]},
  {name: "bincount_weighted", methods: ["bincountWeighted"], inputs: [{name: "x", ownDtype: true}, {name: "weights"}], params: ["minlength"], defaults: {minlength: 0}, results: [RESULTS_3]},
  {name: "concatenate", methods: ["concatenate", "concat"], inputs: [{name: "x"}], variadic: true, params: ["axis"], defaults: {axis: 0}, results: [RESULTS_0]},
  {name: "stack", methods: ["stack"], inputs: [{name: "x"}], variadic: true, params: ["axis"], defaults: {axis: 0}, results: [RESULTS_0]},
  {name: "repeat", methods: ["repeat"], inputs: [{name: "x"}], params: ["repeats", "axis"], required: ["repeats"], results: [RESULTS_0]},
  {name: "repeat_counts", methods: ["repeatCounts"], inputs: [{name: "x"}, {name: "counts", ownDtype: true}], params: ["axis"], results: [RESULTS_0]},
  {name: "pad", methods: ["pad"], inputs: [{name: "x"}, {name: "value", scalar: true}], params: ["widths", "mode"], required: ["widths"], defaults: {mode: "constant"}, results: [RESULTS_0]},
  {name: "roll", methods: ["roll"], inputs: [{name: "x"}], params: ["shifts"], required: ["shifts"], results: [RESULTS_0]},
  {name: "tile", methods: ["tile"], inputs: [{name: "x"}], params: ["reps"], required: ["reps"], results: [RESULTS_0]},
  {name: "tril", methods: ["tril"], inputs: [{name: "x"}], params: ["k"], defaults: {k: 0}, results: [RESULTS_0]},
  {name: "triu", methods: ["triu"], inputs: [{name: "x"}], params: ["k"], defaults: {k: 0}, results: [RESULTS_0]},
  {name: "eye", methods: ["eye"], params: ["rows", "columns", "k", "dtype"], required: ["rows"], defaults: {k: 0, dtype: "f32"}, results: [RESULTS_0]},
  {name: "diag", methods: ["diag"], inputs: [{name: "x"}], params: ["k"], defaults: {k: 0}, results: [RESULTS_0]},
  {name: "sort", methods: ["sort"], inputs: [{name: "x"}], params: ["axis", "descending"], defaults: {axis: -1, descending: false}, results: [RESULTS_7]},
  {name: "argsort", methods: ["argsort"], inputs: [{name: "x"}], params: ["axis", "descending"], defaults: {axis: -1, descending: false}, results: [RESULTS_23]},
  {name: "topk", methods: ["topk", "topK"], inputs: [{name: "x"}], params: ["k", "axis", "largest"], required: ["k"], defaults: {axis: -1, largest: true}, results: [RESULTS_7, RESULTS_23]},
  {name: "argtopk", methods: ["argtopk"], inputs: [{name: "x"}], params: ["k", "axis", "largest"], required: ["k"], defaults: {axis: -1, largest: true}, results: [RESULTS_23]},
  {name: "argpartition", methods: ["argpartition"], inputs: [{name: "x"}], params: ["kth", "axis"], required: ["kth"], defaults: {axis: -1}, results: [RESULTS_23]},
  {name: "searchsorted", methods: ["searchsorted"], inputs: [{name: "sorted"}, {name: "values"}], params: ["side"], defaults: {side: "left"}, results: [RESULTS_23]},
  {name: "isin", methods: ["isin"], inputs: [{name: "x"}, {name: "test"}], params: ["invert"], defaults: {invert: false}, results: [RESULTS_9]},
  {name: "unique", methods: ["unique"], inputs: [{name: "x"}], params: ["equal_nan"], defaults: {equal_nan: true}, results: [RESULTS_7, RESULTS_23, RESULTS_23, RESULTS_23]},
  {name: "median", methods: ["median"], inputs: [{name: "x"}], params: ["axis", "keepdims", "skip_nan"], defaults: {keepdims: false, skip_nan: false}, results: [RESULTS_26]},
  {name: "quantile", methods: ["quantile"], inputs: [{name: "x"}], params: ["q", "axis", "keepdims", "skip_nan", "method"], required: ["q"], defaults: {keepdims: false, skip_nan: false, method: "linear"}, results: [RESULTS_26]},
  {name: "conv2d", methods: ["conv2d"], inputs: [{name: "image"}, {name: "kernel"}], params: ["address"], defaults: {address: "mirror"}, results: [RESULTS_13]},
  {name: "gaussian_blur", methods: ["gaussianBlur"], inputs: [{name: "image"}], params: ["sigma", "address", "truncate"], required: ["sigma"], defaults: {address: "mirror", truncate: 4}, results: [RESULTS_13]},
];

/** The built-in operations, as methods of a connection. */
export interface Functions {
  add<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_0, [In0, In1], never, Out>;
  sub<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_1, [In0, In1], never, Out>;
  subtract: Functions["sub"];
  mul<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_0, [In0, In1], never, Out>;
  multiply: Functions["mul"];
  div<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_2, [In0, In1], never, Out>;
  divide: Functions["div"];
  trueDivide: Functions["div"];
  pow<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_3, [In0, In1], never, Out>;
  power: Functions["pow"];
  floatPower<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_4, [In0, In1], never, Out>;
  floorDivide<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_5, [In0, In1], never, Out>;
  remainder<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_5, [In0, In1], never, Out>;
  mod: Functions["remainder"];
  fmod<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_5, [In0, In1], never, Out>;
  gcd<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_6, [In0, In1], never, Out>;
  lcm<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_6, [In0, In1], never, Out>;
  minimum<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_7, [In0, In1], never, Out>;
  maximum<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_7, [In0, In1], never, Out>;
  fmin<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_7, [In0, In1], never, Out>;
  fmax<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_7, [In0, In1], never, Out>;
  clip<In0 extends Operand, In1 extends Operand, In2 extends Operand, Out extends DeviceBuffer = never>(x: In0, min: In1, max: In2, options?: { out?: Out }): Result<typeof RESULTS_7, [In0, In1, In2], never, Out>;
  axpy<In0 extends Operand, In1 extends Operand, In2 extends Operand, Out extends DeviceBuffer = never>(a: In0, x: In1, y: In2, options?: { out?: Out }): Result<typeof RESULTS_3, [In0, In1, In2], never, Out>;
  eq<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_8, [In0, In1], never, Out>;
  equal: Functions["eq"];
  ne<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_8, [In0, In1], never, Out>;
  notEqual: Functions["ne"];
  lt<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_9, [In0, In1], never, Out>;
  less: Functions["lt"];
  le<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_9, [In0, In1], never, Out>;
  lessEqual: Functions["le"];
  gt<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_9, [In0, In1], never, Out>;
  greater: Functions["gt"];
  ge<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_9, [In0, In1], never, Out>;
  greaterEqual: Functions["ge"];
  logicalAnd<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_8, [In0, In1], never, Out>;
  logicalOr<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_8, [In0, In1], never, Out>;
  logicalXor<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_8, [In0, In1], never, Out>;
  logicalNot<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_8, [In0], never, Out>;
  isnan<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_8, [In0], never, Out>;
  isinf<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_8, [In0], never, Out>;
  isfinite<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_8, [In0], never, Out>;
  signbit<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_9, [In0], never, Out>;
  where<In1 extends Operand, In2 extends Operand, Out extends DeviceBuffer = never>(condition: Operand, a: In1, b: In2, options?: { out?: Out }): Result<typeof RESULTS_0, [In1, In2], never, Out>;
  bitwiseAnd<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_10, [In0, In1], never, Out>;
  bitwiseOr<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_10, [In0, In1], never, Out>;
  bitwiseXor<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_10, [In0, In1], never, Out>;
  bitwiseInvert<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_10, [In0], never, Out>;
  invert: Functions["bitwiseInvert"];
  bitwiseNot: Functions["bitwiseInvert"];
  bitwiseLeftShift<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_6, [In0, In1], never, Out>;
  leftShift: Functions["bitwiseLeftShift"];
  bitwiseRightShift<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_6, [In0, In1], never, Out>;
  rightShift: Functions["bitwiseRightShift"];
  neg<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_1, [In0], never, Out>;
  negative: Functions["neg"];
  positive<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_1, [In0], never, Out>;
  abs<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_11, [In0], never, Out>;
  absolute: Functions["abs"];
  fabs<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_12, [In0], never, Out>;
  sign<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_1, [In0], never, Out>;
  square<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_3, [In0], never, Out>;
  reciprocal<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_3, [In0], never, Out>;
  relu<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_5, [In0], never, Out>;
  floor<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_7, [In0], never, Out>;
  ceil<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_7, [In0], never, Out>;
  trunc<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_7, [In0], never, Out>;
  round<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_3, [In0], never, Out>;
  rint<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  copysign<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_12, [In0, In1], never, Out>;
  nextafter<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_12, [In0, In1], never, Out>;
  heaviside<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_12, [In0, In1], never, Out>;
  deg2rad<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_12, [In0], never, Out>;
  radians: Functions["deg2rad"];
  rad2deg<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_12, [In0], never, Out>;
  degrees: Functions["rad2deg"];
  sqrt<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  cbrt<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_12, [In0], never, Out>;
  hypot<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_12, [In0, In1], never, Out>;
  exp<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  exp2<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  expm1<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  log<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  log2<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  log10<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  log1p<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  logaddexp<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_12, [In0, In1], never, Out>;
  logaddexp2<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_12, [In0, In1], never, Out>;
  xlogy<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_12, [In0, In1], never, Out>;
  sigmoid<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_12, [In0], never, Out>;
  expit: Functions["sigmoid"];
  erf<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_12, [In0], never, Out>;
  erfc<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_12, [In0], never, Out>;
  lgamma<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_12, [In0], never, Out>;
  gammaln: Functions["lgamma"];
  sin<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  cos<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  tan<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  asin<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  arcsin: Functions["asin"];
  acos<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  arccos: Functions["acos"];
  atan<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  arctan: Functions["atan"];
  atan2<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_12, [In0, In1], never, Out>;
  arctan2: Functions["atan2"];
  sinh<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  cosh<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  tanh<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  asinh<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  arcsinh: Functions["asinh"];
  acosh<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  arccosh: Functions["acosh"];
  atanh<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  arctanh: Functions["atanh"];
  conj<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_3, [In0], never, Out>;
  conjugate: Functions["conj"];
  real<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_11, [In0], never, Out>;
  imag<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_11, [In0], never, Out>;
  angle<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_14, [In0], never, Out>;
  complex<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(re: In0, im: In1, options?: { out?: Out }): Result<typeof RESULTS_15, [In0, In1], never, Out>;
  cast<In0 extends DeviceBuffer, D extends Dtype = never, Out extends DeviceBuffer = never>(x: In0, options: { dtype: D; out?: Out }): Result<typeof RESULTS_0, [In0], D, Out>;
  copy<In0 extends Operand, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Result<typeof RESULTS_0, [In0], never, Out>;
  arange<D extends Dtype = "f32", Out extends DeviceBuffer = never>(options: { start?: Scalar; stop: Scalar; step?: Scalar; dtype?: D; out?: Out }): Result<typeof RESULTS_5, [], D, Out>;
  linspace<D extends Dtype = "f32", Out extends DeviceBuffer = never>(options: { start: Scalar; stop: Scalar; num: Scalar; endpoint?: boolean; dtype?: D; out?: Out }): Result<typeof RESULTS_12, [], D, Out>;
  matmul<In0 extends DeviceBuffer, In1 extends DeviceBuffer, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_0, [In0, In1], never, Out>;
  tensordot<In0 extends DeviceBuffer, In1 extends DeviceBuffer, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { axes?: List; out?: Out }): Result<typeof RESULTS_0, [In0, In1], never, Out>;
  einsum<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: readonly In0[], options: { subscripts: string; out?: Out }): Result<typeof RESULTS_0, [In0, In0], never, Out>;
  solve<In0 extends DeviceBuffer, In1 extends DeviceBuffer, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_18, [In0, In1], never, Out>;
  cholesky<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(a: In0, options?: { upper?: boolean; out?: Out }): Result<typeof RESULTS_18, [In0], never, Out>;
  fft<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options?: { axis?: Scalar; n?: Scalar; norm?: "backward" | "ortho" | "forward"; out?: Out }): Result<typeof RESULTS_19, [In0], never, Out>;
  ifft<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options?: { axis?: Scalar; n?: Scalar; norm?: "backward" | "ortho" | "forward"; out?: Out }): Result<typeof RESULTS_19, [In0], never, Out>;
  rfft<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options?: { axis?: Scalar; n?: Scalar; norm?: "backward" | "ortho" | "forward"; out?: Out }): Result<typeof RESULTS_15, [In0], never, Out>;
  irfft<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options?: { axis?: Scalar; n?: Scalar; norm?: "backward" | "ortho" | "forward"; out?: Out }): Result<typeof RESULTS_20, [In0], never, Out>;
  hfft<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options?: { axis?: Scalar; n?: Scalar; norm?: "backward" | "ortho" | "forward"; out?: Out }): Result<typeof RESULTS_20, [In0], never, Out>;
  ihfft<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options?: { axis?: Scalar; n?: Scalar; norm?: "backward" | "ortho" | "forward"; out?: Out }): Result<typeof RESULTS_15, [In0], never, Out>;
  fftn<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options?: { axes?: List; s?: List; norm?: "backward" | "ortho" | "forward"; out?: Out }): Result<typeof RESULTS_19, [In0], never, Out>;
  ifftn<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options?: { axes?: List; s?: List; norm?: "backward" | "ortho" | "forward"; out?: Out }): Result<typeof RESULTS_19, [In0], never, Out>;
  rfftn<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options?: { axes?: List; s?: List; norm?: "backward" | "ortho" | "forward"; out?: Out }): Result<typeof RESULTS_15, [In0], never, Out>;
  irfftn<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options?: { axes?: List; s?: List; norm?: "backward" | "ortho" | "forward"; out?: Out }): Result<typeof RESULTS_20, [In0], never, Out>;
  sum<In0 extends DeviceBuffer, D extends Dtype = never, Out extends DeviceBuffer = never>(x: In0, options?: { axis?: List; keepdims?: boolean; dtype?: D; out?: Out }): Result<typeof RESULTS_21, [In0], D, Out>;
  nansum<In0 extends DeviceBuffer, D extends Dtype = never, Out extends DeviceBuffer = never>(x: In0, options?: { axis?: List; keepdims?: boolean; dtype?: D; out?: Out }): Result<typeof RESULTS_21, [In0], D, Out>;
  prod<In0 extends DeviceBuffer, D extends Dtype = never, Out extends DeviceBuffer = never>(x: In0, options?: { axis?: List; keepdims?: boolean; dtype?: D; out?: Out }): Result<typeof RESULTS_21, [In0], D, Out>;
  nanprod<In0 extends DeviceBuffer, D extends Dtype = never, Out extends DeviceBuffer = never>(x: In0, options?: { axis?: List; keepdims?: boolean; dtype?: D; out?: Out }): Result<typeof RESULTS_21, [In0], D, Out>;
  mean<In0 extends DeviceBuffer, D extends Dtype = never, Out extends DeviceBuffer = never>(x: In0, options?: { axis?: List; keepdims?: boolean; dtype?: D; out?: Out }): Result<typeof RESULTS_2, [In0], D, Out>;
  nanmean<In0 extends DeviceBuffer, D extends Dtype = never, Out extends DeviceBuffer = never>(x: In0, options?: { axis?: List; keepdims?: boolean; dtype?: D; out?: Out }): Result<typeof RESULTS_2, [In0], D, Out>;
  var<In0 extends DeviceBuffer, D extends Dtype = never, Out extends DeviceBuffer = never>(x: In0, options?: { axis?: List; keepdims?: boolean; dtype?: D; correction?: Scalar; out?: Out }): Result<typeof RESULTS_22, [In0], D, Out>;
  nanvar<In0 extends DeviceBuffer, D extends Dtype = never, Out extends DeviceBuffer = never>(x: In0, options?: { axis?: List; keepdims?: boolean; dtype?: D; correction?: Scalar; out?: Out }): Result<typeof RESULTS_22, [In0], D, Out>;
  std<In0 extends DeviceBuffer, D extends Dtype = never, Out extends DeviceBuffer = never>(x: In0, options?: { axis?: List; keepdims?: boolean; dtype?: D; correction?: Scalar; out?: Out }): Result<typeof RESULTS_22, [In0], D, Out>;
  nanstd<In0 extends DeviceBuffer, D extends Dtype = never, Out extends DeviceBuffer = never>(x: In0, options?: { axis?: List; keepdims?: boolean; dtype?: D; correction?: Scalar; out?: Out }): Result<typeof RESULTS_22, [In0], D, Out>;
  min<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options?: { axis?: List; keepdims?: boolean; out?: Out }): Result<typeof RESULTS_7, [In0], never, Out>;
  nanmin<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options?: { axis?: List; keepdims?: boolean; out?: Out }): Result<typeof RESULTS_7, [In0], never, Out>;
  max<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options?: { axis?: List; keepdims?: boolean; out?: Out }): Result<typeof RESULTS_7, [In0], never, Out>;
  nanmax<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options?: { axis?: List; keepdims?: boolean; out?: Out }): Result<typeof RESULTS_7, [In0], never, Out>;
  argmin<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options?: { axis?: List; keepdims?: boolean; out?: Out }): Result<typeof RESULTS_23, [In0], never, Out>;
  nanargmin<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options?: { axis?: List; keepdims?: boolean; out?: Out }): Result<typeof RESULTS_23, [In0], never, Out>;
  argmax<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options?: { axis?: List; keepdims?: boolean; out?: Out }): Result<typeof RESULTS_23, [In0], never, Out>;
  nanargmax<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options?: { axis?: List; keepdims?: boolean; out?: Out }): Result<typeof RESULTS_23, [In0], never, Out>;
  any<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options?: { axis?: List; keepdims?: boolean; out?: Out }): Result<typeof RESULTS_8, [In0], never, Out>;
  all<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options?: { axis?: List; keepdims?: boolean; out?: Out }): Result<typeof RESULTS_8, [In0], never, Out>;
  countNonzero<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options?: { axis?: List; keepdims?: boolean; out?: Out }): Result<typeof RESULTS_24, [In0], never, Out>;
  vectorNorm<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options?: { axis?: List; keepdims?: boolean; ord?: Scalar; out?: Out }): Result<typeof RESULTS_22, [In0], never, Out>;
  dot<In0 extends DeviceBuffer, In1 extends DeviceBuffer, Out extends DeviceBuffer = never>(a: In0, b: In1, options?: { axis?: List; keepdims?: boolean; out?: Out }): Result<typeof RESULTS_3, [In0, In1], never, Out>;
  cumsum<In0 extends DeviceBuffer, D extends Dtype = never, Out extends DeviceBuffer = never>(x: In0, options?: { axis?: Scalar; dtype?: D; include_initial?: boolean; out?: Out }): Result<typeof RESULTS_21, [In0], D, Out>;
  cumulativeSum: Functions["cumsum"];
  nancumsum<In0 extends DeviceBuffer, D extends Dtype = never, Out extends DeviceBuffer = never>(x: In0, options?: { axis?: Scalar; dtype?: D; include_initial?: boolean; out?: Out }): Result<typeof RESULTS_21, [In0], D, Out>;
  cumprod<In0 extends DeviceBuffer, D extends Dtype = never, Out extends DeviceBuffer = never>(x: In0, options?: { axis?: Scalar; dtype?: D; include_initial?: boolean; out?: Out }): Result<typeof RESULTS_21, [In0], D, Out>;
  cumulativeProd: Functions["cumprod"];
  nancumprod<In0 extends DeviceBuffer, D extends Dtype = never, Out extends DeviceBuffer = never>(x: In0, options?: { axis?: Scalar; dtype?: D; include_initial?: boolean; out?: Out }): Result<typeof RESULTS_21, [In0], D, Out>;
  histogram<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options?: { bins?: List; range?: List; out?: Out }): Result<typeof RESULTS_23, [In0], never, Out>;
  transpose<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options?: { axes?: List; out?: Out }): Result<typeof RESULTS_0, [In0], never, Out>;
  frame<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options: { length: Scalar; hop: Scalar; out?: Out }): Result<typeof RESULTS_0, [In0], never, Out>;
  take<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(table: In0, indices: DeviceBuffer, options?: { axis?: Scalar; mode?: "raise" | "wrap" | "clip"; out?: Out }): Result<typeof RESULTS_0, [In0], never, Out>;
  gather<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, indices: readonly DeviceBuffer[], options?: { axis?: Scalar; mode?: "raise" | "wrap" | "clip"; out?: Out }): Result<typeof RESULTS_0, [In0], never, Out>;
  scatter<Out extends DeviceBuffer>(target: Out, values: Operand, indices: readonly DeviceBuffer[], options?: { axis?: Scalar; mode?: "raise" | "wrap" | "clip"; combine?: "set" | "add" | "sub" | "mul" | "minimum" | "maximum" | "bitwise_and" | "bitwise_or" | "bitwise_xor" }): Out;
  takeAlongAxis<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, indices: DeviceBuffer, options?: { axis?: Scalar; mode?: "raise" | "wrap" | "clip"; out?: Out }): Result<typeof RESULTS_0, [In0], never, Out>;
  putAlongAxis<Out extends DeviceBuffer>(target: Out, values: Operand, indices: DeviceBuffer, options?: { axis?: Scalar; mode?: "raise" | "wrap" | "clip"; combine?: "set" | "add" | "sub" | "mul" | "minimum" | "maximum" | "bitwise_and" | "bitwise_or" | "bitwise_xor" }): Out;
  gatherMask<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, mask: DeviceBuffer, options?: { axis?: Scalar; out?: Out }): Promise<Result<typeof RESULTS_0, [In0], never, Out>>;
  scatterMask<Out extends DeviceBuffer>(target: Out, values: Operand, mask: DeviceBuffer, options?: { axis?: Scalar }): Out;
  nonzero<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options?: { out?: Out }): Promise<Result<typeof RESULTS_24, [In0], never, Out>>;
  bincount<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options?: { minlength?: Scalar; out?: Out }): Promise<Result<typeof RESULTS_25, [In0], never, Out>>;
  bincountWeighted<In1 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: DeviceBuffer, weights: In1, options?: { minlength?: Scalar; out?: Out }): Promise<Result<typeof RESULTS_3, [In1], never, Out>>;
  concatenate<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: readonly In0[], options?: { axis?: Scalar; out?: Out }): Result<typeof RESULTS_0, [In0, In0], never, Out>;
  concat: Functions["concatenate"];
  stack<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: readonly In0[], options?: { axis?: Scalar; out?: Out }): Result<typeof RESULTS_0, [In0, In0], never, Out>;
  repeat<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options: { repeats: Scalar; axis?: Scalar; out?: Out }): Result<typeof RESULTS_0, [In0], never, Out>;
  repeatCounts<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, counts: DeviceBuffer, options?: { axis?: Scalar; out?: Out }): Promise<Result<typeof RESULTS_0, [In0], never, Out>>;
  pad<In0 extends DeviceBuffer, In1 extends Operand, Out extends DeviceBuffer = never>(x: In0, value: In1, options: { widths: List; mode?: "constant" | "edge" | "reflect" | "symmetric" | "wrap"; out?: Out }): Result<typeof RESULTS_0, [In0, In1], never, Out>;
  roll<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options: { shifts: List; out?: Out }): Result<typeof RESULTS_0, [In0], never, Out>;
  tile<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options: { reps: List; out?: Out }): Result<typeof RESULTS_0, [In0], never, Out>;
  tril<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options?: { k?: Scalar; out?: Out }): Result<typeof RESULTS_0, [In0], never, Out>;
  triu<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options?: { k?: Scalar; out?: Out }): Result<typeof RESULTS_0, [In0], never, Out>;
  eye<D extends Dtype = "f32", Out extends DeviceBuffer = never>(options: { rows: Scalar; columns?: Scalar; k?: Scalar; dtype?: D; out?: Out }): Result<typeof RESULTS_0, [], D, Out>;
  diag<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options?: { k?: Scalar; out?: Out }): Result<typeof RESULTS_0, [In0], never, Out>;
  sort<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options?: { axis?: Scalar; descending?: boolean; out?: Out }): Result<typeof RESULTS_7, [In0], never, Out>;
  argsort<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options?: { axis?: Scalar; descending?: boolean; out?: Out }): Result<typeof RESULTS_23, [In0], never, Out>;
  topk<In0 extends DeviceBuffer>(x: In0, options: { k: Scalar; axis?: Scalar; largest?: boolean }): [values: Result<typeof RESULTS_7, [In0], never>, indices: Result<typeof RESULTS_23, [In0], never>];
  topK: Functions["topk"];
  argtopk<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options: { k: Scalar; axis?: Scalar; largest?: boolean; out?: Out }): Result<typeof RESULTS_23, [In0], never, Out>;
  argpartition<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options: { kth: Scalar; axis?: Scalar; out?: Out }): Result<typeof RESULTS_23, [In0], never, Out>;
  searchsorted<In0 extends DeviceBuffer, In1 extends DeviceBuffer, Out extends DeviceBuffer = never>(sorted: In0, values: In1, options?: { side?: "left" | "right"; out?: Out }): Result<typeof RESULTS_23, [In0, In1], never, Out>;
  isin<In0 extends DeviceBuffer, In1 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, test: In1, options?: { invert?: boolean; out?: Out }): Result<typeof RESULTS_9, [In0, In1], never, Out>;
  unique<In0 extends DeviceBuffer>(x: In0, options?: { equal_nan?: boolean }): Promise<[values: Result<typeof RESULTS_7, [In0], never>, index: Result<typeof RESULTS_23, [In0], never>, inverse: Result<typeof RESULTS_23, [In0], never>, counts: Result<typeof RESULTS_23, [In0], never>]>;
  median<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options?: { axis?: Scalar; keepdims?: boolean; skip_nan?: boolean; out?: Out }): Result<typeof RESULTS_26, [In0], never, Out>;
  quantile<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(x: In0, options: { q: List; axis?: Scalar; keepdims?: boolean; skip_nan?: boolean; method?: "linear" | "lower" | "higher" | "nearest" | "midpoint"; out?: Out }): Result<typeof RESULTS_26, [In0], never, Out>;
  conv2d<In0 extends DeviceBuffer, In1 extends DeviceBuffer, Out extends DeviceBuffer = never>(image: In0, kernel: In1, options?: { address?: "clamp" | "wrap" | "mirror" | "border"; out?: Out }): Result<typeof RESULTS_13, [In0, In1], never, Out>;
  gaussianBlur<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(image: In0, options: { sigma: List; address?: "clamp" | "wrap" | "mirror" | "border"; truncate?: Scalar; out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  readonly window: {
    hann<D extends Dtype = "f32", Out extends DeviceBuffer = never>(options: { length: Scalar; periodic?: boolean; dtype?: D; out?: Out }): Result<typeof RESULTS_12, [], D, Out>;
    hamming<D extends Dtype = "f32", Out extends DeviceBuffer = never>(options: { length: Scalar; periodic?: boolean; dtype?: D; out?: Out }): Result<typeof RESULTS_12, [], D, Out>;
    blackman<D extends Dtype = "f32", Out extends DeviceBuffer = never>(options: { length: Scalar; periodic?: boolean; dtype?: D; out?: Out }): Result<typeof RESULTS_12, [], D, Out>;
  };
  readonly random: {
    uniform<D extends Dtype = "f32", Out extends DeviceBuffer = never>(options: { shape: List; seed: Scalar; stream?: Scalar; low?: Scalar; high?: Scalar; dtype?: D; out?: Out }): Result<typeof RESULTS_16, [], D, Out>;
    normal<D extends Dtype = "f32", Out extends DeviceBuffer = never>(options: { shape: List; seed: Scalar; stream?: Scalar; loc?: Scalar; scale?: Scalar; dtype?: D; out?: Out }): Result<typeof RESULTS_16, [], D, Out>;
    integers<D extends Dtype = "i64", Out extends DeviceBuffer = never>(options: { shape: List; seed: Scalar; stream?: Scalar; low?: Scalar; high: Scalar; endpoint?: boolean; dtype?: D; out?: Out }): Result<typeof RESULTS_6, [], D, Out>;
    permutation<D extends Dtype = "i64", Out extends DeviceBuffer = never>(options: { n: Scalar; seed: Scalar; stream?: Scalar; count?: Scalar; dtype?: D; out?: Out }): Result<typeof RESULTS_6, [], D, Out>;
    bits<D extends Dtype = "u32", Out extends DeviceBuffer = never>(options: { shape: List; seed: Scalar; stream?: Scalar; counter?: Scalar; dtype?: D; out?: Out }): Result<typeof RESULTS_17, [], D, Out>;
  };
}

/** The same as methods of their first argument. */
export interface Methods {
  add<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_0, [In0, In1], never, Out>;
  sub<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_1, [In0, In1], never, Out>;
  subtract: Methods["sub"];
  mul<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_0, [In0, In1], never, Out>;
  multiply: Methods["mul"];
  div<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_2, [In0, In1], never, Out>;
  divide: Methods["div"];
  trueDivide: Methods["div"];
  pow<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_3, [In0, In1], never, Out>;
  power: Methods["pow"];
  floatPower<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_4, [In0, In1], never, Out>;
  floorDivide<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_5, [In0, In1], never, Out>;
  remainder<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_5, [In0, In1], never, Out>;
  mod: Methods["remainder"];
  fmod<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_5, [In0, In1], never, Out>;
  gcd<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_6, [In0, In1], never, Out>;
  lcm<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_6, [In0, In1], never, Out>;
  minimum<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_7, [In0, In1], never, Out>;
  maximum<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_7, [In0, In1], never, Out>;
  fmin<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_7, [In0, In1], never, Out>;
  fmax<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_7, [In0, In1], never, Out>;
  clip<In0 extends Operand, In1 extends Operand, In2 extends Operand, Out extends DeviceBuffer = never>(this: In0, min: In1, max: In2, options?: { out?: Out }): Result<typeof RESULTS_7, [In0, In1, In2], never, Out>;
  axpy<In0 extends Operand, In1 extends Operand, In2 extends Operand, Out extends DeviceBuffer = never>(this: In0, x: In1, y: In2, options?: { out?: Out }): Result<typeof RESULTS_3, [In0, In1, In2], never, Out>;
  eq<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_8, [In0, In1], never, Out>;
  equal: Methods["eq"];
  ne<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_8, [In0, In1], never, Out>;
  notEqual: Methods["ne"];
  lt<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_9, [In0, In1], never, Out>;
  less: Methods["lt"];
  le<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_9, [In0, In1], never, Out>;
  lessEqual: Methods["le"];
  gt<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_9, [In0, In1], never, Out>;
  greater: Methods["gt"];
  ge<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_9, [In0, In1], never, Out>;
  greaterEqual: Methods["ge"];
  logicalAnd<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_8, [In0, In1], never, Out>;
  logicalOr<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_8, [In0, In1], never, Out>;
  logicalXor<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_8, [In0, In1], never, Out>;
  logicalNot<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_8, [In0], never, Out>;
  isnan<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_8, [In0], never, Out>;
  isinf<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_8, [In0], never, Out>;
  isfinite<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_8, [In0], never, Out>;
  signbit<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_9, [In0], never, Out>;
  where<In1 extends Operand, In2 extends Operand, Out extends DeviceBuffer = never>(this: Operand, a: In1, b: In2, options?: { out?: Out }): Result<typeof RESULTS_0, [In1, In2], never, Out>;
  bitwiseAnd<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_10, [In0, In1], never, Out>;
  bitwiseOr<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_10, [In0, In1], never, Out>;
  bitwiseXor<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_10, [In0, In1], never, Out>;
  bitwiseInvert<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_10, [In0], never, Out>;
  invert: Methods["bitwiseInvert"];
  bitwiseNot: Methods["bitwiseInvert"];
  bitwiseLeftShift<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_6, [In0, In1], never, Out>;
  leftShift: Methods["bitwiseLeftShift"];
  bitwiseRightShift<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_6, [In0, In1], never, Out>;
  rightShift: Methods["bitwiseRightShift"];
  neg<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_1, [In0], never, Out>;
  negative: Methods["neg"];
  positive<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_1, [In0], never, Out>;
  abs<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_11, [In0], never, Out>;
  absolute: Methods["abs"];
  fabs<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_12, [In0], never, Out>;
  sign<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_1, [In0], never, Out>;
  square<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_3, [In0], never, Out>;
  reciprocal<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_3, [In0], never, Out>;
  relu<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_5, [In0], never, Out>;
  floor<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_7, [In0], never, Out>;
  ceil<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_7, [In0], never, Out>;
  trunc<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_7, [In0], never, Out>;
  round<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_3, [In0], never, Out>;
  rint<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  copysign<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_12, [In0, In1], never, Out>;
  nextafter<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_12, [In0, In1], never, Out>;
  heaviside<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_12, [In0, In1], never, Out>;
  deg2rad<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_12, [In0], never, Out>;
  radians: Methods["deg2rad"];
  rad2deg<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_12, [In0], never, Out>;
  degrees: Methods["rad2deg"];
  sqrt<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  cbrt<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_12, [In0], never, Out>;
  hypot<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_12, [In0, In1], never, Out>;
  exp<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  exp2<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  expm1<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  log<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  log2<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  log10<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  log1p<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  logaddexp<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_12, [In0, In1], never, Out>;
  logaddexp2<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_12, [In0, In1], never, Out>;
  xlogy<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_12, [In0, In1], never, Out>;
  sigmoid<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_12, [In0], never, Out>;
  expit: Methods["sigmoid"];
  erf<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_12, [In0], never, Out>;
  erfc<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_12, [In0], never, Out>;
  lgamma<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_12, [In0], never, Out>;
  gammaln: Methods["lgamma"];
  sin<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  cos<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  tan<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  asin<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  arcsin: Methods["asin"];
  acos<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  arccos: Methods["acos"];
  atan<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  arctan: Methods["atan"];
  atan2<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_12, [In0, In1], never, Out>;
  arctan2: Methods["atan2"];
  sinh<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  cosh<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  tanh<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  asinh<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  arcsinh: Methods["asinh"];
  acosh<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  arccosh: Methods["acosh"];
  atanh<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
  arctanh: Methods["atanh"];
  conj<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_3, [In0], never, Out>;
  conjugate: Methods["conj"];
  real<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_11, [In0], never, Out>;
  imag<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_11, [In0], never, Out>;
  angle<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_14, [In0], never, Out>;
  complex<In0 extends Operand, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, im: In1, options?: { out?: Out }): Result<typeof RESULTS_15, [In0, In1], never, Out>;
  cast<In0 extends DeviceBuffer, D extends Dtype = never, Out extends DeviceBuffer = never>(this: In0, options: { dtype: D; out?: Out }): Result<typeof RESULTS_0, [In0], D, Out>;
  copy<In0 extends Operand, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Result<typeof RESULTS_0, [In0], never, Out>;
  matmul<In0 extends DeviceBuffer, In1 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_0, [In0, In1], never, Out>;
  tensordot<In0 extends DeviceBuffer, In1 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { axes?: List; out?: Out }): Result<typeof RESULTS_0, [In0, In1], never, Out>;
  solve<In0 extends DeviceBuffer, In1 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { out?: Out }): Result<typeof RESULTS_18, [In0, In1], never, Out>;
  cholesky<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options?: { upper?: boolean; out?: Out }): Result<typeof RESULTS_18, [In0], never, Out>;
  fft<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options?: { axis?: Scalar; n?: Scalar; norm?: "backward" | "ortho" | "forward"; out?: Out }): Result<typeof RESULTS_19, [In0], never, Out>;
  ifft<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options?: { axis?: Scalar; n?: Scalar; norm?: "backward" | "ortho" | "forward"; out?: Out }): Result<typeof RESULTS_19, [In0], never, Out>;
  rfft<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options?: { axis?: Scalar; n?: Scalar; norm?: "backward" | "ortho" | "forward"; out?: Out }): Result<typeof RESULTS_15, [In0], never, Out>;
  irfft<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options?: { axis?: Scalar; n?: Scalar; norm?: "backward" | "ortho" | "forward"; out?: Out }): Result<typeof RESULTS_20, [In0], never, Out>;
  hfft<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options?: { axis?: Scalar; n?: Scalar; norm?: "backward" | "ortho" | "forward"; out?: Out }): Result<typeof RESULTS_20, [In0], never, Out>;
  ihfft<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options?: { axis?: Scalar; n?: Scalar; norm?: "backward" | "ortho" | "forward"; out?: Out }): Result<typeof RESULTS_15, [In0], never, Out>;
  fftn<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options?: { axes?: List; s?: List; norm?: "backward" | "ortho" | "forward"; out?: Out }): Result<typeof RESULTS_19, [In0], never, Out>;
  ifftn<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options?: { axes?: List; s?: List; norm?: "backward" | "ortho" | "forward"; out?: Out }): Result<typeof RESULTS_19, [In0], never, Out>;
  rfftn<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options?: { axes?: List; s?: List; norm?: "backward" | "ortho" | "forward"; out?: Out }): Result<typeof RESULTS_15, [In0], never, Out>;
  irfftn<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options?: { axes?: List; s?: List; norm?: "backward" | "ortho" | "forward"; out?: Out }): Result<typeof RESULTS_20, [In0], never, Out>;
  sum<In0 extends DeviceBuffer, D extends Dtype = never, Out extends DeviceBuffer = never>(this: In0, options?: { axis?: List; keepdims?: boolean; dtype?: D; out?: Out }): Result<typeof RESULTS_21, [In0], D, Out>;
  nansum<In0 extends DeviceBuffer, D extends Dtype = never, Out extends DeviceBuffer = never>(this: In0, options?: { axis?: List; keepdims?: boolean; dtype?: D; out?: Out }): Result<typeof RESULTS_21, [In0], D, Out>;
  prod<In0 extends DeviceBuffer, D extends Dtype = never, Out extends DeviceBuffer = never>(this: In0, options?: { axis?: List; keepdims?: boolean; dtype?: D; out?: Out }): Result<typeof RESULTS_21, [In0], D, Out>;
  nanprod<In0 extends DeviceBuffer, D extends Dtype = never, Out extends DeviceBuffer = never>(this: In0, options?: { axis?: List; keepdims?: boolean; dtype?: D; out?: Out }): Result<typeof RESULTS_21, [In0], D, Out>;
  mean<In0 extends DeviceBuffer, D extends Dtype = never, Out extends DeviceBuffer = never>(this: In0, options?: { axis?: List; keepdims?: boolean; dtype?: D; out?: Out }): Result<typeof RESULTS_2, [In0], D, Out>;
  nanmean<In0 extends DeviceBuffer, D extends Dtype = never, Out extends DeviceBuffer = never>(this: In0, options?: { axis?: List; keepdims?: boolean; dtype?: D; out?: Out }): Result<typeof RESULTS_2, [In0], D, Out>;
  var<In0 extends DeviceBuffer, D extends Dtype = never, Out extends DeviceBuffer = never>(this: In0, options?: { axis?: List; keepdims?: boolean; dtype?: D; correction?: Scalar; out?: Out }): Result<typeof RESULTS_22, [In0], D, Out>;
  nanvar<In0 extends DeviceBuffer, D extends Dtype = never, Out extends DeviceBuffer = never>(this: In0, options?: { axis?: List; keepdims?: boolean; dtype?: D; correction?: Scalar; out?: Out }): Result<typeof RESULTS_22, [In0], D, Out>;
  std<In0 extends DeviceBuffer, D extends Dtype = never, Out extends DeviceBuffer = never>(this: In0, options?: { axis?: List; keepdims?: boolean; dtype?: D; correction?: Scalar; out?: Out }): Result<typeof RESULTS_22, [In0], D, Out>;
  nanstd<In0 extends DeviceBuffer, D extends Dtype = never, Out extends DeviceBuffer = never>(this: In0, options?: { axis?: List; keepdims?: boolean; dtype?: D; correction?: Scalar; out?: Out }): Result<typeof RESULTS_22, [In0], D, Out>;
  min<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options?: { axis?: List; keepdims?: boolean; out?: Out }): Result<typeof RESULTS_7, [In0], never, Out>;
  nanmin<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options?: { axis?: List; keepdims?: boolean; out?: Out }): Result<typeof RESULTS_7, [In0], never, Out>;
  max<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options?: { axis?: List; keepdims?: boolean; out?: Out }): Result<typeof RESULTS_7, [In0], never, Out>;
  nanmax<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options?: { axis?: List; keepdims?: boolean; out?: Out }): Result<typeof RESULTS_7, [In0], never, Out>;
  argmin<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options?: { axis?: List; keepdims?: boolean; out?: Out }): Result<typeof RESULTS_23, [In0], never, Out>;
  nanargmin<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options?: { axis?: List; keepdims?: boolean; out?: Out }): Result<typeof RESULTS_23, [In0], never, Out>;
  argmax<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options?: { axis?: List; keepdims?: boolean; out?: Out }): Result<typeof RESULTS_23, [In0], never, Out>;
  nanargmax<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options?: { axis?: List; keepdims?: boolean; out?: Out }): Result<typeof RESULTS_23, [In0], never, Out>;
  any<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options?: { axis?: List; keepdims?: boolean; out?: Out }): Result<typeof RESULTS_8, [In0], never, Out>;
  all<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options?: { axis?: List; keepdims?: boolean; out?: Out }): Result<typeof RESULTS_8, [In0], never, Out>;
  countNonzero<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options?: { axis?: List; keepdims?: boolean; out?: Out }): Result<typeof RESULTS_24, [In0], never, Out>;
  vectorNorm<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options?: { axis?: List; keepdims?: boolean; ord?: Scalar; out?: Out }): Result<typeof RESULTS_22, [In0], never, Out>;
  dot<In0 extends DeviceBuffer, In1 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, b: In1, options?: { axis?: List; keepdims?: boolean; out?: Out }): Result<typeof RESULTS_3, [In0, In1], never, Out>;
  cumsum<In0 extends DeviceBuffer, D extends Dtype = never, Out extends DeviceBuffer = never>(this: In0, options?: { axis?: Scalar; dtype?: D; include_initial?: boolean; out?: Out }): Result<typeof RESULTS_21, [In0], D, Out>;
  cumulativeSum: Methods["cumsum"];
  nancumsum<In0 extends DeviceBuffer, D extends Dtype = never, Out extends DeviceBuffer = never>(this: In0, options?: { axis?: Scalar; dtype?: D; include_initial?: boolean; out?: Out }): Result<typeof RESULTS_21, [In0], D, Out>;
  cumprod<In0 extends DeviceBuffer, D extends Dtype = never, Out extends DeviceBuffer = never>(this: In0, options?: { axis?: Scalar; dtype?: D; include_initial?: boolean; out?: Out }): Result<typeof RESULTS_21, [In0], D, Out>;
  cumulativeProd: Methods["cumprod"];
  nancumprod<In0 extends DeviceBuffer, D extends Dtype = never, Out extends DeviceBuffer = never>(this: In0, options?: { axis?: Scalar; dtype?: D; include_initial?: boolean; out?: Out }): Result<typeof RESULTS_21, [In0], D, Out>;
  histogram<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options?: { bins?: List; range?: List; out?: Out }): Result<typeof RESULTS_23, [In0], never, Out>;
  frame<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options: { length: Scalar; hop: Scalar; out?: Out }): Result<typeof RESULTS_0, [In0], never, Out>;
  take<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, indices: DeviceBuffer, options?: { axis?: Scalar; mode?: "raise" | "wrap" | "clip"; out?: Out }): Result<typeof RESULTS_0, [In0], never, Out>;
  gather<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, indices: readonly DeviceBuffer[], options?: { axis?: Scalar; mode?: "raise" | "wrap" | "clip"; out?: Out }): Result<typeof RESULTS_0, [In0], never, Out>;
  scatter<Out extends DeviceBuffer>(this: Out, values: Operand, indices: readonly DeviceBuffer[], options?: { axis?: Scalar; mode?: "raise" | "wrap" | "clip"; combine?: "set" | "add" | "sub" | "mul" | "minimum" | "maximum" | "bitwise_and" | "bitwise_or" | "bitwise_xor" }): Out;
  takeAlongAxis<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, indices: DeviceBuffer, options?: { axis?: Scalar; mode?: "raise" | "wrap" | "clip"; out?: Out }): Result<typeof RESULTS_0, [In0], never, Out>;
  putAlongAxis<Out extends DeviceBuffer>(this: Out, values: Operand, indices: DeviceBuffer, options?: { axis?: Scalar; mode?: "raise" | "wrap" | "clip"; combine?: "set" | "add" | "sub" | "mul" | "minimum" | "maximum" | "bitwise_and" | "bitwise_or" | "bitwise_xor" }): Out;
  gatherMask<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, mask: DeviceBuffer, options?: { axis?: Scalar; out?: Out }): Promise<Result<typeof RESULTS_0, [In0], never, Out>>;
  scatterMask<Out extends DeviceBuffer>(this: Out, values: Operand, mask: DeviceBuffer, options?: { axis?: Scalar }): Out;
  nonzero<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options?: { out?: Out }): Promise<Result<typeof RESULTS_24, [In0], never, Out>>;
  bincount<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options?: { minlength?: Scalar; out?: Out }): Promise<Result<typeof RESULTS_25, [In0], never, Out>>;
  bincountWeighted<In1 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: DeviceBuffer, weights: In1, options?: { minlength?: Scalar; out?: Out }): Promise<Result<typeof RESULTS_3, [In1], never, Out>>;
  repeat<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options: { repeats: Scalar; axis?: Scalar; out?: Out }): Result<typeof RESULTS_0, [In0], never, Out>;
  repeatCounts<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, counts: DeviceBuffer, options?: { axis?: Scalar; out?: Out }): Promise<Result<typeof RESULTS_0, [In0], never, Out>>;
  pad<In0 extends DeviceBuffer, In1 extends Operand, Out extends DeviceBuffer = never>(this: In0, value: In1, options: { widths: List; mode?: "constant" | "edge" | "reflect" | "symmetric" | "wrap"; out?: Out }): Result<typeof RESULTS_0, [In0, In1], never, Out>;
  roll<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options: { shifts: List; out?: Out }): Result<typeof RESULTS_0, [In0], never, Out>;
  tile<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options: { reps: List; out?: Out }): Result<typeof RESULTS_0, [In0], never, Out>;
  tril<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options?: { k?: Scalar; out?: Out }): Result<typeof RESULTS_0, [In0], never, Out>;
  triu<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options?: { k?: Scalar; out?: Out }): Result<typeof RESULTS_0, [In0], never, Out>;
  diag<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options?: { k?: Scalar; out?: Out }): Result<typeof RESULTS_0, [In0], never, Out>;
  sort<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options?: { axis?: Scalar; descending?: boolean; out?: Out }): Result<typeof RESULTS_7, [In0], never, Out>;
  argsort<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options?: { axis?: Scalar; descending?: boolean; out?: Out }): Result<typeof RESULTS_23, [In0], never, Out>;
  topk<In0 extends DeviceBuffer>(this: In0, options: { k: Scalar; axis?: Scalar; largest?: boolean }): [values: Result<typeof RESULTS_7, [In0], never>, indices: Result<typeof RESULTS_23, [In0], never>];
  topK: Methods["topk"];
  argtopk<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options: { k: Scalar; axis?: Scalar; largest?: boolean; out?: Out }): Result<typeof RESULTS_23, [In0], never, Out>;
  argpartition<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options: { kth: Scalar; axis?: Scalar; out?: Out }): Result<typeof RESULTS_23, [In0], never, Out>;
  searchsorted<In0 extends DeviceBuffer, In1 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, values: In1, options?: { side?: "left" | "right"; out?: Out }): Result<typeof RESULTS_23, [In0, In1], never, Out>;
  isin<In0 extends DeviceBuffer, In1 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, test: In1, options?: { invert?: boolean; out?: Out }): Result<typeof RESULTS_9, [In0, In1], never, Out>;
  unique<In0 extends DeviceBuffer>(this: In0, options?: { equal_nan?: boolean }): Promise<[values: Result<typeof RESULTS_7, [In0], never>, index: Result<typeof RESULTS_23, [In0], never>, inverse: Result<typeof RESULTS_23, [In0], never>, counts: Result<typeof RESULTS_23, [In0], never>]>;
  median<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options?: { axis?: Scalar; keepdims?: boolean; skip_nan?: boolean; out?: Out }): Result<typeof RESULTS_26, [In0], never, Out>;
  quantile<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options: { q: List; axis?: Scalar; keepdims?: boolean; skip_nan?: boolean; method?: "linear" | "lower" | "higher" | "nearest" | "midpoint"; out?: Out }): Result<typeof RESULTS_26, [In0], never, Out>;
  conv2d<In0 extends DeviceBuffer, In1 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, kernel: In1, options?: { address?: "clamp" | "wrap" | "mirror" | "border"; out?: Out }): Result<typeof RESULTS_13, [In0, In1], never, Out>;
  gaussianBlur<In0 extends DeviceBuffer, Out extends DeviceBuffer = never>(this: In0, options: { sigma: List; address?: "clamp" | "wrap" | "mirror" | "border"; truncate?: Scalar; out?: Out }): Result<typeof RESULTS_13, [In0], never, Out>;
}

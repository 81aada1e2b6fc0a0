export type { Device, Limits, NamedBuffer, Priority, Status, Usage } from "./answers.js";
export { DeviceBuffer, type Element, type Range, type Shape } from "./buffer.js";
export { Connection, type ConnectOptions, connect } from "./connection.js";
export type { Arrays, Data, Dtype, Scalar, TypedArray } from "./dtype.js";
export { ClmuxError, type ErrorCode, type ErrorDetails } from "./error.js";
export type { BuildSettings } from "./headers.js";
export type { KernelArgument, Parameter } from "./kernel-argument.js";
export { type Grid, Program } from "./program.js";
export { DeviceEvent, Queue, type Times } from "./queue.js";

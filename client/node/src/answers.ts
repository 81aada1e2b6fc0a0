// What the daemon reports, under the keys of the wire protocol. A newer daemon may add keys.
import type { Dtype } from "./dtype.js";

export type Priority = "low" | "normal" | "high";

export interface Device {
  index: number;
  name: string;
  type: string;
  platform: string;
  default: boolean;
  compute_units: number;
  memory_bytes: number;
  max_buffer_bytes: number;
  local_memory_bytes: number;
  max_work_group_size: number;
  fp16: boolean;
  fp64: boolean;
  images: boolean;
  [key: string]: unknown;
}

export interface Limits {
  inline_bytes: number;
  message_bytes: number;
  buffer_bytes: number;
  [key: string]: number;
}

export interface Usage {
  live_bytes: number;
  peak_bytes: number;
  cached_bytes: number;
  [key: string]: unknown;
}

export interface Status {
  pool: Usage;
  clients: (Usage & { pid: number; name: string; objects: number; commands: number })[];
  device: Device;
  [key: string]: unknown;
}

export interface NamedBuffer {
  name: string;
  dtype: Dtype;
  shape: number[];
  count: number;
  bytes: number;
  readonly: boolean;
  persist: boolean;
  version: number;
  pid: number;
  /** Only a durable name has these. */
  durable?: true;
  loaded?: boolean;
  saved_version?: number;
  file?: string;
  damage?: string;
}

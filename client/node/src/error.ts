/** The codes of the wire protocol, then the client's own. A newer daemon may send others. */
export type ErrorCode =
  | "bad_message"
  | "unknown_method"
  | "invalid_argument"
  | "not_found"
  | "already_exists"
  | "type_mismatch"
  | "out_of_range"
  | "too_large"
  | "quota_exceeded"
  | "out_of_memory"
  | "build_failed"
  | "permission_denied"
  | "unsupported"
  | "busy"
  | "timed_out"
  | "device_error"
  | "disk_error"
  | "no_daemon"
  | "disconnected"
  | "protocol_error"
  | (string & {});

export interface ErrorDetails {
  /** The queued command that failed. */
  method?: string;
  /** Its number among the connection's messages, the id of its queue, and its own message. */
  sequence?: number;
  queue?: number;
  cause?: string;
  /** From `Connection.sync`: the errors of further queues that had halted. */
  others?: ClmuxError[];
  /** The OpenCL status with which the driver refused the call. */
  driver_status?: number;
  /** The compiler's log. */
  log?: string;
  /** A cause that a program can act on: "options", "header" or "binary". */
  reason?: string;
  /** The paths that a build asked for. */
  files?: (string | Uint8Array)[];
  requested?: number;
  used?: number;
  limit?: number;
}

export class ClmuxError extends Error {
  override readonly name = "ClmuxError";

  constructor(
    readonly code: ErrorCode,
    message: string,
    readonly details: ErrorDetails = {},
  ) {
    super(message);
  }
}

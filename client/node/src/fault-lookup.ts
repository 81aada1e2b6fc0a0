// Finds out from the daemon why a connection was closed without a word.
import { setTimeout as sleep } from "node:timers/promises";
import { dial } from "./dial.js";
import { ClmuxError } from "./error.js";
import { Rpc } from "./rpc.js";

/** Enough for the daemon's longest back-off and a new worker's start. */
const PATIENCE_MS = 3000;
const RETRY_MS = 50;

type Fault = {
  cause: string;
  kernel: string | null;
  client_pid: number | null;
  worker_pid: number;
  former_pids?: number[];
};

interface Health {
  faults: Fault[];
  workers: { pid: number }[];
}

function describe(fault: Fault): ClmuxError {
  const suspect =
    fault.kernel === null ? "" : ` (kernel "${fault.kernel}" of pid ${fault.client_pid})`;
  return new ClmuxError(
    "device_error",
    `${fault.cause}${suspect}; this worker's buffers are lost, so connect again`,
  );
}

/** The fault that ended this worker or a later heir of its clients, if there was one. */
export async function lookUpFault(
  path: string,
  workerPid: number,
): Promise<ClmuxError | undefined> {
  const rpc = new Rpc((await dial(path)).socket);
  const giveUp = () => rpc.end(new ClmuxError("disconnected", "the fault look-up has ended"));
  const deadline = setTimeout(giveUp, PATIENCE_MS);
  try {
    // The supervisor may learn of the worker's end a moment after we do.
    for (;;) {
      const { faults, workers } = await rpc.request<Health>("status");
      const fault = faults.find(
        (each) => each.worker_pid === workerPid || each.former_pids?.includes(workerPid),
      );
      if (fault) return describe(fault);
      if (!workers.some((each) => each.pid === workerPid)) return undefined;
      await sleep(RETRY_MS);
    }
  } finally {
    clearTimeout(deadline);
    giveUp();
  }
}

import { once } from "node:events";
import { createConnection, type Socket } from "node:net";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ClmuxError } from "./error.js";

const SYSTEM_SOCKET = "/run/clmux/socket";
const PATH_BYTES_MAX = 107;
const BACKLOG_RETRY_MS = 5;

async function dialPath(path: string): Promise<Socket | null> {
  // Node would cut a longer path short, and take an empty one for TCP.
  const length = Buffer.byteLength(path);
  if (length === 0 || length > PATH_BYTES_MAX)
    throw new ClmuxError(
      "invalid_argument",
      `the socket path "${path}" has ${length} bytes, but must have 1 to ${PATH_BYTES_MAX}`,
    );
  for (;;) {
    const socket = createConnection({ path });
    try {
      await once(socket, "connect");
      return socket;
    } catch (error) {
      const code = (error as NodeJS.ErrnoException).code;
      if (code === "ENOENT" || code === "ECONNREFUSED" || code === "ENOTDIR") return null;
      if (code === "EACCES" || code === "EPERM")
        throw new ClmuxError(
          "permission_denied",
          `this user may not connect to ${path}; check its owner, group and folder`,
        );
      if (code !== "EAGAIN") throw error;
      await sleep(BACKLOG_RETRY_MS);
    }
  }
}

/** Someone who names a socket wants that daemon, not whichever other one is running. */
export async function dial(path?: string): Promise<{ socket: Socket; path: string }> {
  const named = path ?? (process.env.CLMUX_SOCKET || undefined);
  const folder = process.env.XDG_RUNTIME_DIR;
  const usual = folder ? [`${folder}/clmux/socket`, SYSTEM_SOCKET] : [SYSTEM_SOCKET];
  const paths = named === undefined ? usual : [named];
  for (const each of paths) {
    const socket = await dialPath(each);
    if (socket) return { socket, path: resolve(each) };
  }
  const command = named === undefined ? "clmuxd" : `clmuxd --socket ${named}`;
  throw new ClmuxError(
    "no_daemon",
    `no daemon listens on ${paths.join(" or ")}; start one with \`${command}\``,
  );
}

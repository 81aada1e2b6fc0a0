// Reads the files that the daemon asks for while it looks for a program's headers.
import { readFile, realpath, stat } from "node:fs/promises";
import { ClmuxError } from "./error.js";

const HEADER_BYTES = 16 << 20;
const PATHS = 16384;

export interface BuildSettings {
  /** The source's own file: logs name it, and a quoted `#include` is looked for beside it. */
  path?: string;
  /** Headers by name, which come before any file. */
  headers?: Readonly<Record<string, string | Uint8Array>>;
}

interface FileEntry {
  path: Buffer;
  contents?: Buffer;
  folder?: Buffer;
  error?: string;
}

async function describe(path: Buffer): Promise<FileEntry> {
  try {
    const info = await stat(path);
    if (info.isDirectory()) return { path };
    if (!info.isFile()) return { path, error: "it is not a plain file" };
    if (info.size > HEADER_BYTES) return { path, error: "File too large" };
    const folder = Buffer.concat([path.subarray(0, path.lastIndexOf("/") + 1), Buffer.from(".")]);
    return { path, contents: await readFile(path), folder: await realpath(folder, "buffer") };
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    return code === "ENOENT" || code === "ENOTDIR" ? { path } : { path, error: message };
  }
}

/**
 * Repeats the request, each time with the files that its last refusal asked for.
 * @internal
 */
export async function buildWithFiles<T>(build: (files: FileEntry[]) => Promise<T>): Promise<T> {
  const files: FileEntry[] = [];
  for (;;) {
    try {
      return await build(files);
    } catch (error) {
      // A halt's details are those of an earlier message.
      const paths =
        (error instanceof ClmuxError && !error.details.method && error.details.files) || [];
      if (!paths.length || files.length + paths.length > PATHS) throw error;
      for (const path of paths) files.push(await describe(Buffer.from(path)));
    }
  }
}

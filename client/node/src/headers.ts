// Reads the files that the daemon asks for while it looks for a program's headers.
//
// On a CPU device a kernel can take over its worker, which could then ask for keys that the sandbox
// keeps from it. So a private or hidden file is sent only if it is named as source code is, or the
// program's own text names it. A header's text does not count, since a worker can write files.
import { readFile, realpath, stat } from "node:fs/promises";
import { ClmuxError } from "./error.js";

const HEADER_BYTES = 16 << 20;
const PATHS = 16384;
const READABLE_BY_ALL = 0o004;
const SOURCE_NAME = /\.(h|hh|hpp|hxx|cl|clh|ocl|c|cc|cpp|cxx|cu|cuh|inc|inl|def)$/i;
const WITHHELD = "a private or hidden file is sent only if its name ends in .h, .cl or the like";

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

function isQuotedIn(source: string, name: string): boolean {
  return ['"', "<", "/"].some((before) =>
    ['"', ">"].some((after) => source.includes(before + name + after)),
  );
}

async function describe(path: Buffer, source: string): Promise<FileEntry> {
  try {
    const info = await stat(path);
    if (info.isDirectory()) return { path };
    if (!info.isFile()) return { path, error: "it is not a plain file" };
    if (info.size > HEADER_BYTES) return { path, error: "File too large" };
    const nameStart = path.lastIndexOf("/") + 1;
    const parent = Buffer.concat([path.subarray(0, nameStart), Buffer.from(".")]);
    const folder = await realpath(parent, "buffer");
    const name = path.subarray(nameStart).toString();
    const isPublic = info.mode & READABLE_BY_ALL && !`${folder}/${name}`.includes("/.");
    if (!isPublic && !SOURCE_NAME.test(name) && !isQuotedIn(source, name)) {
      return { path, error: WITHHELD };
    }
    return { path, contents: await readFile(path), folder };
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    return code === "ENOENT" || code === "ENOTDIR" ? { path } : { path, error: message };
  }
}

/**
 * Repeats the request, each time with the files that its last refusal asked for.
 * @internal
 */
export async function buildWithFiles<T>(
  source: string,
  build: (files: FileEntry[]) => Promise<T>,
): Promise<T> {
  const files: FileEntry[] = [];
  for (;;) {
    try {
      return await build(files);
    } catch (error) {
      // A halt's details are those of an earlier message.
      const paths =
        (error instanceof ClmuxError && !error.details.method && error.details.files) || [];
      if (!paths.length || files.length + paths.length > PATHS) throw error;
      for (const path of paths) files.push(await describe(Buffer.from(path), source));
    }
  }
}

import { ClmuxError } from "./error.js";

/**
 * Plain JavaScript would let `fill(7, 1, 2)` or a misspelt key pass, and the call would then apply to
 * the whole buffer. With no `keys`, the daemon checks them.
 */
export function checkOptions<T extends object>(options: T, ...keys: (keyof T & string)[]): T {
  const wanted = keys.length ? `{${keys.join(", ")}}` : "an object";
  if (typeof options !== "object" || options === null || Array.isArray(options))
    throw new ClmuxError("invalid_argument", `the options must be ${wanted}, not ${options}`);
  const stray = Object.keys(options).find((key) => !(keys as string[]).includes(key));
  if (keys.length && stray !== undefined)
    throw new ClmuxError("invalid_argument", `the options are ${wanted}, without "${stray}"`);
  return options;
}

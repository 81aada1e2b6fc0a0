// Hands what kernels print to the program's standard output.

/** The answer to `output.read`. */
export interface Printed {
  text: Uint8Array;
  dropped: number;
}

export function showOutput({ text, dropped }: Printed): void {
  if (text.length > 0) process.stdout.write(text);
  if (dropped > 0)
    process.emitWarning("some of what kernels printed was dropped; print less, or wait more often");
}

// IEEE 754 half precision, for which Node has no array type before version 24.

const SIGN = 0x8000;
const INFINITY = 0x7c00;
const QUIET_NAN = 0x7e00;
const ROUNDS_TO_INFINITY = 65520;

export function halfToNumber(bits: number): number {
  const exponent = (bits >> 10) & 0x1f;
  const fraction = bits & 0x3ff;
  const sign = bits & SIGN ? -1 : 1;
  if (exponent === 0x1f) return fraction ? Number.NaN : sign * Number.POSITIVE_INFINITY;
  return sign * (exponent ? (0x400 + fraction) * 2 ** (exponent - 1) : fraction) * 2 ** -24;
}

/** Rounds once, to nearest even. */
export function halfFromNumber(value: number): number {
  if (Number.isNaN(value)) return QUIET_NAN;
  const sign = value < 0 || Object.is(value, -0) ? SIGN : 0;
  if (Math.abs(value) >= ROUNDS_TO_INFINITY) return sign | INFINITY;
  let steps = Math.abs(value) * 2 ** 24;
  let binade = 0;
  for (; steps >= 0x800; steps /= 2) binade++;
  const below = Math.floor(steps);
  const excess = steps - below;
  const roundsUp = excess > 0.5 || (excess === 0.5 && below % 2 === 1);
  // The implicit bit, and any carry out of the fraction, add themselves to the exponent.
  return sign | ((binade << 10) + below + Number(roundsUp));
}

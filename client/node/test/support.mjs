// test_node.py among the integration tests starts the daemon, with a small --inline-bytes, and runs
// these.
import assert from "node:assert/strict";
import { connect } from "clmux";

assert.ok(process.env.CLMUX_SOCKET, "CLMUX_SOCKET must name a daemon that the tests may use");

export const SOURCE = `
typedef struct { int a; float b; } Pair;
kernel void scale(global float *x, float a) { x[get_global_id(0)] *= a; }
kernel void shift(global float3 *x) { if (x) x[get_global_id(0)] += (float3)(1, 2, 3); }
kernel void echo(global ulong *wide, global float *out, ulong u, long s, float2 v, Pair pair,
                 local float *room)
{
    room[0] = pair.b;
    wide[0] = u, wide[1] = s;
    out[0] = v.x, out[1] = v.y, out[2] = pair.a, out[3] = room[0], out[4] = get_global_id(1);
}`;

/** A connection that lasts until the end of the test. */
export async function open(t, options) {
  const gpu = await connect(options);
  t.after(() => gpu.destroy());
  return gpu;
}

export const failure = (code, message = /./) => ({ name: "ClmuxError", code, message });

export const ramp = (count) => new Uint32Array(count).map((_, index) => index);

/** Enough u32 elements for several messages and a ragged last one. */
export const severalMessages = (gpu) => gpu.limits.inline_bytes + 5;

export async function objectCount(gpu, name) {
  return (await gpu.status()).clients.find((client) => client.name === name).objects;
}

// Type-checked against the installed package.
import { connect, type DeviceBuffer } from "clmux";

const gpu = await connect({ device: "gpu" });
const floats: DeviceBuffer<"f32"> = gpu.from(new Float32Array(1));
export const wide: BigInt64Array = await gpu.create("i64", [2, 3]).read();
export const halves: Float32Array = await gpu.from([1], { dtype: "f16" }).read();
(await gpu.build("")).dispatch("scale", floats.shape, floats, 2n, { local: 4 });

const ints = gpu.create("i32", 3);
export const same: DeviceBuffer<"f32"> = floats.mul(2).add(0.5).exp().slice([0, 1]).sum();
export const kept: DeviceBuffer<"i32"> = gpu.subtract(1, ints);
export const promoted: DeviceBuffer<"f64">[] = [ints.mul(0.5), floats.add(ints), ints.mean()];
export const truth: boolean = await floats.lt(ints).any().item();
export const chosen: DeviceBuffer<"f32"> = gpu.where(ints.gt(0), floats, 0);
export const joined: DeviceBuffer<"f32"> = gpu.concatenate([floats, floats]);
export const cast: DeviceBuffer<"u8"> = floats.cast({ dtype: "u8" });
export const noise: DeviceBuffer<"f32"> = gpu.random.normal({ shape: [2], seed: 1 });
export const best: [DeviceBuffer<"f32">, DeviceBuffer<"i64">] = floats.topk({ k: 1 });
export const later: Promise<DeviceBuffer<"i64">> = floats.nonzero();
export const mapped: DeviceBuffer<"f32"> = gpu.scope(() => gpu.map("a * b", { a: floats, b: 2 }));
export const into: DeviceBuffer<"f32"> = ints.neg({ out: floats });

// @ts-expect-error the result is f64
export const narrow: DeviceBuffer<"f32"> = floats.add(ints);
// @ts-expect-error there is no such option
floats.sum({ axes: 0 });
// @ts-expect-error k is required
floats.topk();
// @ts-expect-error there is no such choice
floats.fft({ norm: "none" });
// @ts-expect-error a plain array needs a dtype
gpu.from([1, 2]);
// @ts-expect-error the dtypes differ
floats.copyFrom(gpu.create("i32", 1));

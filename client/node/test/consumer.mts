// Type-checked against the installed package.
import { connect, type DeviceBuffer } from "clmux";

const gpu = await connect({ device: "gpu" });
const floats: DeviceBuffer<"f32"> = gpu.from(new Float32Array(1));
export const wide: BigInt64Array = await gpu.create("i64", [2, 3]).read();
export const halves: Float32Array = await gpu.from([1], { dtype: "f16" }).read();
(await gpu.build("")).dispatch("scale", floats.shape, floats, 2n, { local: 4 });

// @ts-expect-error a plain array needs a dtype
gpu.from([1, 2]);
// @ts-expect-error the dtypes differ
floats.copyFrom(gpu.create("i32", 1));

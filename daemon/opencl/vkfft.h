/* Private to this folder: the few calls that need VkFFT's header, which is slow to compile. */
#pragma once

#include "daemon/opencl/driver.h"
#include "daemon/opencl/fft.h"

/* As fft_new(), but with no proof that the plan works. */
Fft *vkfft_plan(Device *device, const FftShape *shape, Error *error);

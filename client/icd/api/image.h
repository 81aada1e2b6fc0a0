/* The checks that concern images and samplers in the entry points of kernels. */
#pragma once

#include "client/icd/api/api.h"
#include "client/icd/core/image.h"
#include "client/icd/core/kernel.h"

bool context_has_images(const Context *context);
/* Checks that the device of the command's queue can have an image, and use it with all of these
 * access flags. */
cl_int api_check_image_use(const Command *command, const Image *image, cl_mem_flags access);

/* clSetKernelArg for these two kinds of parameter. */
cl_int api_set_image(Kernel *kernel, cl_uint index, size_t size, const void *value);
cl_int api_set_sampler(Kernel *kernel, cl_uint index, size_t size, const void *value);
/* Checks an image argument of a launch. It may mark the command as doubtful. */
cl_int api_check_image_argument(Command *command, const Kernel *kernel, cl_uint index);

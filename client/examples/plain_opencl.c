/* An ordinary OpenCL program, which knows nothing of clmux. Compare `./plain-opencl` with
 * `clmux exec ./plain-opencl`. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define COUNT 1024

static const char *source = "kernel void square(global int *x) {\n"
                            "    x[get_global_id(0)] *= x[get_global_id(0)];\n"
                            "}\n";

static void check(cl_int status, const char *call)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s failed with status %d\n", call, status);
        exit(1);
    }
}

static double milliseconds(void)
{
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void square_all(cl_device_id device, cl_int numbers[COUNT])
{
    const size_t count = COUNT, bytes = COUNT * sizeof(cl_int);
    cl_int status;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "clCreateContext");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "clCreateCommandQueue");
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(status, "clCreateProgramWithSource");
    check(clBuildProgram(program, 0, NULL, NULL, NULL, NULL), "clBuildProgram");
    cl_kernel kernel = clCreateKernel(program, "square", &status);
    check(status, "clCreateKernel");
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, numbers, &status);
    check(status, "clCreateBuffer");

    check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer), "clSetKernelArg");
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, 0, NULL, NULL),
          "clEnqueueNDRangeKernel");
    check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bytes, numbers, 0, NULL, NULL),
          "clEnqueueReadBuffer");

    clReleaseMemObject(buffer);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
}

int main(void)
{
    double start = milliseconds();
    cl_platform_id platform;
    cl_device_id device;
    char platform_name[256] = "", device_name[256] = "";
    check(clGetPlatformIDs(1, &platform, NULL), "clGetPlatformIDs");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "clGetDeviceIDs");
    clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof platform_name, platform_name, NULL);
    clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof device_name, device_name, NULL);

    cl_int numbers[COUNT];
    for (int i = 0; i < COUNT; i++)
        numbers[i] = i;
    square_all(device, numbers);
    for (int i = 0; i < COUNT; i++) {
        if (numbers[i] != i * i) {
            fprintf(stderr, "the square of %d came back as %d\n", i, numbers[i]);
            return 1;
        }
    }
    printf("%s: %s: %d correct squares after %.1f ms\n", platform_name, device_name, COUNT,
           milliseconds() - start);
    return 0;
}

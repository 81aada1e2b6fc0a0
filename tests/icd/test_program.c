/* Programs: building, compiling, linking, binaries and what they say about themselves. */
#include <stdio.h>
#include <unistd.h>

#include "tests/icd/support.h"

static const char caller[] = "#include \"dir/twice.h\"\n"
                             "kernel void put(global int *x) { *x = twice(BASE); }";
/* With signed arithmetic here and none in the caller, Rusticl could not link the two. */
static const char callee[] = "int twice(int a) { return 2u * a; }";

static cl_program from_source(const char *source)
{
    return MADE(clCreateProgramWithSource(context, 1, &source, NULL, &error));
}

static cl_program compile_caller(void)
{
    cl_program object = from_source(caller);
    cl_program headers[] = {from_source("int twice(int);"), from_source("#error the second")};
    OK(clCompileProgram(object, 0, NULL, "-D BASE=21", 2, headers,
                        (const char *[]){"dir/twice.h", "dir/twice.h"}, NULL, NULL));
    OK(clReleaseProgram(headers[0]));
    OK(clReleaseProgram(headers[1]));
    return object;
}

static cl_program compile_callee(void)
{
    cl_program object = from_source(callee);
    OK(clCompileProgram(object, 1, &device, NULL, 0, NULL, NULL, NULL, NULL));
    return object;
}

static cl_program link_programs(const char *options, cl_uint count, const cl_program *inputs)
{
    return MADE(clLinkProgram(context, 0, NULL, options, count, inputs, NULL, NULL, &error));
}

static cl_int run_put(cl_program from)
{
    cl_int value = 0;
    cl_kernel kernel = MADE(clCreateKernel(from, "put", &error));
    cl_mem out = new_buffer(sizeof value);
    OK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &out));
    OK(clEnqueueTask(queue, kernel, NO_EVENTS));
    OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof value, &value, NO_EVENTS));
    OK(clReleaseMemObject(out));
    OK(clReleaseKernel(kernel));
    return value;
}

static void expect_state(cl_program subject, cl_build_status status, cl_program_binary_type type)
{
    ANSWERS(cl_build_status, status, clGetProgramBuildInfo, subject, device,
            CL_PROGRAM_BUILD_STATUS);
    ANSWERS(cl_program_binary_type, type, clGetProgramBuildInfo, subject, device,
            CL_PROGRAM_BINARY_TYPE);
}

static void expect_in_log(cl_program subject, const char *part)
{
    char log[4096];
    OK(clGetProgramBuildInfo(subject, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL));
    assert_non_null(strstr(log, part));
}

static void release_all(cl_program *programs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        OK(clReleaseProgram(programs[i]));
}

static unsigned char *binary_of(cl_program subject, size_t *size)
{
    OK(clGetProgramInfo(subject, CL_PROGRAM_BINARY_SIZES, sizeof *size, size, NULL));
    unsigned char *binary = malloc(*size);
    OK(clGetProgramInfo(subject, CL_PROGRAM_BINARIES, sizeof binary, (void *)&binary, NULL));
    return binary;
}

/* Releases the original. */
static cl_program through_binary(cl_program original)
{
    size_t size;
    cl_int status = 1;
    unsigned char *binary = binary_of(original, &size);
    OK(clReleaseProgram(original));
    cl_program copy = MADE(clCreateProgramWithBinary(
        context, 1, &device, &size, (const unsigned char *[]){binary}, &status, &error));
    OK(status);
    free(binary);
    return copy;
}

/* It may call the driver. */
static void CL_CALLBACK note_status(cl_program subject, void *status)
{
    clGetProgramBuildInfo(subject, device, CL_PROGRAM_BUILD_STATUS, sizeof(cl_build_status), status,
                          NULL);
}

TEST(usual, a_program_describes_itself_before_and_after_a_build)
{
    const char *pieces[] = {"kernel void put(global int *x) and more", "{ *x = ", "VALUE; }"};
    cl_program subject =
        MADE(clCreateProgramWithSource(context, 3, pieces, (size_t[]){30, 0, 9}, &error));
    ANSWERS_TEXT("kernel void put(global int *x){ *x = VALUE; }", clGetProgramInfo, subject,
                 CL_PROGRAM_SOURCE);
    ANSWERS(cl_context, context, clGetProgramInfo, subject, CL_PROGRAM_CONTEXT);
    ANSWERS(cl_uint, 1, clGetProgramInfo, subject, CL_PROGRAM_NUM_DEVICES);
    ANSWERS(cl_device_id, device, clGetProgramInfo, subject, CL_PROGRAM_DEVICES);
    ANSWERS(size_t, 0, clGetProgramInfo, subject, CL_PROGRAM_BINARY_SIZES);
    FAILS(clGetProgramInfo(subject, CL_PROGRAM_NUM_KERNELS, 0, NULL, NULL),
          CL_INVALID_PROGRAM_EXECUTABLE);
    expect_state(subject, CL_BUILD_NONE, CL_PROGRAM_BINARY_TYPE_NONE);

    cl_build_status seen = CL_BUILD_NONE;
    FAILS(clBuildProgram(subject, 0, NULL, NULL, note_status, &seen), CL_BUILD_PROGRAM_FAILURE);
    assert_int_equal(seen, CL_BUILD_ERROR);
    expect_in_log(subject, "VALUE");
    FAILS(clBuildProgram(subject, 0, NULL, "-load a.so", NULL, NULL), CL_INVALID_BUILD_OPTIONS);
    expect_in_log(subject, "-load");

    OK(clBuildProgram(subject, 1, &device, "-D VALUE=\"2 + 3\"", note_status, &seen));
    assert_int_equal(seen, CL_BUILD_SUCCESS);
    expect_state(subject, CL_BUILD_SUCCESS, CL_PROGRAM_BINARY_TYPE_EXECUTABLE);
    ANSWERS_TEXT("-D VALUE=\"2 + 3\"", clGetProgramBuildInfo, subject, device,
                 CL_PROGRAM_BUILD_OPTIONS);
    ANSWERS(size_t, 1, clGetProgramInfo, subject, CL_PROGRAM_NUM_KERNELS);
    ANSWERS_TEXT("put", clGetProgramInfo, subject, CL_PROGRAM_KERNEL_NAMES);
    assert_int_equal(run_put(subject), 5);

    cl_kernel kernel = MADE(clCreateKernel(subject, "put", &error));
    FAILS(clBuildProgram(subject, 0, NULL, NULL, NULL, NULL), CL_INVALID_OPERATION);
    OK(clReleaseKernel(kernel));
    OK(clRetainProgram(subject));
    ANSWERS(cl_uint, 2, clGetProgramInfo, subject, CL_PROGRAM_REFERENCE_COUNT);
    release_all((cl_program[]){subject, subject}, 2);
}

TEST(usual, a_build_reads_the_programs_own_headers)
{
    char path[] = "/tmp/clmux header XXXXXX", source[128];
    FILE *header = fdopen(mkstemp(path), "w");
    assert_non_null(header);
    snprintf(source, sizeof source, "#include <%s>\n", path + strlen("/tmp/"));
    fputs("#error found it\n", header);
    fclose(header);
    cl_program subject = from_source(source);
    cl_int status = clBuildProgram(subject, 0, NULL, "-I \"/tmp\"", NULL, NULL);
    unlink(path);
    FAILS(status, CL_BUILD_PROGRAM_FAILURE);
    expect_in_log(subject, "found it");
    expect_in_log(subject, path);
    OK(clReleaseProgram(subject));
}

TEST(usual, objects_libraries_and_executables_survive_as_binaries)
{
    cl_program object = through_binary(compile_caller()), helper = compile_callee();
    cl_program library = through_binary(link_programs("-create-library", 1, &helper));
    expect_state(helper, CL_BUILD_SUCCESS, CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT);
    expect_state(object, CL_BUILD_NONE, CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT);
    expect_state(library, CL_BUILD_NONE, CL_PROGRAM_BINARY_TYPE_LIBRARY);
    REFUSED(clCreateKernel(object, "put", &error), CL_INVALID_PROGRAM_EXECUTABLE);

    cl_program linked = link_programs(NULL, 2, (cl_program[]){object, library});
    release_all((cl_program[]){object, helper, library}, 3);
    assert_int_equal(run_put(linked), 42);
    FAILS(clBuildProgram(linked, 0, NULL, NULL, NULL, NULL), CL_INVALID_OPERATION);

    cl_program loaded = through_binary(linked);
    REFUSED(clCreateKernel(loaded, "put", &error), CL_INVALID_PROGRAM_EXECUTABLE);
    FAILS(clCompileProgram(loaded, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL), CL_INVALID_OPERATION);
    OK(clBuildProgram(loaded, 0, NULL, NULL, NULL, NULL));
    ANSWERS_TEXT("", clGetProgramInfo, loaded, CL_PROGRAM_SOURCE);
    assert_int_equal(run_put(loaded), 42);
    OK(clReleaseProgram(loaded));

    /* A build finishes an object that came as a binary. */
    cl_program alone = through_binary(compile_callee());
    OK(clBuildProgram(alone, 0, NULL, NULL, NULL, NULL));
    expect_state(alone, CL_BUILD_SUCCESS, CL_PROGRAM_BINARY_TYPE_EXECUTABLE);
    ANSWERS(size_t, 0, clGetProgramInfo, alone, CL_PROGRAM_NUM_KERNELS);
    OK(clReleaseProgram(alone));
}

TEST(usual, a_foreign_or_damaged_binary_is_refused)
{
    size_t size;
    cl_int status;
    unsigned char *binary = binary_of(program, &size);
    binary[size / 2] ^= 1;
    const unsigned char *binaries[] = {binary, (const unsigned char *)"\177ELF and so on", NULL};
    const size_t sizes[] = {size, 14, 1};
    const cl_int expected[] = {CL_INVALID_BINARY, CL_INVALID_BINARY, CL_INVALID_VALUE};
    for (size_t i = 0; i < COUNT_OF(binaries); i++) {
        REFUSED(clCreateProgramWithBinary(context, 1, &device, &sizes[i], &binaries[i], &status,
                                          &error),
                expected[i]);
        FAILS(status, expected[i]);
    }
    free(binary);
}

TEST(usual, a_failed_link_gives_a_program_with_the_log)
{
    cl_program object = compile_caller();
    cl_build_status seen = CL_BUILD_NONE;
    cl_program failed =
        clLinkProgram(context, 1, &device, NULL, 1, &object, note_status, &seen, &error);
    FAILS(error, CL_LINK_PROGRAM_FAILURE);
    assert_int_equal(seen, CL_BUILD_ERROR);
    size_t log_size = 0;
    OK(clGetProgramBuildInfo(failed, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &log_size));
    assert_true(log_size > 1);
    release_all((cl_program[]){object, failed}, 2);
}

TEST(usual, misuses_of_programs_get_their_codes)
{
    cl_program bare = from_source(caller), helper = compile_callee();
    cl_device_id stranger = (cl_device_id)queue;
    const char *source = callee, *nothing = NULL;
    REFUSED(clCreateProgramWithSource((cl_context)queue, 1, &source, NULL, &error),
            CL_INVALID_CONTEXT);
    REFUSED(clCreateProgramWithSource(context, 0, &source, NULL, &error), CL_INVALID_VALUE);
    REFUSED(clCreateProgramWithSource(context, 1, &nothing, NULL, &error), CL_INVALID_VALUE);
    REFUSED(clCreateProgramWithBuiltInKernels(context, 1, &device, "any", &error),
            CL_INVALID_VALUE);
    FAILS(clBuildProgram((cl_program)queue, 0, NULL, NULL, NULL, NULL), CL_INVALID_PROGRAM);
    FAILS(clBuildProgram(bare, 1, NULL, NULL, NULL, NULL), CL_INVALID_VALUE);
    FAILS(clBuildProgram(bare, 0, NULL, NULL, NULL, &error), CL_INVALID_VALUE);
    FAILS(clBuildProgram(bare, 1, &stranger, NULL, NULL, NULL), CL_INVALID_DEVICE);
    FAILS(clCompileProgram(bare, 0, NULL, NULL, 1, &helper, NULL, NULL, NULL), CL_INVALID_VALUE);
    FAILS(clCompileProgram(bare, 0, NULL, "-x", 0, NULL, NULL, NULL, NULL),
          CL_INVALID_COMPILER_OPTIONS);
    FAILS(clCompileProgram(bare, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL),
          CL_COMPILE_PROGRAM_FAILURE);
    expect_in_log(bare, "dir/twice.h");

    REFUSED(clLinkProgram(context, 0, NULL, NULL, 0, NULL, NULL, NULL, &error), CL_INVALID_VALUE);
    REFUSED(clLinkProgram(context, 0, NULL, "-DA", 1, &helper, NULL, NULL, &error),
            CL_INVALID_LINKER_OPTIONS);
    REFUSED(
        clLinkProgram(context, 0, NULL, NULL, 2, (cl_program[]){helper, bare}, NULL, NULL, &error),
        CL_INVALID_OPERATION);
    REFUSED(clLinkProgram(context, 0, NULL, NULL, 1, &program, NULL, NULL, &error),
            CL_INVALID_OPERATION);
    FAILS(clGetProgramInfo(bare, CL_PROGRAM_BUILD_LOG, 0, NULL, NULL), CL_INVALID_VALUE);
    FAILS(clGetProgramBuildInfo(bare, stranger, CL_PROGRAM_BUILD_LOG, 0, NULL, NULL),
          CL_INVALID_DEVICE);
    release_all((cl_program[]){bare, helper}, 2);
}

/* Each macro sets one bit if the compiler defines it. */
static const char feature_probe[] = "kernel void put(global int *x) { *x = 0\n"
                                    "#ifdef __opencl_c_read_write_images\n + 1\n#endif\n"
                                    "#ifdef __opencl_c_subgroups\n + 2\n#endif\n"
                                    "#ifdef __opencl_c_pipes\n + 4\n#endif\n"
                                    "#ifdef __opencl_c_atomic_order_seq_cst\n + 8\n#endif\n"
                                    "#ifdef __opencl_c_generic_address_space\n + 16\n#endif\n"
                                    "; }";

TEST(usual, kernels_see_the_features_that_the_host_sees)
{
    cl_name_version versions[8] = {{0}};
    OK(clGetDeviceInfo(device, CL_DEVICE_OPENCL_C_ALL_VERSIONS, sizeof versions, versions, NULL));
    if (CL_VERSION_MAJOR(versions[3].version) != 3)
        skip();
    cl_device_atomic_capabilities atomics;
    cl_bool is_generic;
    OK(clGetDeviceInfo(device, CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES, sizeof atomics, &atomics,
                       NULL));
    OK(clGetDeviceInfo(device, CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT, sizeof is_generic,
                       &is_generic, NULL));

    cl_program probe = from_source(feature_probe);
    OK(clBuildProgram(probe, 0, NULL, "-cl-std=CL3.0", NULL, NULL));
    ANSWERS_TEXT("-cl-std=CL3.0", clGetProgramBuildInfo, probe, device, CL_PROGRAM_BUILD_OPTIONS);
    assert_int_equal(run_put(probe),
                     (atomics & CL_DEVICE_ATOMIC_ORDER_SEQ_CST ? 8 : 0) + (is_generic ? 16 : 0));
    OK(clReleaseProgram(probe));
}

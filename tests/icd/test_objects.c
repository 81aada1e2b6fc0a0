/* The platform, devices, contexts and queues: their queries, their counts and their refusals. */
#include "tests/icd/support.h"

TEST(usual, there_is_one_platform_and_it_is_ours)
{
    cl_uint count;
    char text[8];
    OK(clGetPlatformIDs(0, NULL, &count));
    assert_int_equal(count, 1);
    ANSWERS_TEXT("clmux", clGetPlatformInfo, platform, CL_PLATFORM_NAME);
    ANSWERS_TEXT("OpenCL 3.0 clmux " CLMUX_RELEASE, clGetPlatformInfo, platform,
                 CL_PLATFORM_VERSION);
    ANSWERS_TEXT("FULL_PROFILE", clGetPlatformInfo, platform, CL_PLATFORM_PROFILE);
    ANSWERS_TEXT("cl_khr_icd", clGetPlatformInfo, platform, CL_PLATFORM_EXTENSIONS);
    ANSWERS(cl_version, CL_MAKE_VERSION(3, 0, 0), clGetPlatformInfo, platform,
            CL_PLATFORM_NUMERIC_VERSION);
    FAILS(clGetPlatformInfo(platform, CL_PLATFORM_NAME, 5, text, NULL), CL_INVALID_VALUE);
    FAILS(clGetPlatformInfo(platform, CL_DEVICE_NAME, 8, text, NULL), CL_INVALID_VALUE);
    FAILS(clGetPlatformInfo((cl_platform_id)device, CL_PLATFORM_NAME, 8, text, NULL),
          CL_INVALID_PLATFORM);
    assert_non_null(clGetExtensionFunctionAddressForPlatform(platform, "clIcdGetPlatformIDsKHR"));
    assert_null(clGetExtensionFunctionAddressForPlatform(platform, "clCreateCommandBufferKHR"));
    OK(clUnloadPlatformCompiler(platform));
}

TEST(usual, devices_are_found_by_type)
{
    cl_device_type type;
    cl_device_id found;
    cl_uint count = 1;
    OK(clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof type, &type, NULL));
    OK(clGetDeviceIDs(platform, type, 1, &found, NULL));
    assert_ptr_equal(found, device);
    FAILS(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CUSTOM, 1, &found, &count), CL_DEVICE_NOT_FOUND);
    assert_int_equal(count, 0);
    FAILS(clGetDeviceIDs(platform, 0, 1, &found, NULL), CL_INVALID_DEVICE_TYPE);
    FAILS(clGetDeviceIDs(platform, 1 << 20, 1, &found, NULL), CL_INVALID_DEVICE_TYPE);
    FAILS(clGetDeviceIDs(platform, type, 0, &found, NULL), CL_INVALID_VALUE);
    FAILS(clGetDeviceIDs(platform, type, 1, NULL, NULL), CL_INVALID_VALUE);
    OK(clRetainDevice(device));
    OK(clReleaseDevice(device));
    FAILS(clRetainDevice((cl_device_id)context), CL_INVALID_DEVICE);
}

TEST(usual, a_device_answers_every_query_of_the_specification)
{
    for (cl_device_info name = CL_DEVICE_TYPE; name <= CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED;
         name++) {
        bool is_of_an_extension =
            name == 0x1033 || name == 0x105F || (name > 0x1069 && name < 0x106F);
        size_t size;
        if (!is_of_an_extension && clGetDeviceInfo(device, name, 0, NULL, &size) != CL_SUCCESS)
            fail_msg("the query %#x has no answer", name);
    }
    ANSWERS(cl_platform_id, platform, clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
    ANSWERS(cl_device_id, NULL, clGetDeviceInfo, device, CL_DEVICE_PARENT_DEVICE);
    ANSWERS(cl_bool, CL_TRUE, clGetDeviceInfo, device, CL_DEVICE_AVAILABLE);
    FAILS(clGetDeviceInfo(device, CL_PLATFORM_NAME, 0, NULL, NULL), CL_INVALID_VALUE);
}

TEST(usual, both_lists_of_extensions_agree)
{
    char names[2048], joined[2048] = "", *end = joined;
    cl_name_version list[64];
    size_t size;
    OK(clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, sizeof names, names, NULL));
    OK(clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS_WITH_VERSION, sizeof list, list, &size));
    for (size_t i = 0; i < size / sizeof *list; i++)
        end = stpcpy(stpcpy(end, i ? " " : ""), list[i].name);
    assert_string_equal(joined, names);
    assert_non_null(strstr(names, "cl_khr_byte_addressable_store"));
    assert_null(strstr(names, "cl_khr_command_buffer"));
    assert_null(strstr(names, "cl_khr_spir"));
}

TEST(usual, a_context_keeps_its_properties_and_counts_a_device_once)
{
    cl_context_properties given[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
    cl_context_properties found[4];
    size_t size;
    cl_context own =
        MADE(clCreateContext(given, 2, (cl_device_id[]){device, device}, NULL, NULL, &error));
    ANSWERS(cl_uint, 1, clGetContextInfo, own, CL_CONTEXT_NUM_DEVICES);
    ANSWERS(cl_device_id, device, clGetContextInfo, own, CL_CONTEXT_DEVICES);
    OK(clGetContextInfo(own, CL_CONTEXT_PROPERTIES, sizeof found, found, &size));
    assert_int_equal(size, sizeof given);
    assert_memory_equal(found, given, sizeof given);
    OK(clGetContextInfo(context, CL_CONTEXT_PROPERTIES, 0, NULL, &size));
    assert_int_equal(size, 0);
    OK(clRetainContext(own));
    ANSWERS(cl_uint, 2, clGetContextInfo, own, CL_CONTEXT_REFERENCE_COUNT);
    OK(clReleaseContext(own));
    OK(clReleaseContext(own));

    own = MADE(clCreateContextFromType(given, CL_DEVICE_TYPE_DEFAULT, NULL, NULL, &error));
    ANSWERS(cl_device_id, device, clGetContextInfo, own, CL_CONTEXT_DEVICES);
    OK(clReleaseContext(own));
}

TEST(usual, bad_contexts_are_refused)
{
    cl_context_properties ours = (cl_context_properties)platform;
    cl_context_properties good[] = {CL_CONTEXT_PLATFORM, ours, 0};
    cl_context_properties twice[] = {CL_CONTEXT_PLATFORM, ours, CL_CONTEXT_PLATFORM, ours, 0};
    cl_context_properties unknown[] = {CL_CONTEXT_PLATFORM, ours, 12345, 0, 0};
    REFUSED(clCreateContext(twice, 1, &device, NULL, NULL, &error), CL_INVALID_PROPERTY);
    REFUSED(clCreateContext(unknown, 1, &device, NULL, NULL, &error), CL_INVALID_PROPERTY);
    REFUSED(clCreateContext(good, 0, &device, NULL, NULL, &error), CL_INVALID_VALUE);
    REFUSED(clCreateContext(good, 1, &device, NULL, good, &error), CL_INVALID_VALUE);
    REFUSED(clCreateContext(good, 1, (cl_device_id[]){(cl_device_id)queue}, NULL, NULL, &error),
            CL_INVALID_DEVICE);
    REFUSED(clCreateContextFromType(good, 0, NULL, NULL, &error), CL_INVALID_DEVICE_TYPE);
    REFUSED(clCreateContextFromType(good, CL_DEVICE_TYPE_CUSTOM, NULL, NULL, &error),
            CL_DEVICE_NOT_FOUND);
    FAILS(clRetainContext((cl_context)queue), CL_INVALID_CONTEXT);
    FAILS(clGetContextInfo(context, CL_DEVICE_NAME, 0, NULL, NULL), CL_INVALID_VALUE);
}

static char endings[8];

static void CL_CALLBACK note_context(cl_context ended, void *letter)
{
    (void)ended;
    strncat(endings, letter, 1);
}

static void CL_CALLBACK note_memory(cl_mem ended, void *letter)
{
    (void)ended;
    strncat(endings, letter, 1);
}

TEST(usual, objects_outlive_their_children_and_destructors_run_newest_first)
{
    static char letters[] = "abcde";
    cl_context own = MADE(clCreateContext(NULL, 1, &device, NULL, NULL, &error));
    cl_mem whole = MADE(clCreateBuffer(own, 0, 64, NULL, &error));
    cl_mem part = MADE(clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                         &(cl_buffer_region){0, 8}, &error));
    OK(clSetContextDestructorCallback(own, note_context, letters + 4));
    OK(clSetContextDestructorCallback(own, note_context, letters + 3));
    OK(clSetMemObjectDestructorCallback(whole, note_memory, letters + 2));
    OK(clSetMemObjectDestructorCallback(whole, note_memory, letters + 1));
    OK(clSetMemObjectDestructorCallback(part, note_memory, letters));
    FAILS(clSetContextDestructorCallback(own, NULL, NULL), CL_INVALID_VALUE);
    FAILS(clSetMemObjectDestructorCallback(part, NULL, NULL), CL_INVALID_VALUE);
    OK(clReleaseContext(own));
    OK(clReleaseMemObject(whole));
    assert_string_equal(endings, "");
    ANSWERS(size_t, 64, clGetMemObjectInfo, whole, CL_MEM_SIZE);
    FAILS(clReleaseMemObject(whole), CL_INVALID_MEM_OBJECT);
    OK(clReleaseMemObject(part));
    assert_string_equal(endings, letters);
}

TEST(usual, a_queue_keeps_its_properties)
{
    cl_queue_properties given[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0}, found[4];
    size_t size;
    cl_command_queue own = MADE(clCreateCommandQueueWithProperties(context, device, given, &error));
    ANSWERS(cl_context, context, clGetCommandQueueInfo, own, CL_QUEUE_CONTEXT);
    ANSWERS(cl_device_id, device, clGetCommandQueueInfo, own, CL_QUEUE_DEVICE);
    ANSWERS(cl_bitfield, given[1], clGetCommandQueueInfo, own, CL_QUEUE_PROPERTIES);
    ANSWERS(cl_command_queue, NULL, clGetCommandQueueInfo, own, CL_QUEUE_DEVICE_DEFAULT);
    OK(clGetCommandQueueInfo(own, CL_QUEUE_PROPERTIES_ARRAY, sizeof found, found, &size));
    assert_int_equal(size, sizeof given);
    assert_memory_equal(found, given, sizeof given);
    OK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY, 0, NULL, &size));
    assert_int_equal(size, 0);
    FAILS(clGetCommandQueueInfo(own, CL_QUEUE_SIZE, 0, NULL, NULL), CL_INVALID_COMMAND_QUEUE);
    OK(clRetainCommandQueue(own));
    ANSWERS(cl_uint, 2, clGetCommandQueueInfo, own, CL_QUEUE_REFERENCE_COUNT);
    OK(clReleaseCommandQueue(own));
    OK(clFlush(own));
    OK(clFinish(own));
    OK(clReleaseCommandQueue(own));
}

TEST(usual, a_queue_takes_a_priority_hint)
{
    char extensions[4096];
    OK(clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, sizeof extensions, extensions, NULL));
    assert_non_null(strstr(extensions, "cl_khr_priority_hints"));
    /* The tests of `clmux exec` look for these fills in a trace. */
    const cl_queue_properties hints[] = {CL_QUEUE_PRIORITY_LOW_KHR, CL_QUEUE_PRIORITY_MED_KHR,
                                         CL_QUEUE_PRIORITY_HIGH_KHR};
    cl_mem buffer = MADE(clCreateBuffer(context, CL_MEM_READ_WRITE, 1, NULL, &error));
    for (size_t i = 0; i < COUNT_OF(hints); i++) {
        cl_queue_properties given[] = {CL_QUEUE_PROPERTIES, 0, CL_QUEUE_PRIORITY_KHR, hints[i], 0};
        cl_queue_properties found[COUNT_OF(given)];
        cl_command_queue own =
            MADE(clCreateCommandQueueWithProperties(context, device, given, &error));
        OK(clGetCommandQueueInfo(own, CL_QUEUE_PROPERTIES_ARRAY, sizeof found, found, NULL));
        assert_memory_equal(found, given, sizeof given);
        OK(clEnqueueFillBuffer(own, buffer, "x", 1, 0, 1, NO_EVENTS));
        OK(clFinish(own));
        OK(clReleaseCommandQueue(own));
    }
    OK(clReleaseMemObject(buffer));
}

TEST(usual, bad_queues_are_refused)
{
    const cl_queue_properties lists[][5] = {
        {12345, 0},
        {CL_QUEUE_SIZE, 16},
        {CL_QUEUE_PRIORITY_KHR, 3},
        {CL_QUEUE_PRIORITY_KHR, 1, CL_QUEUE_PRIORITY_KHR, 1},
        {CL_QUEUE_PROPERTIES, CL_QUEUE_ON_DEVICE},
        {CL_QUEUE_PROPERTIES, 0, CL_QUEUE_PROPERTIES, 0},
    };
    const cl_queue_properties on_device[] = {
        CL_QUEUE_PROPERTIES, CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        REFUSED(clCreateCommandQueueWithProperties(context, device, lists[i], &error),
                CL_INVALID_VALUE);
    REFUSED(clCreateCommandQueueWithProperties(context, device, on_device, &error),
            CL_INVALID_QUEUE_PROPERTIES);
    REFUSED(clCreateCommandQueue(context, device, 1 << 20, &error), CL_INVALID_VALUE);
    REFUSED(clCreateCommandQueue(context, NULL, 0, &error), CL_INVALID_DEVICE);
    REFUSED(clCreateCommandQueue((cl_context)queue, device, 0, &error), CL_INVALID_CONTEXT);
    FAILS(clFlush((cl_command_queue)context), CL_INVALID_COMMAND_QUEUE);
    FAILS(clFinish((cl_command_queue)context), CL_INVALID_COMMAND_QUEUE);
}

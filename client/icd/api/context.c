/* Contexts. */
#include "client/icd/api/api.h"
#include "client/icd/api/platform.h"

typedef void(CL_CALLBACK *ContextDestructor)(cl_context context, void *user_data);

/* Gives the number of entries, the final 0 included. */
static cl_int check_properties(const cl_context_properties *properties, size_t *count)
{
    bool has_platform = false, has_sync = false;
    for (*count = 0; properties && properties[*count]; *count += 2) {
        cl_context_properties name = properties[*count], value = properties[*count + 1];
        if (name == CL_CONTEXT_PLATFORM && !has_platform) {
            REQUIRE(value && value == (cl_context_properties)platform_get(), CL_INVALID_PLATFORM);
            has_platform = true;
        } else {
            REQUIRE(name == CL_CONTEXT_INTEROP_USER_SYNC && !has_sync &&
                        (value == CL_TRUE || value == CL_FALSE),
                    CL_INVALID_PROPERTY);
            has_sync = true;
        }
    }
    *count += properties != NULL;
    return CL_SUCCESS;
}

static cl_int create(const cl_context_properties *properties, cl_uint device_count,
                     const cl_device_id *devices, ErrorCallback on_error, void *user_data,
                     Context **made)
{
    size_t count;
    TRY(check_properties(properties, &count));
    REQUIRE(devices && device_count && (on_error || !user_data), CL_INVALID_VALUE);
    for (cl_uint i = 0; i < device_count; i++)
        REQUIRE(object_is(devices[i], OBJECT_DEVICE), CL_INVALID_DEVICE);
    TRY(context_new(devices, device_count, made));
    Context *context = *made;
    for (size_t i = 0; i < count; i++)
        context->properties[context->property_count++] = properties[i];
    context->on_error = on_error;
    context->user_data = user_data;
    return CL_SUCCESS;
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint num_devices,
                           const cl_device_id *devices, ErrorCallback pfn_notify, void *user_data,
                           cl_int *errcode_ret)
{
    API_ENTER();
    Context *context = NULL;
    cl_int status = create(properties, num_devices, devices, pfn_notify, user_data, &context);
    return api_created(status, context, errcode_ret);
}

static cl_int create_from_type(const cl_context_properties *properties, cl_device_type type,
                               ErrorCallback on_error, void *user_data, Context **made)
{
    size_t property_count;
    Device *devices[DEVICES_MAX];
    cl_uint count;
    REQUIRE(platform_get(), CL_INVALID_PLATFORM);
    TRY(check_properties(properties, &property_count));
    REQUIRE(on_error || !user_data, CL_INVALID_VALUE);
    TRY(api_select_devices(platform_get(), type, devices, &count));
    return create(properties, count, devices, on_error, user_data, made);
}

cl_context clCreateContextFromType(const cl_context_properties *properties,
                                   cl_device_type device_type, ErrorCallback pfn_notify,
                                   void *user_data, cl_int *errcode_ret)
{
    API_ENTER();
    Context *context = NULL;
    cl_int status = create_from_type(properties, device_type, pfn_notify, user_data, &context);
    return api_created(status, context, errcode_ret);
}

cl_int clRetainContext(cl_context context)
{
    return api_retain(context, OBJECT_CONTEXT, CL_INVALID_CONTEXT);
}

cl_int clReleaseContext(cl_context context)
{
    return api_release(context, OBJECT_CONTEXT, CL_INVALID_CONTEXT);
}

cl_int clGetContextInfo(cl_context context, cl_context_info param_name, size_t param_value_size,
                        void *param_value, size_t *param_value_size_ret)
{
    API_ENTER();
    REQUIRE(object_is(context, OBJECT_CONTEXT), CL_INVALID_CONTEXT);
    Info info = {param_value_size, param_value, param_value_size_ret};
    switch (param_name) {
    case CL_CONTEXT_REFERENCE_COUNT:
        return INFO(info, cl_uint, context->object.references);
    case CL_CONTEXT_NUM_DEVICES:
        return INFO(info, cl_uint, context->device_count);
    case CL_CONTEXT_DEVICES:
        return info_bytes(info, context->devices, context->device_count * sizeof(cl_device_id));
    case CL_CONTEXT_PROPERTIES:
        return info_bytes(info, context->properties,
                          context->property_count * sizeof(cl_context_properties));
    default:
        return CL_INVALID_VALUE;
    }
}

static void invoke_destructor(const Callback *callback)
{
    ((ContextDestructor)callback->function)(callback->subject, callback->user_data);
}

cl_int clSetContextDestructorCallback(cl_context context, ContextDestructor pfn_notify,
                                      void *user_data)
{
    API_ENTER();
    REQUIRE(object_is(context, OBJECT_CONTEXT), CL_INVALID_CONTEXT);
    REQUIRE(pfn_notify, CL_INVALID_VALUE);
    return object_add_destructor(context, &(Callback){invoke_destructor, (void (*)(void))pfn_notify,
                                                      .user_data = user_data});
}

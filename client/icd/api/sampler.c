/* Samplers. The daemon has every sampler ready, so one here is only its three modes, which travel
 * with each launch. */
#include "client/icd/api/image.h"

typedef struct {
    cl_sampler_properties is_normalized, address, filter;
} Modes;

struct _cl_sampler {
    Object object;
    Context *context;
    Modes modes;
    cl_sampler_properties properties[7]; /* as the program gave them: up to three pairs, and a 0 */
    size_t property_count;
};

/* The wire's name for an addressing mode, or NULL if there is no such mode. */
static const char *address_name(cl_sampler_properties address)
{
    switch (address) {
    case CL_ADDRESS_NONE:
        return "none";
    case CL_ADDRESS_CLAMP_TO_EDGE:
        return "clamp";
    case CL_ADDRESS_CLAMP:
        return "border";
    case CL_ADDRESS_REPEAT:
        return "wrap";
    case CL_ADDRESS_MIRRORED_REPEAT:
        return "mirror";
    default:
        return NULL;
    }
}

static void deinit(void *object)
{
    object_drop(((cl_sampler)object)->context);
}

static cl_int create(cl_context context, Modes modes, cl_sampler *made)
{
    bool repeats =
        modes.address == CL_ADDRESS_REPEAT || modes.address == CL_ADDRESS_MIRRORED_REPEAT;
    REQUIRE(object_is(context, OBJECT_CONTEXT), CL_INVALID_CONTEXT);
    REQUIRE(context_has_images(context), CL_INVALID_OPERATION);
    REQUIRE(address_name(modes.address) && modes.is_normalized <= CL_TRUE &&
                (modes.filter == CL_FILTER_NEAREST || modes.filter == CL_FILTER_LINEAR),
            CL_INVALID_VALUE);
    REQUIRE(modes.is_normalized || !repeats, CL_INVALID_VALUE);
    cl_sampler sampler = *made = object_new(OBJECT_SAMPLER, sizeof *sampler, deinit);
    REQUIRE(sampler, CL_OUT_OF_HOST_MEMORY);
    sampler->context = object_hold(context);
    sampler->modes = modes;
    return CL_SUCCESS;
}

cl_sampler clCreateSampler(cl_context context, cl_bool normalized_coords,
                           cl_addressing_mode addressing_mode, cl_filter_mode filter_mode,
                           cl_int *errcode_ret)
{
    API_ENTER();
    cl_sampler sampler = NULL;
    cl_int status =
        create(context, (Modes){normalized_coords, addressing_mode, filter_mode}, &sampler);
    return api_created(status, sampler, errcode_ret);
}

static cl_int create_from_list(cl_context context, const cl_sampler_properties *list,
                               cl_sampler *made)
{
    Modes modes = {CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST};
    size_t end = 0;
    for (; list && list[end]; end += 2) {
        for (size_t earlier = 0; earlier < end; earlier += 2)
            REQUIRE(list[earlier] != list[end], CL_INVALID_VALUE);
        if (list[end] == CL_SAMPLER_NORMALIZED_COORDS)
            modes.is_normalized = list[end + 1];
        else if (list[end] == CL_SAMPLER_ADDRESSING_MODE)
            modes.address = list[end + 1];
        else if (list[end] == CL_SAMPLER_FILTER_MODE)
            modes.filter = list[end + 1];
        else
            return CL_INVALID_VALUE;
    }
    TRY(create(context, modes, made));
    if (list) {
        (*made)->property_count = end + 1;
        memcpy((*made)->properties, list, (end + 1) * sizeof *list);
    }
    return CL_SUCCESS;
}

cl_sampler clCreateSamplerWithProperties(cl_context context,
                                         const cl_sampler_properties *sampler_properties,
                                         cl_int *errcode_ret)
{
    API_ENTER();
    cl_sampler sampler = NULL;
    cl_int status = create_from_list(context, sampler_properties, &sampler);
    return api_created(status, sampler, errcode_ret);
}

cl_int clRetainSampler(cl_sampler sampler)
{
    return api_retain(sampler, OBJECT_SAMPLER, CL_INVALID_SAMPLER);
}

cl_int clReleaseSampler(cl_sampler sampler)
{
    return api_release(sampler, OBJECT_SAMPLER, CL_INVALID_SAMPLER);
}

cl_int clGetSamplerInfo(cl_sampler sampler, cl_sampler_info param_name, size_t param_value_size,
                        void *param_value, size_t *param_value_size_ret)
{
    API_ENTER();
    REQUIRE(object_is(sampler, OBJECT_SAMPLER), CL_INVALID_SAMPLER);
    Info info = {param_value_size, param_value, param_value_size_ret};
    switch (param_name) {
    case CL_SAMPLER_REFERENCE_COUNT:
        return INFO(info, cl_uint, sampler->object.references);
    case CL_SAMPLER_CONTEXT:
        return INFO(info, cl_context, sampler->context);
    case CL_SAMPLER_NORMALIZED_COORDS:
        return INFO(info, cl_bool, (cl_bool)sampler->modes.is_normalized);
    case CL_SAMPLER_ADDRESSING_MODE:
        return INFO(info, cl_addressing_mode, (cl_addressing_mode)sampler->modes.address);
    case CL_SAMPLER_FILTER_MODE:
        return INFO(info, cl_filter_mode, (cl_filter_mode)sampler->modes.filter);
    case CL_SAMPLER_PROPERTIES:
        return info_bytes(info, sampler->properties,
                          sampler->property_count * sizeof sampler->properties[0]);
    default:
        return CL_INVALID_VALUE;
    }
}

cl_int api_set_sampler(Kernel *kernel, cl_uint index, size_t size, const void *value)
{
    cl_sampler sampler;
    REQUIRE(size == sizeof(cl_sampler), CL_INVALID_ARG_SIZE);
    REQUIRE(value, CL_INVALID_ARG_VALUE);
    memcpy(&sampler, value, sizeof(cl_sampler));
    REQUIRE(object_is(sampler, OBJECT_SAMPLER) && sampler->context == kernel->program->context,
            CL_INVALID_SAMPLER);
    /* The daemon passes a sampler only to a parameter that is declared by that name. */
    REQUIRE(strcmp(kernel->signature->parameters[index].type_name, "sampler_t") == 0,
            CL_INVALID_ARG_VALUE);

    const Modes *modes = &sampler->modes;
    MapWriter map = map_begin(kernel_begin_argument(kernel, index, "sampler", NULL));
    writer_string(map_key(&map, "address"), address_name(modes->address));
    writer_string(map_key(&map, "filter"), modes->filter == CL_FILTER_LINEAR ? "linear" : "point");
    writer_bool(map_key(&map, "normalized"), modes->is_normalized);
    return kernel_end_argument(kernel, index);
}

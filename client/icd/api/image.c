/* Making and describing images, and passing them to kernels. */
#include "client/icd/api/image.h"

#include "proto/checked.h"

static const cl_mem_flags kernel_access = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;

static cl_mem_flags access_of(cl_mem_flags flags)
{
    return flags & kernel_access ? flags & kernel_access : CL_MEM_READ_WRITE;
}

bool context_has_images(const Context *context)
{
    for (unsigned slot = 0; slot < context->device_count; slot++)
        if (context->devices[slot]->has_images)
            return true;
    return false;
}

/* Whether any of the context's first `count` devices has such images. */
static bool is_offered(const Context *context, unsigned count, cl_mem_object_type type,
                       cl_image_format format, cl_mem_flags access)
{
    for (unsigned slot = 0; slot < count; slot++)
        if (device_image_access(context->devices[slot], type, format) & access)
            return true;
    return false;
}

cl_int clGetSupportedImageFormats(cl_context context, cl_mem_flags flags,
                                  cl_mem_object_type image_type, cl_uint num_entries,
                                  cl_image_format *image_formats, cl_uint *num_image_formats)
{
    API_ENTER();
    REQUIRE(object_is(context, OBJECT_CONTEXT), CL_INVALID_CONTEXT);
    /* No kernel can both read and write an image, so that flag is valid and matches nothing. */
    cl_mem_flags usual = flags & ~(cl_mem_flags)CL_MEM_KERNEL_READ_AND_WRITE;
    cl_mem_flags access = usual == flags ? access_of(flags) : 0;
    REQUIRE(api_check_memory_flags(usual, NULL) != CL_INVALID_VALUE, CL_INVALID_VALUE);
    REQUIRE(image_type_axes(image_type) && (num_entries || !image_formats), CL_INVALID_VALUE);

    cl_uint count = 0;
    for (unsigned slot = 0; slot < context->device_count; slot++) {
        const Device *device = context->devices[slot];
        for (size_t i = 0; i < device->format_count; i++) {
            const ImageFormat *offer = &device->formats[i];
            if (offer->type != image_type || !(offer->access & access) ||
                is_offered(context, slot, image_type, offer->format, access))
                continue;
            if (image_formats && count < num_entries)
                image_formats[count] = offer->format;
            count++;
        }
    }
    if (num_image_formats)
        *num_image_formats = count;
    return CL_SUCCESS;
}

/* Whether OpenCL lets the order and the type go together. A device may have others too. */
static bool is_standard(cl_image_format format)
{
    cl_channel_type type = format.image_channel_data_type;
    size_t channel_bytes = image_word(channel_types, type)->size;
    if (!format_bytes(format))
        return format.image_channel_order == CL_DEPTH &&
               (type == CL_UNORM_INT16 || type == CL_FLOAT);
    switch (format.image_channel_order) {
    case CL_INTENSITY:
    case CL_LUMINANCE:
        return color_dtype(type) == DTYPE_F32;
    case CL_RGB:
    case CL_RGBx:
        return format_bytes(format) == channel_bytes;
    case CL_BGRA:
    case CL_ARGB:
    case CL_ABGR:
        return channel_bytes == 1;
    case CL_sRGB:
    case CL_sRGBx:
    case CL_sRGBA:
    case CL_sBGRA:
        return type == CL_UNORM_INT8;
    default:
        return true;
    }
}

static cl_int plan_extents(const cl_image_desc *description, ImagePlan *plan)
{
    uint32_t axes = image_type_axes(plan->type);
    REQUIRE(axes && !description->num_mip_levels && !description->num_samples,
            CL_INVALID_IMAGE_DESCRIPTOR);
    plan->extent[0] = description->image_width;
    plan->extent[1] = axes > 1 ? description->image_height : 1;
    plan->extent[2] = axes > 2 ? description->image_depth : 1;
    if (plan->type == CL_MEM_OBJECT_IMAGE1D_ARRAY || plan->type == CL_MEM_OBJECT_IMAGE2D_ARRAY)
        plan->extent[axes - 1] = description->image_array_size;
    REQUIRE(plan->extent[0] && plan->extent[1] && plan->extent[2], CL_INVALID_IMAGE_DESCRIPTOR);
    return CL_SUCCESS;
}

static cl_int plan_flags(const Context *context, ImagePlan *plan)
{
    if (plan->type != CL_MEM_OBJECT_IMAGE1D_BUFFER) {
        /* A 2-D image over other memory is an optional feature. No other type can have any. */
        REQUIRE(!plan->buffer, plan->type == CL_MEM_OBJECT_IMAGE2D ? CL_INVALID_OPERATION
                                                                   : CL_INVALID_IMAGE_DESCRIPTOR);
        plan->flags = plan->flags ? plan->flags : CL_MEM_READ_WRITE;
        return api_check_memory_flags(plan->flags, plan->host);
    }
    REQUIRE(is_buffer(plan->buffer) && plan->buffer->context == context,
            CL_INVALID_IMAGE_DESCRIPTOR);
    TRY(api_inherit_memory_flags(plan->buffer, &plan->flags));
    return plan->host ? CL_INVALID_HOST_PTR : CL_SUCCESS;
}

/* Checks that one of the devices can have the image. */
static cl_int check_devices(const Context *context, const ImagePlan *plan)
{
    cl_int status = is_standard(plan->format) ? CL_IMAGE_FORMAT_NOT_SUPPORTED
                                              : CL_INVALID_IMAGE_FORMAT_DESCRIPTOR;
    uint64_t bytes = format_bytes(plan->format);
    for (size_t axis = 0; axis < 3; axis++)
        if (!checked_mul(bytes, plan->extent[axis], &bytes))
            bytes = UINT64_MAX;
    for (unsigned slot = 0; status && slot < context->device_count; slot++) {
        const Device *device = context->devices[slot];
        if (!(device_image_access(device, plan->type, plan->format) & access_of(plan->flags)))
            continue;
        status = !device_fits_image(device, plan->type, plan->extent) ? CL_INVALID_IMAGE_SIZE
                 : bytes > device->allocation_bytes ? CL_MEM_OBJECT_ALLOCATION_FAILURE
                                                    : CL_SUCCESS;
    }
    return status;
}

static cl_int plan_pitches(const cl_image_desc *description, ImagePlan *plan)
{
    size_t texel = format_bytes(plan->format), row = texel * plan->extent[0];
    if (plan->buffer) {
        plan->bytes = plan->row_pitch = plan->pitch[0] = plan->pitch[1] = row;
        return row <= plan->buffer->size ? CL_SUCCESS : CL_INVALID_IMAGE_DESCRIPTOR;
    }
    bool is_line_array = plan->type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
    bool has_slices = is_line_array || image_type_axes(plan->type) == 3;
    size_t given_row = description->image_row_pitch;
    size_t given_slice = has_slices ? description->image_slice_pitch : 0;
    REQUIRE(plan->host || (!given_row && !given_slice), CL_INVALID_IMAGE_DESCRIPTOR);
    plan->row_pitch = given_row ? given_row : row;

    uint64_t least_slice, bytes;
    REQUIRE(plan->row_pitch >= row && plan->row_pitch % texel == 0 &&
                checked_mul(plan->row_pitch, is_line_array ? 1 : plan->extent[1], &least_slice),
            CL_INVALID_IMAGE_DESCRIPTOR);
    size_t slice = given_slice ? given_slice : least_slice;
    REQUIRE(slice >= least_slice && slice % plan->row_pitch == 0 &&
                checked_mul(slice, plan->extent[is_line_array ? 1 : 2], &bytes) &&
                bytes <= PTRDIFF_MAX,
            CL_INVALID_IMAGE_DESCRIPTOR);
    plan->bytes = bytes;
    plan->pitch[0] = is_line_array ? slice : plan->row_pitch;
    plan->pitch[1] = is_line_array ? bytes : slice;
    return CL_SUCCESS;
}

static cl_int create(cl_context context, const cl_mem_properties *properties, cl_mem_flags flags,
                     const cl_image_format *format, const cl_image_desc *description, void *host,
                     Memory **made)
{
    REQUIRE(object_is(context, OBJECT_CONTEXT), CL_INVALID_CONTEXT);
    REQUIRE(!properties || !properties[0], CL_INVALID_PROPERTY);
    REQUIRE(context_has_images(context), CL_INVALID_OPERATION);
    REQUIRE(format, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
    REQUIRE(description, CL_INVALID_IMAGE_DESCRIPTOR);
    ImagePlan plan = {description->image_type, *format, flags, .host = host,
                      .buffer = description->buffer};
    TRY(plan_flags(context, &plan));
    TRY(plan_extents(description, &plan));
    TRY(check_devices(context, &plan));
    TRY(plan_pitches(description, &plan));
    TRY(image_new(context, &plan, made));
    (*made)->has_property_list = properties;
    return CL_SUCCESS;
}

cl_mem clCreateImageWithProperties(cl_context context, const cl_mem_properties *properties,
                                   cl_mem_flags flags, const cl_image_format *image_format,
                                   const cl_image_desc *image_desc, void *host_ptr,
                                   cl_int *errcode_ret)
{
    API_ENTER();
    Memory *image = NULL;
    cl_int status = create(context, properties, flags, image_format, image_desc, host_ptr, &image);
    return api_created(status, image, errcode_ret);
}

cl_mem clCreateImage(cl_context context, cl_mem_flags flags, const cl_image_format *image_format,
                     const cl_image_desc *image_desc, void *host_ptr, cl_int *errcode_ret)
{
    return clCreateImageWithProperties(context, NULL, flags, image_format, image_desc, host_ptr,
                                       errcode_ret);
}

/* OpenCL 1.1's calls have no descriptor, so they blame the size for a bad extent or pitch. */
static cl_mem create_as_in_1_1(cl_context context, cl_mem_flags flags,
                               const cl_image_format *format, const cl_image_desc *description,
                               void *host, cl_int *errcode_ret)
{
    cl_int status;
    cl_mem image = clCreateImage(context, flags, format, description, host, &status);
    if (errcode_ret)
        *errcode_ret = status == CL_INVALID_IMAGE_DESCRIPTOR ? CL_INVALID_IMAGE_SIZE : status;
    return image;
}

cl_mem clCreateImage2D(cl_context context, cl_mem_flags flags, const cl_image_format *image_format,
                       size_t width, size_t height, size_t row_pitch, void *host_ptr,
                       cl_int *errcode_ret)
{
    cl_image_desc description = {CL_MEM_OBJECT_IMAGE2D, width, height,
                                 .image_row_pitch = row_pitch};
    return create_as_in_1_1(context, flags, image_format, &description, host_ptr, errcode_ret);
}

cl_mem clCreateImage3D(cl_context context, cl_mem_flags flags, const cl_image_format *image_format,
                       size_t width, size_t height, size_t depth, size_t row_pitch,
                       size_t slice_pitch, void *host_ptr, cl_int *errcode_ret)
{
    /* This call refuses a depth of 1 as it does one of 0. */
    cl_image_desc description = {CL_MEM_OBJECT_IMAGE3D,
                                 width,
                                 height,
                                 depth > 1 ? depth : 0,
                                 .image_row_pitch = row_pitch,
                                 .image_slice_pitch = slice_pitch};
    return create_as_in_1_1(context, flags, image_format, &description, host_ptr, errcode_ret);
}

cl_int clGetImageInfo(cl_mem memory, cl_image_info param_name, size_t param_value_size,
                      void *param_value, size_t *param_value_size_ret)
{
    API_ENTER();
    const Image *image = image_of(memory);
    REQUIRE(image, CL_INVALID_MEM_OBJECT);
    Info info = {param_value_size, param_value, param_value_size_ret};
    cl_mem_object_type type = memory->object_type;
    uint32_t axes = image_type_axes(type);
    bool is_array = type == CL_MEM_OBJECT_IMAGE1D_ARRAY || type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
    switch (param_name) {
    case CL_IMAGE_FORMAT:
        return info_bytes(info, &image->format, sizeof image->format);
    case CL_IMAGE_ELEMENT_SIZE:
        return INFO(info, size_t, memory->element_size);
    case CL_IMAGE_ROW_PITCH:
        return INFO(info, size_t, image->row_pitch);
    case CL_IMAGE_SLICE_PITCH:
        return INFO(info, size_t, image_slice_pitch(image));
    case CL_IMAGE_WIDTH:
        return INFO(info, size_t, memory->extent[0]);
    case CL_IMAGE_HEIGHT:
        return INFO(info, size_t, axes - is_array > 1 ? memory->extent[1] : 0);
    case CL_IMAGE_DEPTH:
        return INFO(info, size_t, type == CL_MEM_OBJECT_IMAGE3D ? memory->extent[2] : 0);
    case CL_IMAGE_ARRAY_SIZE:
        return INFO(info, size_t, is_array ? memory->extent[axes - 1] : 0);
    case CL_IMAGE_BUFFER:
        return INFO(info, cl_mem, memory->parent);
    case CL_IMAGE_NUM_MIP_LEVELS:
    case CL_IMAGE_NUM_SAMPLES:
        return INFO(info, cl_uint, 0);
    default:
        return CL_INVALID_VALUE;
    }
}

cl_int api_check_image_use(const Command *command, const Image *image, cl_mem_flags access)
{
    const Memory *memory = &image->memory;
    const Context *context = command->queue->context;
    REQUIRE(memory->context == context, CL_INVALID_CONTEXT);
    const Device *device = context->devices[command->queue->slot];
    REQUIRE(device->has_images, CL_INVALID_OPERATION);
    /* With one device, all of this was checked as the image was made and set. */
    if (context->device_count == 1)
        return CL_SUCCESS;
    cl_mem_flags offered = device_image_access(device, memory->object_type, image->format);
    REQUIRE(offered && (offered & access) == access, CL_IMAGE_FORMAT_NOT_SUPPORTED);
    REQUIRE(device_fits_image(device, memory->object_type, memory->extent), CL_INVALID_IMAGE_SIZE);
    return CL_SUCCESS;
}

static cl_mem_flags access_needed(const Parameter *parameter)
{
    return parameter->access == CL_KERNEL_ARG_ACCESS_READ_ONLY    ? CL_MEM_READ_ONLY
           : parameter->access == CL_KERNEL_ARG_ACCESS_WRITE_ONLY ? CL_MEM_WRITE_ONLY
                                                                  : CL_MEM_READ_WRITE;
}

cl_int api_set_image(Kernel *kernel, cl_uint index, size_t size, const void *value)
{
    const Parameter *parameter = &kernel->signature->parameters[index];
    Memory *memory;
    REQUIRE(size == sizeof(cl_mem), CL_INVALID_ARG_SIZE);
    REQUIRE(value, CL_INVALID_ARG_VALUE);
    memcpy(&memory, value, sizeof(cl_mem));
    REQUIRE(image_of(memory) && memory->context == kernel->program->context, CL_INVALID_MEM_OBJECT);
    REQUIRE(memory->object_type == image_type_declared(parameter->type_name), CL_INVALID_ARG_VALUE);
    REQUIRE(access_of(memory->flags) & (CL_MEM_READ_WRITE | access_needed(parameter)),
            CL_INVALID_ARG_VALUE);
    writer_u64(kernel_begin_argument(kernel, index, "image", memory), memory->id);
    return kernel_end_argument(kernel, index);
}

cl_int api_check_image_argument(Command *command, const Kernel *kernel, cl_uint index)
{
    Memory *memory = kernel->arguments[index].memory;
    TRY(api_check_image_use(command, (Image *)memory,
                            access_needed(&kernel->signature->parameters[index])));
    /* Some drivers can be given an image over a sub-buffer only as a copy. The daemon then refuses
     * a launch whose other arguments would have to see the same bytes. */
    if (!memory->parent || !memory->parent->offset)
        return CL_SUCCESS;
    for (cl_uint i = 0; i < kernel->signature->parameter_count; i++) {
        Memory *other = kernel->arguments[i].memory;
        command->is_doubtful |= other != memory && object_is(other, OBJECT_MEMORY) &&
                                memory_root(other) == memory_root(memory);
    }
    return CL_SUCCESS;
}

#include "daemon/methods/kernel_arguments.h"

#include <inttypes.h>

#include "daemon/methods/image_support.h"
#include "daemon/methods/texture_support.h"
#include "proto/element.h"

/* One argument on its way from a value to the driver. Messages are predicates. */
typedef struct {
    Call *call;
    Command *command;
    const Parameter *parameter;
    const Value *value;
    Argument *argument;
    char *scratch;
    Buffer *view; /* what the kernel gets, if the value is a view of a buffer */
} Conversion;

static Phrase describe_argument(const Value *value)
{
    if (!value_is_map(value) || value->via.map.size == 0)
        return value_describe(value);
    Phrase phrase = {"a map with"};
    for (uint32_t i = 0; i < value->via.map.size && i < 3; i++)
        text_append(phrase.chars, sizeof phrase.chars, "%s %s", i ? "," : "",
                    value_describe(&value->via.map.ptr[i].key).chars);
    return phrase;
}

static bool refuse_form(const Conversion *conversion, const char *wanted)
{
    static const char *const forms[] = {"buffer",  "local",   "bytes", "image",
                                        "texture", "sampler", "memory"};
    const Value *value = conversion->value;
    bool is_some_argument = !value_is_map(value);
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        is_some_argument |= value_unwrap(value, forms[i]) != NULL;
    return error_set(conversion->call->error,
                     is_some_argument ? ERROR_TYPE_MISMATCH : ERROR_INVALID_ARGUMENT,
                     "must be %s, not %s", wanted, describe_argument(value).chars);
}

static bool check_elements(const Parameter *parameter, uint64_t id, const Layout *layout,
                           Error *error)
{
    if (parameter->kind != TYPE_NUMBER)
        return true;
    Dtype held = layout->dtype == DTYPE_BOOL ? DTYPE_U8 : dtype_component(layout->dtype);
    if (parameter->dtype != held)
        return error_set(error, ERROR_TYPE_MISMATCH,
                         "needs a buffer of %s, but buffer %" PRIu64 " holds %s",
                         dtype_name(parameter->dtype), id, dtype_name(layout->dtype));
    const Shape *shape = &layout->shape;
    bool has_rows_of_3 = layout->count > 3 && !dtype_is_complex(layout->dtype) &&
                         shape->extents[shape->rank - 1] == 3;
    if (parameter->width == 3 && has_rows_of_3)
        return error_set(error, ERROR_TYPE_MISMATCH,
                         "steps 4 elements at a time, since a 3-vector takes the room of 4, but "
                         "buffer %" PRIu64 " of shape %s has rows of 3; pad them to 4, or take a "
                         "pointer to scalars and use vload3",
                         id, shape_describe(shape).chars);
    return true;
}

static bool convert_buffer(const Conversion *conversion)
{
    const Parameter *parameter = conversion->parameter;
    Call *call = conversion->call;
    const Value *typed = conversion->view ? value_find(conversion->value, "buffer")
                                          : value_unwrap(conversion->value, "buffer");
    const Value *wrapped = typed ? typed : value_unwrap(conversion->value, "memory");
    uint64_t id;
    if (!wrapped)
        return refuse_form(conversion, "{\"buffer\": id}");
    if (!value_to_u64(wrapped, &id, call->error))
        return error_wrap(call->error, "buffer ");
    if (!typed && id == 0) {
        *conversion->argument = ARGUMENT_BOUND(NULL);
        return true;
    }
    Buffer *buffer = conversion->view ? conversion->view : call_find(call, id, &buffer_type);
    if (!buffer)
        return error_wrap(call->error, "buffer ");

    const Layout *layout = &buffer->layout;
    if (typed && !check_elements(parameter, id, layout, call->error))
        return false;
    uint64_t constant_limit = call->runtime->info->max_constant_bytes;
    if (parameter->space == SPACE_CONSTANT && layout->bytes > constant_limit)
        return error_set(call->error, ERROR_TOO_LARGE,
                         "has %" PRIu64 " bytes, but constant memory holds %" PRIu64
                         "; declare it global const",
                         layout->bytes, constant_limit);
    if (access_check(call->work, buffer->storage, !parameter->is_const) != STEP_DONE) {
        if (call->error->code == ERROR_PERMISSION_DENIED)
            text_append(call->error->message, sizeof call->error->message,
                        ", or declare the parameter const");
        return error_wrap(call->error, "cannot take buffer %" PRIu64 ": ", id);
    }

    *conversion->argument = ARGUMENT_BOUND(command_use(
        conversion->command, buffer, parameter->is_const ? ACCESS_READ : ACCESS_UPDATE));
    return true;
}

static bool convert_local(const Conversion *conversion)
{
    Error *error = conversion->call->error;
    const Value *wrapped = value_unwrap(conversion->value, "local");
    uint64_t bytes;
    if (!wrapped)
        return refuse_form(conversion, "{\"local\": bytes}");
    if (!value_to_u64(wrapped, &bytes, error))
        return error_wrap(error, "local ");
    if (bytes == 0)
        return error_set(error, ERROR_INVALID_ARGUMENT, "needs at least 1 byte of local memory");
    *conversion->argument = ARGUMENT_LOCAL_BYTES(bytes);
    return true;
}

static bool convert_bytes(const Conversion *conversion, const Value *wrapped)
{
    Error *error = conversion->call->error;
    uint32_t size = conversion->parameter->size;
    Text bytes;
    if (!value_to_text(wrapped, &bytes, error))
        return error_wrap(error, "bytes ");
    if (size ? bytes.length != size : bytes.length == 0)
        return error_set(error, ERROR_TYPE_MISMATCH,
                         "takes %" PRIu32 " bytes, padding included, but %zu were given", size,
                         bytes.length);
    /* Drivers may load a vector with aligned instructions. */
    if (bytes.length <= KERNEL_VALUE_BYTES_MAX)
        bytes.chars = memcpy(conversion->scratch, bytes.chars, bytes.length);
    *conversion->argument = (Argument){ARGUMENT_VALUE, bytes.chars, bytes.length, NULL};
    return true;
}

static bool convert_value(const Conversion *conversion)
{
    const Parameter *parameter = conversion->parameter;
    const Value *value = conversion->value;
    Error *error = conversion->call->error;
    const Value *wrapped = value_unwrap(value, "bytes");
    if (wrapped)
        return convert_bytes(conversion, wrapped);
    if (parameter->kind != TYPE_NUMBER)
        return refuse_form(conversion, "{\"bytes\": bin}");

    *conversion->argument = (Argument){ARGUMENT_VALUE, conversion->scratch, parameter->size, NULL};
    if (parameter->width == 1)
        return value_is_number(value)
                   ? element_from_value(value, parameter->dtype, conversion->scratch, error)
                   : refuse_form(conversion, "a number");
    if (!value_is_array(value) || value->via.array.size != parameter->width) {
        char wanted[32] = "";
        text_append(wanted, sizeof wanted, "an array of %" PRIu32 " numbers", parameter->width);
        return refuse_form(conversion, wanted);
    }
    memset(conversion->scratch, 0, parameter->size);
    return elements_from_list(value_as_list(value), parameter->dtype, conversion->scratch, error);
}

static bool convert_texture(const Conversion *conversion)
{
    const Parameter *parameter = conversion->parameter;
    Call *call = conversion->call;
    const Value *wrapped = value_unwrap(conversion->value, "texture");
    uint64_t id;
    if (parameter->width == 0)
        return error_set(
            call->error, ERROR_UNSUPPORTED,
            "is a kind of image that no texture fits; pass {\"image\": id}, or declare "
            "it image1d_t, image2d_t or image3d_t");
    if (!wrapped)
        return refuse_form(conversion, "{\"texture\": id} or {\"image\": id}");
    Image *texture =
        value_to_u64(wrapped, &id, call->error) ? call_find(call, id, &texture_type) : NULL;
    if (!texture)
        return error_wrap(call->error, "texture ");
    uint32_t dimensions = image_type_axes(texture->format.type);
    if (dimensions != parameter->width)
        return error_set(call->error, ERROR_TYPE_MISMATCH,
                         "needs a %" PRIu32 "-D texture, but texture %" PRIu64 " is %" PRIu32 "-D",
                         parameter->width, id, dimensions);

    Command *command = conversion->command;
    size_t earlier = command->binding_count;
    const Binding *binding =
        command_use_image(command, texture, parameter->is_const ? ACCESS_READ : ACCESS_UPDATE);
    /* A device reads images through a cache that does not see the kernel's own writes. */
    if (command->binding_count == earlier && binding->mode != ACCESS_READ)
        return error_set(call->error, ERROR_INVALID_ARGUMENT,
                         "is texture %" PRIu64 " again, but a texture that a kernel writes can be "
                         "passed only once; write to a second texture",
                         id);
    *conversion->argument = ARGUMENT_BOUND(binding);
    return true;
}

static bool convert_image(const Conversion *conversion, const Value *wrapped)
{
    const Parameter *parameter = conversion->parameter;
    Call *call = conversion->call;
    uint64_t id;
    const Image *image =
        value_to_u64(wrapped, &id, call->error) ? call_find(call, id, &image_object_type) : NULL;
    if (!image)
        return error_wrap(call->error, "image ");
    const ImageFormat *format = &image->format;
    if (format->type != image_type_declared(parameter->type))
        return error_set(call->error, ERROR_TYPE_MISMATCH,
                         "cannot take image %" PRIu64 ", which is an image%s_t", id,
                         image_word(image_types, format->type)->name);

    const ImageOffer *offer =
        device_find_image_offer(call->runtime->device, format->type, format->texel);
    bool reads = !parameter->is_write_only, writes = !parameter->is_const;
    if ((reads && !offer->is_readable) || (writes && !offer->is_writable))
        return error_set(call->error, ERROR_UNSUPPORTED,
                         "cannot take image %" PRIu64 ": this device's kernels can only %s %s", id,
                         offer->is_readable ? "read" : "write", image_describe(format).chars);
    if (access_check(call->work, image->memory->storage, writes) != STEP_DONE)
        return error_wrap(call->error, "cannot take image %" PRIu64 ": ", id);
    *conversion->argument = ARGUMENT_BOUND(
        command_use_image(conversion->command, image, writes ? ACCESS_UPDATE : ACCESS_READ));
    return true;
}

static bool convert_sampler(const Conversion *conversion)
{
    Call *call = conversion->call;
    const Value *wrapped = value_unwrap(conversion->value, "sampler");
    Sampling sampling;
    /* PoCL knows a sampler by its type's name, and takes any other handle for a buffer's. */
    if (strcmp(conversion->parameter->type, "sampler_t") != 0)
        return error_set(
            call->error, ERROR_UNSUPPORTED,
            "is a handle that cannot be passed; only a sampler can, if it is declared sampler_t");
    if (!wrapped)
        return refuse_form(conversion, "{\"sampler\": modes or a texture's id}");
    if (sampling_from_value(call, wrapped, &sampling) != STEP_DONE)
        return error_wrap(call->error, "is no sampler: ");
    if (address_repeats(sampling.address) && !sampling.is_normalized)
        return error_set(call->error, ERROR_INVALID_ARGUMENT,
                         "cannot wrap or mirror texel coordinates, which OpenCL leaves undefined; "
                         "set normalized, or use texture.sample");
    DeviceSampler *const *sampler = device_sampler(call->runtime->device, sampling);
    if (!sampler)
        return error_set(call->error, ERROR_UNSUPPORTED, "asks for modes that the device lacks");
    *conversion->argument = (Argument){ARGUMENT_VALUE, sampler, sizeof(DeviceSampler *), NULL};
    return true;
}

static bool convert(const Conversion *conversion)
{
    const Parameter *parameter = conversion->parameter;
    if (parameter->kind == TYPE_IMAGE) {
        const Value *image = value_unwrap(conversion->value, "image");
        return image ? convert_image(conversion, image) : convert_texture(conversion);
    }
    if (parameter->kind == TYPE_SAMPLER)
        return convert_sampler(conversion);
    if (parameter->space == SPACE_PRIVATE)
        return convert_value(conversion);
    return parameter->space == SPACE_LOCAL ? convert_local(conversion) : convert_buffer(conversion);
}

static Phrase describe_parameter(const Parameter *parameter)
{
    Phrase phrase = {""};
    if (parameter->space != SPACE_PRIVATE && parameter->kind != TYPE_IMAGE)
        text_append(phrase.chars, sizeof phrase.chars, "%s ", address_space_name(parameter->space));
    text_append(phrase.chars, sizeof phrase.chars, "%s %s", parameter->type, parameter->name);
    return phrase;
}

static Step refuse_count(Call *call, const Kernel *kernel, size_t given)
{
    Error *error = call->error;
    error_format(error, ERROR_INVALID_ARGUMENT,
                 "args has %zu entries, but kernel %s takes %" PRIu32, given,
                 text_quote(kernel->name).chars, kernel->parameter_count);
    for (uint32_t i = 0; i < kernel->parameter_count; i++)
        text_append(error->message, sizeof error->message, "%s %s", i ? "," : ":",
                    describe_parameter(&kernel->parameters[i]).chars);
    return STEP_FAILED;
}

Step kernel_arguments_parse(Call *call, const Kernel *kernel, const Value *given,
                            const KernelViews *views, Command *command, KernelArguments *arguments)
{
    /* Lua and PHP cannot tell an empty array from an empty map. */
    bool is_empty = !given || (value_is_map(given) && given->via.map.size == 0);
    if (!is_empty && !value_is_array(given))
        return call_fail(call, ERROR_INVALID_ARGUMENT, "args must be an array, not %s",
                         value_describe(given).chars);
    ValueList values = is_empty ? (ValueList){0} : value_as_list(given);
    if (values.count != kernel->parameter_count)
        return refuse_count(call, kernel, values.count);

    arguments->local_bytes = kernel->limits.local_bytes;
    for (size_t i = 0; i < values.count; i++) {
        const Parameter *parameter = &kernel->parameters[i];
        Argument *argument = &arguments->items[i];
        if (!convert(&(Conversion){call, command, parameter, &values.items[i], argument,
                                   arguments->values[i], kernel_views_find(views, i)}))
            return call_blame(call, "args[%zu] (%s) of kernel %s ", i,
                              describe_parameter(parameter).chars, text_quote(kernel->name).chars);
        if (argument->kind == ARGUMENT_LOCAL &&
            !checked_add(arguments->local_bytes, argument->size, &arguments->local_bytes))
            arguments->local_bytes = UINT64_MAX;
    }

    uint64_t limit = call->runtime->info->local_memory_bytes;
    if (arguments->local_bytes > limit)
        return call_fail(call, ERROR_TOO_LARGE,
                         "the kernel would use %" PRIu64
                         " bytes of local memory, but the device has "
                         "%" PRIu64,
                         arguments->local_bytes, limit);
    return STEP_DONE;
}

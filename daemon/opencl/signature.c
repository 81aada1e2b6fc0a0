#include "daemon/opencl/signature.h"

#include <stdlib.h>

#include "proto/checked.h"

/* The fields, listed once for saving, restoring and freeing. */
#define KERNEL_STRINGS(X) X(name) X(symbol) X(attributes)
#define KERNEL_NUMBERS(X) X(group_multiple) X(private_bytes) X(first_parameter) X(parameter_count)
#define PARAMETER_STRINGS(X) X(name) X(type)
#define PARAMETER_NUMBERS(X)                                                                       \
    X(space)                                                                                       \
    X(kind) X(dtype) X(width) X(size) X(is_const) X(is_write_only) X(is_volatile) X(is_restrict)

void signatures_deinit(Signatures *signatures)
{
#define FREE(field) free(item->field);
    for (uint32_t i = 0; i < signatures->kernel_count; i++) {
        const Signature *item = &signatures->kernels[i];
        KERNEL_STRINGS(FREE)
    }
    for (uint32_t i = 0; i < signatures->parameter_count; i++) {
        const Parameter *item = &signatures->parameters[i];
        PARAMETER_STRINGS(FREE)
    }
    free(signatures->kernels);
    free(signatures->parameters);
    *signatures = (Signatures){0};
}

void signatures_save(const Signatures *signatures, Writer *writer)
{
#define SAVE_STRING(field) writer_bin(map_key(&map, #field), item->field, strlen(item->field));
#define SAVE_NUMBER(field) writer_u64(map_key(&map, #field), (uint64_t)item->field);
    writer_array(writer, 2);
    writer_array(writer, signatures->kernel_count);
    for (uint32_t i = 0; i < signatures->kernel_count; i++) {
        const Signature *item = &signatures->kernels[i];
        MapWriter map = map_begin(writer);
        KERNEL_STRINGS(SAVE_STRING) KERNEL_NUMBERS(SAVE_NUMBER)
    }
    writer_array(writer, signatures->parameter_count);
    for (uint32_t i = 0; i < signatures->parameter_count; i++) {
        const Parameter *item = &signatures->parameters[i];
        MapWriter map = map_begin(writer);
        PARAMETER_STRINGS(SAVE_STRING) PARAMETER_NUMBERS(SAVE_NUMBER)
    }
}

static char *restore_string(const Value *map, const char *key, bool *is_whole)
{
    const Value *value = value_find(map, key);
    Text text;
    char *copy = value && value_get_text(value, &text) ? strndup(text.chars, text.length) : NULL;
    *is_whole &= copy != NULL;
    return copy;
}

static uint32_t restore_number(const Value *map, const char *key, bool *is_whole)
{
    const Value *value = value_find(map, key);
    Integer number = {0};
    *is_whole &= value && value_get_integer(value, &number);
    return (uint32_t)number.magnitude;
}

bool signatures_restore(Signatures *signatures, const Value *saved)
{
#define RESTORE_STRING(field) item->field = restore_string(map, #field, &is_whole);
#define RESTORE_NUMBER(field) item->field = restore_number(map, #field, &is_whole);
    ValueList halves = value_as_list(saved);
    if (halves.count != 2)
        return false;
    ValueList kernels = value_as_list(&halves.items[0]),
              parameters = value_as_list(&halves.items[1]);
    signatures->kernels = calloc(kernels.count + 1, sizeof(Signature));
    signatures->parameters = calloc(parameters.count + 1, sizeof(Parameter));
    bool is_whole = signatures->kernels && signatures->parameters;
    while (is_whole && signatures->kernel_count < kernels.count) {
        const Value *map = &kernels.items[signatures->kernel_count];
        Signature *item = &signatures->kernels[signatures->kernel_count++];
        KERNEL_STRINGS(RESTORE_STRING)
        KERNEL_NUMBERS(RESTORE_NUMBER)
        is_whole &= range_fits(item->first_parameter, item->parameter_count, parameters.count);
    }
    while (is_whole && signatures->parameter_count < parameters.count) {
        const Value *map = &parameters.items[signatures->parameter_count];
        Parameter *item = &signatures->parameters[signatures->parameter_count++];
        PARAMETER_STRINGS(RESTORE_STRING) PARAMETER_NUMBERS(RESTORE_NUMBER)
    }
    return is_whole;
}

const char *address_space_name(AddressSpace space)
{
    static const char *const names[] = {"private", "global", "constant", "local"};
    return names[space];
}

void parameter_set_number(Parameter *parameter, Dtype dtype, uint32_t width)
{
    parameter->kind = TYPE_NUMBER;
    parameter->dtype = dtype;
    parameter->width = width;
    parameter->size = (uint32_t)dtype_size(dtype) * (width == 3 ? 4 : width);
}

static void classify_number(Parameter *parameter, Text type)
{
    static const char *const suffixes[] = {[1] = "", "2", "3", "4", [8] = "8", [16] = "16"};
    for (int dtype = 0; dtype <= DTYPE_F64; dtype++) {
        Text scalar = text_of(dtype_table[dtype].opencl_name);
        if (type.length < scalar.length || memcmp(type.chars, scalar.chars, scalar.length) != 0)
            continue;
        Text suffix = {type.chars + scalar.length, type.length - scalar.length};
        for (uint32_t width = 1; width < COUNT_OF(suffixes); width++)
            if (suffixes[width] && text_is(suffix, suffixes[width]))
                parameter_set_number(parameter, (Dtype)dtype, width);
    }
}

Text parameter_element_type(const Parameter *parameter)
{
    /* Before an array, and only there, a compiler leaves the qualifiers in. */
    static const char *const qualifiers[] = {"const ", "volatile ", "__global ", "__constant ",
                                             "__local "};
    const char *start = parameter->type;
    for (size_t i = 0; i < COUNT_OF(qualifiers); i++)
        if (strncmp(start, qualifiers[i], strlen(qualifiers[i])) == 0)
            start += strlen(qualifiers[i]);
    Text type = {start, strcspn(start, "*[")};
    while (type.length && start[type.length - 1] == ' ')
        type.length--;
    return type;
}

void parameter_classify(Parameter *parameter)
{
    static const char *const images[] = {"image1d_t", "image2d_t", "image3d_t"};
    Text type = parameter_element_type(parameter);
    if (parameter->kind == TYPE_IMAGE) {
        for (uint32_t i = 0; i < COUNT_OF(images); i++)
            if (text_is(type, images[i]))
                parameter->width = i + 1;
        return;
    }

    if (text_is(type, "sampler_t"))
        parameter->kind = TYPE_SAMPLER;
    else if (text_is(type, "void"))
        parameter->kind = TYPE_OPAQUE;
    else
        classify_number(parameter, type);
}

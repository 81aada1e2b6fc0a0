#include "daemon/opencl/signature.h"

#include <stdlib.h>

#include "proto/checked.h"

void signatures_deinit(Signatures *signatures)
{
    free(signatures->kernels);
    free(signatures->parameters);
    *signatures = (Signatures){0};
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

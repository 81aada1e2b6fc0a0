#include "client/icd/core/executable.h"

#include <stdlib.h>

#include "client/c/base/tree.h"

static const char *text_at(const clmux_value *map, const char *key)
{
    const char *text = clmux_value_string(clmux_value_get(map, key));
    return text ? text : "";
}

static uint64_t number_at(const clmux_value *map, const char *key)
{
    return clmux_value_uint(clmux_value_get(map, key));
}

static bool flag_at(const clmux_value *map, const char *key)
{
    return clmux_value_bool(clmux_value_get(map, key));
}

static void read_image(const char *access, Parameter *parameter)
{
    parameter->kind = PARAMETER_IMAGE;
    parameter->address = CL_KERNEL_ARG_ADDRESS_GLOBAL;
    parameter->access = strcmp(access, "write_only") == 0   ? CL_KERNEL_ARG_ACCESS_WRITE_ONLY
                        : strcmp(access, "read_write") == 0 ? CL_KERNEL_ARG_ACCESS_READ_WRITE
                                                            : CL_KERNEL_ARG_ACCESS_READ_ONLY;
}

static void read_pointer(const clmux_value *map, const char *space, Parameter *parameter)
{
    bool is_local = strcmp(space, "local") == 0, is_constant = strcmp(space, "constant") == 0;
    parameter->kind = is_local ? PARAMETER_LOCAL : PARAMETER_BUFFER;
    parameter->address = is_local      ? CL_KERNEL_ARG_ADDRESS_LOCAL
                         : is_constant ? CL_KERNEL_ARG_ADDRESS_CONSTANT
                                       : CL_KERNEL_ARG_ADDRESS_GLOBAL;
    parameter->qualifiers = (is_constant || flag_at(map, "const") ? CL_KERNEL_ARG_TYPE_CONST : 0) |
                            (flag_at(map, "volatile") ? CL_KERNEL_ARG_TYPE_VOLATILE : 0) |
                            (flag_at(map, "restrict") ? CL_KERNEL_ARG_TYPE_RESTRICT : 0);
}

static Parameter read_parameter(const clmux_value *map)
{
    Parameter parameter = {text_at(map, "name"), text_at(map, "type"),
                           .address = CL_KERNEL_ARG_ADDRESS_PRIVATE,
                           .access = CL_KERNEL_ARG_ACCESS_NONE};
    const char *space = text_at(map, "space"), *access = text_at(map, "access");
    if (*access)
        read_image(access, &parameter);
    else if (flag_at(map, "sampler"))
        parameter.kind = PARAMETER_SAMPLER;
    else if (strcmp(space, "private") != 0)
        read_pointer(map, space, &parameter);
    else
        parameter.size = number_at(map, "size");
    return parameter;
}

static bool read_signature(const clmux_value *tree, const char *name, Signature *signature)
{
    const clmux_value *list = clmux_value_get(clmux_value_get(tree, "signatures"), name);
    const clmux_value *facts = clmux_value_get(clmux_value_get(tree, "properties"), name);
    *signature = (Signature){name,
                             text_at(facts, "attributes"),
                             .parameter_count = (cl_uint)clmux_value_length(list),
                             .group_size = number_at(facts, "max_group_size"),
                             .group_multiple = number_at(facts, "group_multiple"),
                             .local_bytes = number_at(facts, "local_bytes"),
                             .private_bytes = number_at(facts, "private_bytes")};
    for (size_t i = 0; i < 3; i++)
        signature->required_group[i] =
            clmux_value_uint(clmux_value_at(clmux_value_get(facts, "required_group"), i));
    signature->parameters = calloc(signature->parameter_count + 1, sizeof(Parameter));
    for (cl_uint i = 0; signature->parameters && i < signature->parameter_count; i++)
        signature->parameters[i] = read_parameter(clmux_value_at(list, i));
    return signature->parameters;
}

static bool read_kernels(Executable *executable)
{
    const clmux_value *names = clmux_value_get(executable->tree, "kernels");
    executable->kernels = calloc(clmux_value_length(names) + 1, sizeof(Signature));
    for (size_t i = 0; executable->kernels && i < clmux_value_length(names); i++) {
        const char *name = clmux_value_string(clmux_value_at(names, i));
        if (!read_signature(executable->tree, name ? name : "", &executable->kernels[i]))
            return false;
        executable->kernel_count++;
    }
    return executable->kernels;
}

Executable *executable_new(const Value *result)
{
    Executable *executable = calloc(1, sizeof *executable);
    if (!executable || !(executable->tree = tree_new(result)) || !read_kernels(executable)) {
        executable_free(executable);
        return NULL;
    }
    executable->id = (uint32_t)number_at(executable->tree, "id");
    executable->prints = flag_at(executable->tree, "prints");
    return executable;
}

void executable_free(Executable *executable)
{
    if (!executable)
        return;
    for (cl_uint i = 0; i < executable->kernel_count; i++)
        free(executable->kernels[i].parameters);
    free(executable->kernels);
    clmux_value_free(executable->tree);
    free(executable);
}

Signature *executable_find(const Executable *executable, const char *name)
{
    for (cl_uint i = 0; i < executable->kernel_count; i++)
        if (strcmp(executable->kernels[i].name, name) == 0)
            return &executable->kernels[i];
    return NULL;
}

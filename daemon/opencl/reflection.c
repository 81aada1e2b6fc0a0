#include "daemon/opencl/reflection.h"

#include <ctype.h>
#include <stdlib.h>

#include "daemon/opencl/driver.h"
#include "daemon/opencl/type_probe.h"

/* Given to a kernel that has no parameter, in a build that is only looked at. */
#define PLACEHOLDER "clmux_placeholder"
/* Drivers put a kernel's name into file names and fixed buffers, and abort if it does not fit. So a
 * macro gives a longer name a short symbol, which ends in its place among the long names. */
#define SYMBOL_BYTES_MAX 200
#define SHORT_SYMBOL "clmux_function_"
#define LONG_NAMES_MAX 256
#define NOT_A_PARAMETER UINT32_MAX

typedef struct {
    const Compilation *compilation;
    Amendment amendment;
    Writer macros; /* the amendment's prefix */
    Text long_names[LONG_NAMES_MAX];
    size_t long_name_count;
    char *revealed_names; /* into which some of those point */
    Signatures *signatures;
    Error *error;
} Reflection;

static bool lack_memory(Error *error)
{
    return error_set(error, ERROR_OUT_OF_MEMORY, "the host is out of memory");
}

/* About the kernel or one of its parameters. Empty if the driver has no answer. */
static char *query_string(cl_kernel kernel, cl_uint parameter, cl_uint what)
{
    size_t size = 0;
    if (parameter == NOT_A_PARAMETER)
        clGetKernelInfo(kernel, what, 0, NULL, &size);
    else
        clGetKernelArgInfo(kernel, parameter, what, 0, NULL, &size);
    char *string = calloc(1, size + 1);
    if (string && parameter == NOT_A_PARAMETER)
        clGetKernelInfo(kernel, what, size, string, NULL);
    else if (string)
        clGetKernelArgInfo(kernel, parameter, what, size, string, NULL);
    /* An `asm` label or a broken driver could put anything here, and messages quote these. */
    for (char *c = string; c && *c; c++)
        if ((unsigned char)*c < ' ' || *c == '\x7f')
            *c = '?';
    return string;
}

/* PoCL's headers rename OpenCL's built-in functions with macros, and so any kernel or parameter
 * that is named like one, such as `step` or `normalize`. */
static void restore_name(const Compilation *compilation, char *name)
{
    static const char prefix[] = "_cl_";
    if (strncmp(name, prefix, strlen(prefix)) != 0)
        return;
    for (size_t i = 0; i < compilation->unit_count; i++) {
        Text text = compilation->units[i].all_text;
        if (memmem(text.chars, text.length, name, strlen(name)))
            return;
    }
    memmove(name, name + strlen(prefix), strlen(name) - strlen(prefix) + 1);
}

static bool describe_parameter(cl_kernel kernel, cl_uint index, Parameter *parameter, Error *error)
{
    cl_kernel_arg_address_qualifier space = 0;
    cl_kernel_arg_access_qualifier access = CL_KERNEL_ARG_ACCESS_NONE;
    cl_kernel_arg_type_qualifier qualifiers = 0;
    cl_int status = clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof space,
                                       &space, NULL);
    if (!driver_check(status, "reading a kernel's signature", error))
        return false;
    clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_ACCESS_QUALIFIER, sizeof access, &access, NULL);
    clGetKernelArgInfo(kernel, index, CL_KERNEL_ARG_TYPE_QUALIFIER, sizeof qualifiers, &qualifiers,
                       NULL);
    parameter->name = query_string(kernel, index, CL_KERNEL_ARG_NAME);
    parameter->type = query_string(kernel, index, CL_KERNEL_ARG_TYPE_NAME);
    if (!parameter->name || !parameter->type)
        return lack_memory(error);

    parameter->space = space == CL_KERNEL_ARG_ADDRESS_GLOBAL     ? SPACE_GLOBAL
                       : space == CL_KERNEL_ARG_ADDRESS_CONSTANT ? SPACE_CONSTANT
                       : space == CL_KERNEL_ARG_ADDRESS_LOCAL    ? SPACE_LOCAL
                                                                 : SPACE_PRIVATE;
    parameter->is_const =
        (qualifiers & CL_KERNEL_ARG_TYPE_CONST) || parameter->space == SPACE_CONSTANT;
    parameter->is_volatile = qualifiers & CL_KERNEL_ARG_TYPE_VOLATILE;
    parameter->is_restrict = qualifiers & CL_KERNEL_ARG_TYPE_RESTRICT;
    if (access != CL_KERNEL_ARG_ACCESS_NONE) {
        parameter->kind = TYPE_IMAGE;
        parameter->is_const = access == CL_KERNEL_ARG_ACCESS_READ_ONLY;
        parameter->is_write_only = access == CL_KERNEL_ARG_ACCESS_WRITE_ONLY;
    }
    parameter_classify(parameter);
    return true;
}

/* OpenCL asks for `a(1,2) b(3)`, where PoCL gives `__attribute__((a(1, 2 )))
 * __attribute__((b(3)))`. */
static void unwrap_attributes(char *attributes)
{
    static const char wrapper[] = "__attribute__((";
    if (!strstr(attributes, wrapper))
        return;
    char *out = attributes;
    int depth = 0;
    for (const char *at = attributes; *at; at++) {
        if (strncmp(at, wrapper, strlen(wrapper)) == 0) {
            if (out != attributes)
                *out++ = ' ';
            at += strlen(wrapper) - 1;
            depth = 0;
        } else if (*at != ' ' && (depth += (*at == '(') - (*at == ')')) >= 0) {
            *out++ = *at;
        }
    }
    *out = '\0';
}

/* Replaces a short symbol by the name that it stands for. */
static char *lengthen(const Reflection *reflection, char *name)
{
    if (!name || strncmp(name, SHORT_SYMBOL, strlen(SHORT_SYMBOL)) != 0)
        return name;
    size_t index = strtoul(name + strlen(SHORT_SYMBOL), NULL, 10);
    if (index >= reflection->long_name_count)
        return name;
    free(name);
    return strndup(reflection->long_names[index].chars, reflection->long_names[index].length);
}

static bool list_kernel(const Reflection *reflection, cl_kernel kernel, Signature *signature)
{
    Signatures *all = reflection->signatures;
    signature->name = query_string(kernel, NOT_A_PARAMETER, CL_KERNEL_FUNCTION_NAME);
    signature->attributes = query_string(kernel, NOT_A_PARAMETER, CL_KERNEL_ATTRIBUTES);
    if (!signature->name || !signature->attributes ||
        !(signature->symbol = strdup(signature->name)))
        return lack_memory(reflection->error);
    if (!(signature->name = lengthen(reflection, signature->name)))
        return lack_memory(reflection->error);
    restore_name(reflection->compilation, signature->name);
    unwrap_attributes(signature->attributes);

    size_t multiple = 1;
    cl_ulong private_bytes = 0;
    cl_device_id device = reflection->compilation->device->id;
    clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE,
                             sizeof multiple, &multiple, NULL);
    clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_PRIVATE_MEM_SIZE, sizeof private_bytes,
                             &private_bytes, NULL);
    signature->group_multiple = multiple ? (uint32_t)multiple : 1;
    signature->private_bytes = (uint32_t)private_bytes;

    cl_uint count = 0;
    clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL);
    if (count > KERNEL_PARAMETERS_MAX)
        return error_set(reflection->error, ERROR_TOO_LARGE,
                         "kernel %s has %u parameters, past the limit of %d; use a struct",
                         text_quote(text_of(signature->name)).chars, count, KERNEL_PARAMETERS_MAX);
    Parameter *grown =
        reallocarray(all->parameters, all->parameter_count + count + 1, sizeof *grown);
    if (!grown)
        return lack_memory(reflection->error);
    memset(grown + all->parameter_count, 0, count * sizeof *grown);
    signature->first_parameter = all->parameter_count;
    signature->parameter_count = count;
    all->parameters = grown;
    all->parameter_count += count;
    return true;
}

/* Fills in the signatures, all but their parameters. */
static bool list_kernels(const Reflection *reflection, DeviceProgram *program)
{
    Signatures *signatures = reflection->signatures;
    Error *error = reflection->error;
    cl_uint count = 0;
    cl_int status = clCreateKernelsInProgram(program, 0, NULL, &count);
    /* The program has been built, so this can only be Rusticl's way to say that it has none. */
    if (status == CL_INVALID_PROGRAM_EXECUTABLE)
        return true;
    if (!driver_check(status, "listing kernels", error))
        return false;
    if (count == 0)
        return true;

    cl_kernel *kernels = calloc(count, sizeof(cl_kernel));
    signatures->kernels = calloc(count, sizeof *signatures->kernels);
    bool listed = kernels && signatures->kernels
                      ? driver_check(clCreateKernelsInProgram(program, count, kernels, NULL),
                                     "creating kernels", error)
                      : lack_memory(error);
    signatures->kernel_count = listed ? count : 0;
    for (cl_uint i = 0; i < signatures->kernel_count; i++) {
        listed = listed && list_kernel(reflection, kernels[i], &signatures->kernels[i]);
        clReleaseKernel(kernels[i]);
    }
    free((void *)kernels);
    return listed;
}

static bool describe_parameters(const Reflection *reflection, DeviceProgram *program)
{
    const Signatures *signatures = reflection->signatures;
    bool described = true;
    for (uint32_t k = 0; described && k < signatures->kernel_count; k++) {
        const Signature *signature = &signatures->kernels[k];
        cl_int status;
        cl_kernel kernel = clCreateKernel(program, signature->symbol, &status);
        if (!driver_check(status, "clCreateKernel", reflection->error))
            return false;
        for (cl_uint i = 0; described && i < signature->parameter_count; i++) {
            Parameter *parameter = &signatures->parameters[signature->first_parameter + i];
            if (!parameter->name &&
                (described = describe_parameter(kernel, i, parameter, reflection->error)))
                restore_name(reflection->compilation, parameter->name);
        }
        clReleaseKernel(kernel);
    }
    return described;
}

static DeviceProgram *make(const Reflection *reflection, const Compilation *compilation,
                           const Writer *prefix, bool omits_descriptions, char **log)
{
    Amendment amendment = {.prefix = writer_contents(prefix),
                           .omits_descriptions = omits_descriptions};
    if (!prefix->failed)
        return compiler_make(compilation, &amendment, log, reflection->error);
    lack_memory(reflection->error);
    return NULL;
}

static DeviceProgram *make_runnable(Reflection *reflection, char **log)
{
    reflection->amendment.prefix = writer_contents(&reflection->macros);
    return make(reflection, reflection->compilation, &reflection->macros,
                reflection->amendment.omits_descriptions, log);
}

static void shorten_name(Reflection *reflection, Text name)
{
    for (size_t i = 0; i < reflection->long_name_count; i++)
        if (text_equal(reflection->long_names[i], name))
            return;
    if (reflection->long_name_count == LONG_NAMES_MAX)
        return;
    writer_format(&reflection->macros, "#define %.*s " SHORT_SYMBOL "%zu\n", (int)name.length,
                  name.chars, reflection->long_name_count);
    reflection->long_names[reflection->long_name_count++] = name;
}

/* Before the driver sees them. It takes the long names that come between `void` and `(`. */
static void shorten_spelt_names(Reflection *reflection, Text text)
{
    const char *end = text.chars + text.length;
    for (const char *at = text.chars; (at = memmem(at, (size_t)(end - at), "void", 4));) {
        for (at += strlen("void"); at < end && isspace((unsigned char)*at);)
            at++;
        Text name = {at, 0};
        for (; at < end && (isalnum((unsigned char)*at) || *at == '_'); at++)
            name.length++;
        while (at < end && isspace((unsigned char)*at))
            at++;
        if (name.length > SYMBOL_BYTES_MAX && isspace((unsigned char)name.chars[-1]) &&
            !isdigit((unsigned char)name.chars[0]) && at < end && *at == '(')
            shorten_name(reflection, name);
    }
}

/* The names, between semicolons, for the caller to free. NULL if the host has no memory. */
static char *query_kernel_names(DeviceProgram *program)
{
    size_t count = 0, size = 0;
    clGetProgramInfo(program, CL_PROGRAM_NUM_KERNELS, sizeof count, &count, NULL);
    if (count)
        clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, 0, NULL, &size);
    char *names = calloc(1, size + 1);
    if (names && size)
        clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, size, names, NULL);
    return names;
}

/* The next name that is too long, or the empty text. */
static Text next_long_name(const char **names)
{
    while (**names) {
        Text name = {*names, strcspn(*names, ";")};
        *names += name.length + (name.chars[name.length] == ';');
        if (name.length > SYMBOL_BYTES_MAX)
            return name;
    }
    return text_of("");
}

static bool check_no_long_name(const Reflection *reflection, DeviceProgram *program)
{
    char *names = query_kernel_names(program);
    if (!names)
        return lack_memory(reflection->error);
    Text name = next_long_name(&(const char *){names});
    if (name.length)
        error_format(reflection->error, ERROR_TOO_LARGE,
                     "the name of kernel %s cannot be shortened for the driver; give it one of at "
                     "most %d bytes",
                     text_quote(name).chars, SYMBOL_BYTES_MAX);
    free(names);
    return name.length == 0;
}

/* For the long names that only a first build reveals, such as those that macros put together. It
 * creates no kernel, since that is where NVIDIA's driver overruns its memory. */
static bool shorten_revealed_names(Reflection *reflection, DeviceProgram **program)
{
    const char *rest = reflection->revealed_names = query_kernel_names(*program);
    if (!rest)
        return lack_memory(reflection->error);
    Text name = next_long_name(&rest);
    if (!name.length)
        return true;
    for (; name.length; name = next_long_name(&rest))
        shorten_name(reflection, name);
    compiler_release(*program);
    *program = make_runnable(reflection, NULL);
    return *program && check_no_long_name(reflection, *program);
}

/* For a program that cannot describe itself, from one that is made only to be looked at. */
static bool describe_through_twin(const Reflection *reflection, BuildGoal goal)
{
    Writer macros = {0};
    writer_append(&macros, writer_contents(&reflection->macros));
    for (uint32_t i = 0; i < reflection->signatures->kernel_count; i++) {
        const Signature *signature = &reflection->signatures->kernels[i];
        if (signature->parameter_count == 0)
            writer_format(&macros, "#define %s(none) %s(int " PLACEHOLDER ")\n", signature->symbol,
                          signature->symbol);
    }
    Compilation compilation = *reflection->compilation;
    compilation.goal = goal;
    DeviceProgram *twin = make(reflection, &compilation, &macros, false, NULL);
    bool described = twin && describe_parameters(reflection, twin);
    compiler_release(twin);
    writer_deinit(&macros);
    return described;
}

static bool describe(const Reflection *reflection, DeviceProgram *program)
{
    BuildGoal goal = reflection->compilation->goal;
    if (reflection->amendment.omits_descriptions ? describe_through_twin(reflection, goal)
                                                 : describe_parameters(reflection, program))
        return true;
    /* OpenCL does not promise that descriptions outlive a link. */
    return goal == GOAL_LINK && describe_through_twin(reflection, GOAL_BUILD);
}

DeviceProgram *reflection_build(const Compilation *compilation, char **log, Signatures *signatures,
                                Error *error)
{
    Reflection reflection = {.compilation = compilation, .signatures = signatures, .error = error};
    for (size_t i = 0; i < compilation->unit_count; i++)
        shorten_spelt_names(&reflection, compilation->units[i].all_text);
    DeviceProgram *program = make_runnable(&reflection, log);
    /* Asked to describe a kernel without parameters, NVIDIA's compiler writes PTX that its
     * assembler refuses. If that happens in a link, there is no log to say so. */
    bool is_silent = goal_is_link(compilation->goal) && (!*log || !**log);
    if (!program && error->code == ERROR_BUILD_FAILED &&
        (is_silent || (*log && strstr(*log, "ptx input")))) {
        reflection.amendment.omits_descriptions = true;
        program = make_runnable(&reflection, log);
    }
    if (!program || !goal_is_executable(compilation->goal)) {
        writer_deinit(&reflection.macros);
        return program;
    }

    bool is_whole = shorten_revealed_names(&reflection, &program) &&
                    list_kernels(&reflection, program) && describe(&reflection, program);
    if (is_whole)
        type_probe_resolve(compilation, &reflection.amendment, signatures);
    else
        compiler_release(program);
    writer_deinit(&reflection.macros);
    free(reflection.revealed_names);
    return is_whole ? program : NULL;
}

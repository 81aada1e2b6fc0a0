#include "daemon/opencl/type_probe.h"

#include <stdio.h>
#include <stdlib.h>

#include "daemon/opencl/compiler.h"
#include "daemon/opencl/driver.h"
#include "proto/checked.h"

/* One kernel carries 8 bits as a work-group of at most 8 x 8 x 4, which every compiler allows.
 * A type's first kernel carries its kind, and the others its size. */
#define KERNELS_PER_TYPE 4
#define KIND_OTHER 0
#define KIND_SAMPLER 255 /* or a device queue: a handle, which must never come as bytes */
/* Bounds the compiles spent on telling probeable types from others. */
#define RETRIES_MAX 8

static const uint32_t widths[] = {1, 2, 3, 4, 8, 16};

typedef struct {
    Device *device;
    Text source;
    const char *options;
    Signatures *signatures;
} Probe;

static bool is_same_type(const Parameter *a, const Parameter *b)
{
    return (a->space == SPACE_PRIVATE) == (b->space == SPACE_PRIVATE) &&
           strcmp(a->type, b->type) == 0;
}

/* Only the first parameter of each unknown type is probed. */
static bool needs_probe(const Signatures *signatures, uint32_t index)
{
    const Parameter *parameter = &signatures->parameters[index];
    if (parameter->kind != TYPE_UNKNOWN)
        return false;
    for (uint32_t i = 0; i < index; i++)
        if (signatures->parameters[i].kind == TYPE_UNKNOWN &&
            is_same_type(&signatures->parameters[i], parameter))
            return false;
    return true;
}

static void PRINTF_LIKE(2, 3) emit(Writer *code, const char *format, ...)
{
    char line[512];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    writer_raw(code, line, strlen(line));
}

static size_t kind_of(uint32_t dtype, uint32_t width_index)
{
    return 1 + dtype * COUNT_OF(widths) + width_index;
}

static void emit_kind_macro(Writer *code, const DeviceInfo *info)
{
    for (int dtype = 0; dtype <= DTYPE_F64; dtype++)
        emit(code, "#undef %s\n", dtype_table[dtype].opencl_name);
    if (info->fp64)
        emit(code, "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n");
    if (info->fp16)
        emit(code, "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n");

    /* An array counts as its element, and `signed char` is a type of its own beside `char`. */
    emit(code, "#define CLMUX_SAME __builtin_types_compatible_p\n"
               "#define CLMUX_OF(T, U) (CLMUX_SAME(T, U) | CLMUX_SAME(T, U[]))\n");
    emit(code, "#if __OPENCL_C_VERSION__ == 200 || defined(__opencl_c_device_enqueue)\n"
               "#define CLMUX_HANDLE(T) (CLMUX_SAME(T, sampler_t) | CLMUX_SAME(T, queue_t))\n"
               "#else\n#define CLMUX_HANDLE(T) CLMUX_SAME(T, sampler_t)\n#endif\n");
    emit(code, "#define CLMUX_KIND(T) (%d * CLMUX_HANDLE(T)", KIND_SAMPLER);
    emit(code, " + %zu * CLMUX_OF(T, signed char)", kind_of(DTYPE_I8, 0));
    for (uint32_t dtype = 0; dtype <= DTYPE_F64; dtype++) {
        for (uint32_t i = 0; i < COUNT_OF(widths); i++) {
            if ((dtype == DTYPE_F64 && !info->fp64) || (dtype == DTYPE_F16 && i && !info->fp16))
                continue;
            /* "%.0u" prints nothing for 0. */
            emit(code, " + %zu * %s(T, %s%.0u)", kind_of(dtype, i),
                 dtype == DTYPE_F16 && !info->fp16 ? "CLMUX_SAME" : "CLMUX_OF",
                 dtype_table[dtype].opencl_name, i ? widths[i] : 0);
        }
    }
    emit(code,
         ")\n#define CLMUX_SAY(name, n) __kernel __attribute__((reqd_work_group_size("
         "((n) & 7) + 1, ((n) >> 3 & 7) + 1, ((n) >> 6 & 3) + 1))) void name(int unused) {}\n");
}

static void emit_probe(Writer *code, const Parameter *parameter, uint32_t index)
{
    Text name = parameter_element_type(parameter);
    int length = (int)name.length;
    bool hides_pointer = parameter->space != SPACE_PRIVATE && !strchr(parameter->type, '*');
    if (!memchr(name.chars, ' ', name.length))
        emit(code, "#undef %.*s\n", length, name.chars);
    emit(code, "#undef CLMUX_T\n#define CLMUX_T %s%.*s%s\n", hides_pointer ? "__typeof__(*(" : "",
         length, name.chars, hides_pointer ? ")0)" : "");
    emit(code, "enum { clmux_kind_%u = CLMUX_KIND(CLMUX_T) };\n", index);
    emit(code, "CLMUX_SAY(clmux_probe_%u_0, clmux_kind_%u)\n", index, index);
    for (int part = 1; part < KERNELS_PER_TYPE; part++)
        emit(code, "CLMUX_SAY(clmux_probe_%u_%d, sizeof(CLMUX_T) >> %d)\n", index, part,
             8 * (part - 1));
}

static bool read_answer(const Probe *probe, cl_program program, uint32_t index, uint32_t *answer)
{
    *answer = 0;
    for (int part = 0; part < KERNELS_PER_TYPE; part++) {
        char name[64];
        size_t sizes[3] = {0};
        snprintf(name, sizeof name, "clmux_probe_%u_%d", index, part);
        cl_kernel kernel = clCreateKernel(program, name, NULL);
        if (!kernel)
            return false;
        clGetKernelWorkGroupInfo(kernel, probe->device->id, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                                 sizeof sizes, sizes, NULL);
        clReleaseKernel(kernel);
        if (!sizes[0] || !sizes[1] || !sizes[2])
            return false;
        *answer |= (uint32_t)((sizes[0] - 1) | (sizes[1] - 1) << 3 | (sizes[2] - 1) << 6)
                   << 8 * part;
    }
    return true;
}

static void apply_answer(Signatures *signatures, uint32_t index, uint32_t answer)
{
    uint32_t kind = answer & 0xff;
    size_t dtype = (kind - 1) / COUNT_OF(widths);
    for (uint32_t i = index; i < signatures->parameter_count; i++) {
        Parameter *parameter = &signatures->parameters[i];
        if (parameter->kind != TYPE_UNKNOWN ||
            !is_same_type(parameter, &signatures->parameters[index]))
            continue;
        if (kind != KIND_OTHER && dtype <= DTYPE_F64) {
            parameter_set_number(parameter, (Dtype)dtype, widths[(kind - 1) % COUNT_OF(widths)]);
        } else {
            parameter->kind = kind == KIND_SAMPLER ? TYPE_SAMPLER : TYPE_OPAQUE;
            parameter->size = answer >> 8;
        }
    }
}

/* Probes the parameters from `first` up to `end`, and returns whether the compiler accepted it. */
static bool probe_range(const Probe *probe, uint32_t first, uint32_t end)
{
    Signatures *signatures = probe->signatures;
    Writer code = {0};
    writer_raw(&code, probe->source.chars, probe->source.length);
    emit(&code, "\n\n#pragma clang diagnostic ignored \"-Weverything\"\n");
    emit_kind_macro(&code, &probe->device->info);
    for (uint32_t i = first; i < end; i++)
        if (needs_probe(signatures, i))
            emit_probe(&code, &signatures->parameters[i], i);

    Error ignored;
    cl_program program = code.failed
                             ? NULL
                             : compiler_build(probe->device, (Text){code.bytes, code.length},
                                              probe->options, NULL, &ignored);
    writer_deinit(&code);
    if (!program)
        return false;
    for (uint32_t i = first, answer; i < end; i++)
        if (needs_probe(signatures, i) && read_answer(probe, program, i, &answer))
            apply_answer(signatures, i, answer);
    compiler_release(program);
    return true;
}

void type_probe_resolve(Device *device, Text source, const char *options, Signatures *signatures)
{
    Probe probe = {device, source, options, signatures};
    uint32_t unknown = 0;
    for (uint32_t i = 0; i < signatures->parameter_count; i++)
        unknown += needs_probe(signatures, i);
    if (unknown == 0 || probe_range(&probe, 0, signatures->parameter_count) || unknown == 1)
        return;

    /* One incomplete or nameless type must not cost the others their checks. */
    for (uint32_t i = 0, retries = 0; i < signatures->parameter_count && retries < RETRIES_MAX;
         i++) {
        if (needs_probe(signatures, i)) {
            probe_range(&probe, i, i + 1);
            retries++;
        }
    }
}

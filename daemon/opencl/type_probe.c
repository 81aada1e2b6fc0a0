#include "daemon/opencl/type_probe.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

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

/* What the units have said about one parameter. In different units, one name can stand for
 * different types, and then none of them is believed. */
typedef struct {
    uint32_t answer;
    bool is_answered, is_disputed;
} Verdict;

typedef struct {
    const Parameter *parameter;
    Verdict *verdict;
} Subject;

/* The parameters of unknown type whose kernels one unit seems to declare. */
typedef struct {
    const Compilation *compilation;
    Amendment amendment;
    Subject *subjects;
    uint32_t count;
} Probe;

static bool is_same_type(const Parameter *a, const Parameter *b)
{
    return (a->space == SPACE_PRIVATE) == (b->space == SPACE_PRIVATE) &&
           strcmp(a->type, b->type) == 0;
}

/* Only the first subject of each type is probed. */
static bool needs_probe(const Probe *probe, uint32_t index)
{
    for (uint32_t i = 0; i < index; i++)
        if (is_same_type(probe->subjects[i].parameter, probe->subjects[index].parameter))
            return false;
    return true;
}

static size_t kind_of(uint32_t dtype, uint32_t width_index)
{
    return 1 + dtype * COUNT_OF(widths) + width_index;
}

static void emit_kind_macro(Writer *code, const DeviceInfo *info)
{
    for (int dtype = 0; dtype <= DTYPE_F64; dtype++)
        writer_format(code, "#undef %s\n", dtype_table[dtype].opencl_name);
    if (info->fp64)
        writer_format(code, "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n");
    if (info->fp16)
        writer_format(code, "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n");

    /* An array counts as its element, and `signed char` is a type of its own beside `char`. */
    writer_format(code, "#define CLMUX_SAME __builtin_types_compatible_p\n"
                        "#define CLMUX_OF(T, U) (CLMUX_SAME(T, U) | CLMUX_SAME(T, U[]))\n");
    writer_format(code,
                  "#if __OPENCL_C_VERSION__ == 200 || defined(__opencl_c_device_enqueue)\n"
                  "#define CLMUX_HANDLE(T) (CLMUX_SAME(T, sampler_t) | CLMUX_SAME(T, queue_t))\n"
                  "#else\n#define CLMUX_HANDLE(T) CLMUX_SAME(T, sampler_t)\n#endif\n");
    writer_format(code, "#define CLMUX_KIND(T) (%d * CLMUX_HANDLE(T)", KIND_SAMPLER);
    writer_format(code, " + %zu * CLMUX_OF(T, signed char)", kind_of(DTYPE_I8, 0));
    for (uint32_t dtype = 0; dtype <= DTYPE_F64; dtype++) {
        for (uint32_t i = 0; i < COUNT_OF(widths); i++) {
            if ((dtype == DTYPE_F64 && !info->fp64) || (dtype == DTYPE_F16 && i && !info->fp16))
                continue;
            /* "%.0u" prints nothing for 0. */
            writer_format(code, " + %zu * %s(T, %s%.0u)", kind_of(dtype, i),
                          dtype == DTYPE_F16 && !info->fp16 ? "CLMUX_SAME" : "CLMUX_OF",
                          dtype_table[dtype].opencl_name, i ? widths[i] : 0);
        }
    }
    writer_format(
        code,
        ")\n#define CLMUX_SAY(name, n) __kernel __attribute__((reqd_work_group_size("
        "((n) & 7) + 1, ((n) >> 3 & 7) + 1, ((n) >> 6 & 3) + 1))) void name(int unused) {}\n");
}

static void emit_probe(Writer *code, const Parameter *parameter, uint32_t index)
{
    Text name = parameter_element_type(parameter);
    int length = (int)name.length;
    bool hides_pointer = parameter->space != SPACE_PRIVATE && !strchr(parameter->type, '*');
    if (!memchr(name.chars, ' ', name.length))
        writer_format(code, "#undef %.*s\n", length, name.chars);
    writer_format(code, "#undef CLMUX_T\n#define CLMUX_T %s%.*s%s\n",
                  hides_pointer ? "__typeof__(*(" : "", length, name.chars,
                  hides_pointer ? ")0)" : "");
    writer_format(code, "enum { clmux_kind_%u = CLMUX_KIND(CLMUX_T) };\n", index);
    writer_format(code, "CLMUX_SAY(clmux_probe_%u_0, clmux_kind_%u)\n", index, index);
    for (int part = 1; part < KERNELS_PER_TYPE; part++)
        writer_format(code, "CLMUX_SAY(clmux_probe_%u_%d, sizeof(CLMUX_T) >> %d)\n", index, part,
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
        clGetKernelWorkGroupInfo(kernel, probe->compilation->device->id,
                                 CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof sizes, sizes, NULL);
        clReleaseKernel(kernel);
        if (!sizes[0] || !sizes[1] || !sizes[2])
            return false;
        *answer |= (uint32_t)((sizes[0] - 1) | (sizes[1] - 1) << 3 | (sizes[2] - 1) << 6)
                   << 8 * part;
    }
    return true;
}

static void record_answer(const Probe *probe, uint32_t index, uint32_t answer)
{
    for (uint32_t i = index; i < probe->count; i++) {
        Verdict *verdict = probe->subjects[i].verdict;
        if (!is_same_type(probe->subjects[i].parameter, probe->subjects[index].parameter))
            continue;
        verdict->is_disputed |= verdict->is_answered && verdict->answer != answer;
        verdict->is_answered = true;
        verdict->answer = answer;
    }
}

static void apply_answer(Parameter *parameter, uint32_t answer)
{
    uint32_t kind = answer & 0xff;
    size_t dtype = (kind - 1) / COUNT_OF(widths);
    if (kind != KIND_OTHER && dtype <= DTYPE_F64) {
        parameter_set_number(parameter, (Dtype)dtype, widths[(kind - 1) % COUNT_OF(widths)]);
    } else {
        parameter->kind = kind == KIND_SAMPLER ? TYPE_SAMPLER : TYPE_OPAQUE;
        parameter->size = answer >> 8;
    }
}

/* Probes the subjects from `first` up to `end`, and returns whether the compiler accepted it. */
static bool probe_range(const Probe *probe, uint32_t first, uint32_t end)
{
    Writer code = {0};
    writer_format(&code, "\n\n#pragma clang diagnostic ignored \"-Weverything\"\n");
    emit_kind_macro(&code, &probe->compilation->device->info);
    for (uint32_t i = first; i < end; i++)
        if (needs_probe(probe, i))
            emit_probe(&code, probe->subjects[i].parameter, i);

    Error ignored;
    Amendment amendment = probe->amendment;
    amendment.suffix = writer_contents(&code);
    cl_program program =
        code.failed ? NULL : compiler_make(probe->compilation, &amendment, NULL, &ignored);
    writer_deinit(&code);
    if (!program)
        return false;
    for (uint32_t i = first, answer; i < end; i++)
        if (needs_probe(probe, i) && read_answer(probe, program, i, &answer))
            record_answer(probe, i, answer);
    compiler_release(program);
    return true;
}

static void probe_unit(const Probe *probe)
{
    uint32_t types = 0;
    for (uint32_t i = 0; i < probe->count; i++)
        types += needs_probe(probe, i);
    if (types == 0 || probe_range(probe, 0, probe->count) || types == 1)
        return;

    /* One incomplete or nameless type must not cost the others their checks. */
    for (uint32_t i = 0, retries = 0; i < probe->count && retries < RETRIES_MAX; i++) {
        if (needs_probe(probe, i)) {
            probe_range(probe, i, i + 1);
            retries++;
        }
    }
}

static bool is_name_character(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

static bool mentions(const CompilerUnit *unit, const char *name)
{
    const char *start = unit->all_text.chars, *end = start + unit->all_text.length;
    size_t length = strlen(name);
    for (const char *at = start; (at = memmem(at, (size_t)(end - at), name, length)); at++)
        if ((at == start || !is_name_character(at[-1])) &&
            (at + length == end || !is_name_character(at[length])))
            return true;
    return false;
}

/* No driver tells which unit a kernel came from. If macros made its name, any may have. */
static bool may_declare(const Compilation *compilation, size_t unit, const Signature *kernel)
{
    if (compilation->unit_count == 1 || mentions(&compilation->units[unit], kernel->name))
        return true;
    for (size_t i = 0; i < compilation->unit_count; i++)
        if (mentions(&compilation->units[i], kernel->name))
            return false;
    return true;
}

static void choose_subjects(Probe *probe, const Signatures *signatures, Verdict *verdicts)
{
    probe->count = 0;
    for (uint32_t k = 0; k < signatures->kernel_count; k++) {
        const Signature *kernel = &signatures->kernels[k];
        uint32_t earlier = probe->count, end = kernel->first_parameter + kernel->parameter_count;
        for (uint32_t i = kernel->first_parameter; i < end; i++)
            if (signatures->parameters[i].kind == TYPE_UNKNOWN)
                probe->subjects[probe->count++] =
                    (Subject){&signatures->parameters[i], &verdicts[i]};
        if (probe->count > earlier &&
            !may_declare(probe->compilation, probe->amendment.suffixed_unit, kernel))
            probe->count = earlier;
    }
}

void type_probe_resolve(const Compilation *compilation, const Amendment *amendment,
                        Signatures *signatures)
{
    uint32_t count = signatures->parameter_count;
    Verdict *verdicts = calloc(count + 1, sizeof *verdicts);
    Probe probe = {compilation, *amendment, calloc(count + 1, sizeof(Subject)), 0};
    for (size_t unit = 0; verdicts && probe.subjects && unit < compilation->unit_count; unit++) {
        probe.amendment.suffixed_unit = unit;
        choose_subjects(&probe, signatures, verdicts);
        probe_unit(&probe);
    }
    for (uint32_t i = 0; verdicts && i < count; i++)
        if (verdicts[i].is_answered && !verdicts[i].is_disputed)
            apply_answer(&signatures->parameters[i], verdicts[i].answer);
    free(probe.subjects);
    free(verdicts);
}

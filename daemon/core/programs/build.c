#include "daemon/core/programs/build.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "daemon/common/log.h"
#include "daemon/core/programs/disk_cache.h"
#include "daemon/opencl/compiler.h"
#include "daemon/opencl/reflection.h"

enum {
    PART_KERNELS,
    PART_PARAMETERS,
    PART_LOG,
    PART_BINARY
};
_Static_assert(PART_BINARY + 1 == CACHE_PARTS, "an entry has a part for each result");

void build_discard(Program *program)
{
    for (uint32_t i = 0; program->kernels && i < program->signatures.kernel_count; i++)
        device_kernel_free(program->kernels[i].handle);
    compiler_release(program->handle);
    signatures_deinit(&program->signatures);
    free(program->kernels);
    free(program->memos);
    program->handle = NULL;
    program->kernels = NULL;
    program->memos = NULL;
}

/* PoCL's headers rename OpenCL's built-in functions with macros, and so any kernel or parameter
 * that is named like one, such as `step` or `normalize`. */
static Text declared_name(const Program *program, const char *reported)
{
    static const char prefix[] = "_cl_";
    bool is_renamed =
        strncmp(reported, prefix, strlen(prefix)) == 0 &&
        !memmem(program->source.chars, program->source.length, reported, strlen(reported));
    return text_of(is_renamed ? reported + strlen(prefix) : reported);
}

static void restore_parameter_names(Program *program)
{
    for (uint32_t i = 0; i < program->signatures.parameter_count; i++) {
        char *name = program->signatures.parameters[i].name;
        Text declared = declared_name(program, name);
        memmove(name, declared.chars, declared.length + 1);
    }
}

static bool create_kernels(Program *program)
{
    const Signatures *signatures = &program->signatures;
    program->kernels = calloc(signatures->kernel_count + 1, sizeof *program->kernels);
    program->memos = calloc(signatures->parameter_count + 1, sizeof *program->memos);
    if (!program->kernels || !program->memos)
        return error_set(&program->error, ERROR_OUT_OF_MEMORY, "the host is out of memory");

    restore_parameter_names(program);
    for (uint32_t i = 0; i < signatures->kernel_count; i++) {
        const Signature *signature = &signatures->kernels[i];
        Kernel *kernel = &program->kernels[i];
        *kernel = (Kernel){.program = program,
                           .name = declared_name(program, signature->name),
                           .parameter_count = signature->parameter_count,
                           .parameters = signatures->parameters + signature->first_parameter,
                           .memos = program->memos + signature->first_parameter,
                           .hash = program->hash ^ text_hash(text_of(signature->name))};
        kernel->handle = device_kernel_new(program->programs->runtime->device, program->handle,
                                           signature->name, &kernel->limits, &program->error);
        if (!kernel->handle)
            return false;
    }
    return true;
}

static void *duplicate(Text bytes)
{
    char *copy = calloc(1, bytes.length + 1);
    return copy ? memcpy(copy, bytes.chars, bytes.length) : NULL;
}

static bool restore(Program *program, const Text parts[CACHE_PARTS])
{
    program->signatures = (Signatures){
        .kernel_count = (uint32_t)(parts[PART_KERNELS].length / sizeof(Signature)),
        .parameter_count = (uint32_t)(parts[PART_PARAMETERS].length / sizeof(Parameter)),
        .kernels = duplicate(parts[PART_KERNELS]),
        .parameters = duplicate(parts[PART_PARAMETERS]),
    };
    if (!program->signatures.kernels || !program->signatures.parameters)
        return false;
    program->binary_bytes = parts[PART_BINARY].length;
    program->handle = compiler_load(program->programs->runtime->device, parts[PART_BINARY],
                                    program->options, &program->error);
    if (!program->handle || !create_kernels(program))
        return false;
    program->log = duplicate(parts[PART_LOG]);
    return true;
}

static bool load(Program *program, const DiskCache *cache)
{
    CacheEntry entry;
    bool loaded = disk_cache_load(cache, program->key, &entry) && restore(program, entry.parts);
    cache_entry_deinit(&entry);
    if (!loaded)
        build_discard(program);
    return loaded;
}

static void store(Program *program, const DiskCache *cache)
{
    const Signatures *signatures = &program->signatures;
    Writer binary = {0};
    if (signatures->kernel_count && compiler_save(program->handle, &binary)) {
        program->binary_bytes = binary.length;
        Text parts[CACHE_PARTS] = {
            [PART_KERNELS] = {(const char *)signatures->kernels,
                              signatures->kernel_count * sizeof(Signature)},
            [PART_PARAMETERS] = {(const char *)signatures->parameters,
                                 signatures->parameter_count * sizeof(Parameter)},
            [PART_LOG] = text_of(program->log ? program->log : ""),
            [PART_BINARY] = {binary.bytes, binary.length},
        };
        disk_cache_store(cache, program->key, parts);
    }
    writer_deinit(&binary);
}

static void summarise_failure(Program *program)
{
    const char *line = program->log ? strcasestr(program->log, "error") : NULL;
    if (!line || program->error.code != ERROR_BUILD_FAILED)
        return;
    while (line > program->log && line[-1] != '\n')
        line--;
    /* PoCL's linker gives a heading, and the cause on the next line. */
    const char *next = line + strcspn(line, "\n");
    if (strncmp(line, "Error(s) while linking", strlen("Error(s) while linking")) == 0 && *next)
        line = next + 1;
    char first[400];
    text_escape(first, sizeof first, (Text){line, strcspn(line, "\n")});
    error_format(&program->error, ERROR_BUILD_FAILED,
                 "the source does not compile: %s (the details hold the whole log)", first);
    if (program->programs->runtime->confinement.landlock &&
        (strstr(first, "Permission denied") || strstr(first, "file not found")))
        text_append(program->error.message, sizeof program->error.message, WIRE_HEADER_ADVICE);
}

static bool compile(Program *program, const char *options)
{
    program->handle = reflection_build(program->programs->runtime->device, program->source, options,
                                       &program->log, &program->signatures, &program->error);
    if (program->handle && create_kernels(program))
        return true;
    summarise_failure(program);
    build_discard(program);
    return false;
}

/* A driver's own cache may overlook included files or share variables as well; a new macro each
 * time defeats it. */
static void compile_afresh(Program *program)
{
    char *options;
    if (asprintf(&options, "%s -DCLMUX_BUILD_%" PRIu64, program->options, uv_hrtime()) < 0) {
        error_format(&program->error, ERROR_OUT_OF_MEMORY, "the host is out of memory");
        return;
    }
    compile(program, options);
    free(options);
}

void build_run(Program *program)
{
    const Runtime *runtime = program->programs->runtime;
    if (!program->is_cacheable) {
        compile_afresh(program);
        return;
    }
    DiskCache cache;
    disk_cache_open(&cache, runtime->user_cache.chars, runtime->settings.cache_size, program->key);
    program->came_from_disk = load(program, &cache);
    if (!program->came_from_disk && compile(program, program->options) && cache.is_usable)
        store(program, &cache);
    disk_cache_close(&cache);
}

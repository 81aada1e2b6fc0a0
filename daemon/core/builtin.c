#include "daemon/core/builtin.h"

#include <stdlib.h>

#include "daemon/core/session.h"

static Builtin *set_of(Engine *engine, const Recipe *recipe)
{
    uint64_t hash = text_hash(text_of(recipe->options)) + text_hash(recipe->variant) +
                    ((uintptr_t)recipe->source >> 6);
    return engine->builtins.sets[hash % BUILTIN_SETS];
}

static void put_first(Builtin *set, size_t way, Builtin builtin)
{
    memmove(set + 1, set, way * sizeof *set);
    set[0] = builtin;
}

static Program *find(Builtin *set, const Recipe *recipe)
{
    for (size_t way = 0; way < BUILTIN_WAYS && set[way].program; way++) {
        const Recipe *known = &set[way].recipe;
        if (known->source == recipe->source && known->compose == recipe->compose &&
            text_equal(known->variant, recipe->variant) &&
            strcmp(known->options, recipe->options) == 0) {
            put_first(set, way, set[way]);
            return set[0].program;
        }
    }
    return NULL;
}

/* Without memory for it, the next call just takes the long way again. */
static void remember(Builtin *set, const Recipe *recipe, Program *program)
{
    size_t options_size = strlen(recipe->options) + 1;
    char *copy = malloc(options_size + recipe->variant.length);
    if (!copy)
        return;
    Builtin builtin = {*recipe, object_ref(program)};
    builtin.recipe.options = memcpy(copy, recipe->options, options_size);
    if (recipe->variant.length)
        builtin.recipe.variant.chars =
            memcpy(copy + options_size, recipe->variant.chars, recipe->variant.length);

    Builtin *oldest = &set[BUILTIN_WAYS - 1];
    free((char *)oldest->recipe.options);
    object_unref(oldest->program);
    put_first(set, BUILTIN_WAYS - 1, builtin);
}

static Program *obtain(Engine *engine, const Recipe *recipe)
{
    Writer options = {0}, composed = {0};
    const char *exact =
        engine->info->exact_division ? "-cl-fp32-correctly-rounded-divide-sqrt " : "";
    writer_raw(&options, exact, strlen(exact));
    /* On a CPU, wide vectors draw warnings about the ABI, which PoCL counts in the log. */
    if (engine->info->type == DEVICE_CPU)
        writer_raw(&options, "-w ", strlen("-w "));
    writer_raw(&options, recipe->options, strlen(recipe->options));
    Text source = text_of(recipe->source);
    if (recipe->compose) {
        recipe->compose(recipe->source, recipe->variant, &composed);
        source = (Text){composed.bytes, composed.length};
    }
    Program *program = options.failed || composed.failed
                           ? NULL
                           : program_obtain(engine, source, (Text){options.bytes, options.length});
    writer_deinit(&options);
    writer_deinit(&composed);
    return program;
}

Step builtin_kernel_from(Session *session, const Recipe *recipe, const char *name, Kernel **kernel)
{
    Builtin *set = set_of(session->engine, recipe);
    Program *known = find(set, recipe), *program = session_recall(session);
    if (!program) {
        program = known ? object_ref(known) : obtain(session->engine, recipe);
        TRY(session_keep(session, program));
    }
    TRY(program_await(program, &session->task));
    /* Not sooner, so that a build which nobody waits for any more can still be dropped. */
    if (!known)
        remember(set, recipe, program);
    if ((*kernel = program_find_kernel(program, text_of(name))))
        return STEP_DONE;
    return session_fail(session, ERROR_UNSUPPORTED, "this device has no built-in kernel %s", name);
}

Step builtin_kernel(Session *session, const char *source, const char *options, const char *name,
                    Kernel **kernel)
{
    return builtin_kernel_from(session, &(Recipe){.source = source, .options = options}, name,
                               kernel);
}

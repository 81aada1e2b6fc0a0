/* Matches the words of a command line to a kernel's parameters. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/cli/formats/literal.h"
#include "client/cli/launch/launch.h"

static const char *string_at(const clmux_value *map, const char *key)
{
    const char *string = clmux_value_string(clmux_value_get(map, key));
    return string ? string : "";
}

static Slot describe_slot(const clmux_value *parameter)
{
    const char *space = string_at(parameter, "space");
    Slot slot = {
        .name = string_at(parameter, "name"),
        .type = string_at(parameter, "type"),
        .kind = strcmp(space, "private") == 0 ? SLOT_VALUE
                : strcmp(space, "local") == 0 ? SLOT_LOCAL
                                              : SLOT_BUFFER,
        .is_writable = strcmp(space, "global") == 0 && !field_flag(parameter, "const"),
        .dtype = DTYPE_UNKNOWN,
        .width = field_number(parameter, "width"),
        .size = field_number(parameter, "size"),
    };
    dtype_parse(text_of(string_at(parameter, "dtype")), &slot.dtype);
    return slot;
}

/* Prints a usage error, followed by the kernel's signature. */
PRINTF_LIKE(2, 3) static ExitCode refuse(const Launch *launch, const char *format, ...)
{
    char complaint[512], parameters[1024] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(complaint, sizeof complaint, format, arguments);
    va_end(arguments);
    for (const Slot *slot = launch->slots; slot < launch->slots + launch->count; slot++)
        text_append(parameters, sizeof parameters, "%s%s%s %s", *parameters ? ", " : "",
                    slot->kind == SLOT_LOCAL                          ? "local "
                    : slot->kind == SLOT_BUFFER && !slot->is_writable ? "const "
                                                                      : "",
                    slot->type, slot->name);
    return cli_error(CLI_USAGE, "%s; the kernel is %s(%s)", complaint, launch->kernel, parameters);
}

static ExitCode find_kernel(Launch *launch, const clmux_program *program, const char *path)
{
    const clmux_value *signatures = clmux_value_get(clmux_program_info(program), "signatures");
    const clmux_value *signature = NULL;
    char names[1024] = "";
    for (size_t i = 0; i < clmux_value_length(signatures); i++) {
        text_append(names, sizeof names, "%s%s", i ? ", " : "", clmux_value_key(signatures, i));
        if (launch->kernel && strcmp(launch->kernel, clmux_value_key(signatures, i)) == 0)
            signature = clmux_value_at(signatures, i);
    }
    if (!launch->kernel)
        return cli_error(CLI_USAGE, "name a kernel; %s has %s", path, *names ? names : "none");
    if (!signature)
        return cli_error(CLI_USAGE, "%s has no kernel \"%s\"; it has %s", path, launch->kernel,
                         *names ? names : "none");

    launch->count = clmux_value_length(signature);
    launch->slots = cli_need(calloc(launch->count + 1, sizeof *launch->slots));
    launch->args = cli_need(calloc(launch->count + 1, sizeof *launch->args));
    for (size_t i = 0; i < launch->count; i++)
        launch->slots[i] = describe_slot(clmux_value_at(signature, i));
    return CLI_OK;
}

/* The slot that "name=..." names. Steps `*word` past the name. */
static Slot *take_slot(const Launch *launch, const char **word)
{
    Text key = {*word, literal_key_length(*word)};
    for (Slot *slot = launch->slots; slot < launch->slots + launch->count; slot++)
        if (text_is(key, slot->name)) {
            *word += key.length + 1;
            return slot;
        }
    refuse(launch, "there is no parameter %s", text_quote(key).chars);
    return NULL;
}

static Slot *only_writable_slot(const Launch *launch, const char *word)
{
    Slot *found = NULL;
    size_t count = 0;
    for (Slot *slot = launch->slots; slot < launch->slots + launch->count; slot++)
        if (slot->is_writable) {
            found = slot;
            count++;
        }
    if (count == 1)
        return found;
    if (found)
        refuse(launch, "say which buffer is the output, as in -o %s=%s", found->name, word);
    else
        refuse(launch, "no buffer can be an output");
    return NULL;
}

static ExitCode bind_output(Launch *launch, const char *word)
{
    Slot *slot =
        literal_key_length(word) ? take_slot(launch, &word) : only_writable_slot(launch, word);
    if (!slot)
        return CLI_USAGE;
    if (!slot->is_writable)
        return refuse(launch, "%s cannot be an output", slot->name);
    if (slot->is_output)
        return refuse(launch, "%s has two outputs", slot->name);
    for (size_t i = 0; i < launch->count; i++)
        if (launch->slots[i].target && strcmp(launch->slots[i].target, word) == 0)
            return cli_error(CLI_USAGE, "two outputs cannot both go to %s", word);
    slot->is_output = true;
    slot->target = *word ? word : NULL;
    return CLI_OK;
}

static ExitCode bind_named(Launch *launch, const char *word)
{
    Slot *slot = take_slot(launch, &word);
    if (!slot)
        return CLI_USAGE;
    if (slot->word)
        return refuse(launch, "%s has two arguments", slot->name);
    slot->word = word;
    return CLI_OK;
}

/* Arguments without NAME= go, in order, to the parameters that have no argument yet. There must be
 * one for each of those, or one for each that is not an output. With any number in between, we
 * would have to guess which outputs were left out. */
static ExitCode bind_in_order(Launch *launch, const char *const *words)
{
    size_t given = 0, open = 0, needed = 0;
    for (const char *const *word = words; *word; word++)
        given += !array_word_key_length(*word);
    const Slot *missing = NULL;
    for (const Slot *slot = launch->slots; slot < launch->slots + launch->count; slot++) {
        open += !slot->word;
        if (!slot->word && !slot->is_output && ++needed > given && !missing)
            missing = slot;
    }
    if (missing)
        return refuse(launch, "%s needs an argument", missing->name);
    if (given > open)
        return refuse(launch, "there are too many arguments");
    if (given != open && given != needed)
        return refuse(launch, "some arguments are missing; give them all, or name the outputs "
                              "with -o NAME=FILE");

    for (Slot *slot = launch->slots; slot < launch->slots + launch->count; slot++) {
        while (*words && array_word_key_length(*words))
            words++;
        if (!slot->word && (given == open || !slot->is_output))
            slot->word = *words++;
    }
    return CLI_OK;
}

ExitCode launch_bind(Launch *launch, const Invocation *invocation, const clmux_program *program)
{
    *launch = (Launch){.kernel = invocation->operands[1]};
    CLI_TRY(find_kernel(launch, program, input_file_name(invocation->operands[0])));
    for (Slot *slot = launch->slots; slot < launch->slots + launch->count; slot++) {
        if (slot->dtype == DTYPE_UNKNOWN && !strchr(slot->type, '*') &&
            (slot->kind == SLOT_BUFFER || strcmp(slot->type, "sampler_t") == 0))
            return refuse(launch, "%s is an image or a sampler, which run cannot pass", slot->name);
        slot->is_output = slot->is_writable && !invocation->options[OPTION_OUTPUT];
    }
    for (const OptionUse *use = invocation->uses; use->value; use++)
        if (use->option == OPTION_OUTPUT)
            CLI_TRY(bind_output(launch, use->value));

    const char *const *words = invocation->operands + 2;
    for (const char *const *word = words; *word; word++)
        if (array_word_key_length(*word))
            CLI_TRY(bind_named(launch, *word));
    CLI_TRY(bind_in_order(launch, words));

    /* A named buffer is updated in place, so it is only printed on request. */
    for (Slot *slot = launch->slots; slot < launch->slots + launch->count; slot++)
        if (slot->word && array_word_kind(slot->word) == SOURCE_NAME &&
            !invocation->options[OPTION_OUTPUT])
            slot->is_output = false;
    return CLI_OK;
}

void launch_deinit(Launch *launch)
{
    for (size_t i = 0; i < launch->count; i++)
        input_file_close(&launch->slots[i].bytes);
    free(launch->slots);
    free(launch->args);
}

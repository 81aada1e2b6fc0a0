/* `clmux op` runs a built-in operation. The daemon's catalogue gives each operation's inputs and
 * the types of its parameters, so a new operation needs no change here. */
#include <stdlib.h>

#include "client/cli/arrays/result.h"
#include "client/cli/arrays/slice.h"
#include "client/cli/commands/commands.h"
#include "client/cli/formats/literal.h"
#include "proto/checked.h"

#define WORDS_MAX 64

typedef struct {
    const clmux_value *entry; /* in the catalogue */
    bool promotes;
    /* 1 for an operation that updates its `out`, which the command takes as a first input. */
    size_t target_count;
    const char *words[WORDS_MAX], *names[WORDS_MAX];
    clmux_arg in[WORDS_MAX];
    clmux_param params[WORDS_MAX + 1];
    size_t in_count, name_count, param_count;
    Writer owned; /* an array of the pointers to free at the end */
} Call;

static void *own(Call *call, void *memory)
{
    writer_raw(&call->owned, &(void *){cli_need(memory)}, sizeof memory);
    cli_need(call->owned.failed ? NULL : memory);
    return memory;
}

static clmux_status query_catalogue(clmux_connection *connection, clmux_value **catalogue)
{
    return clmux_call(connection, "op.list", NULL, 0, catalogue);
}

static void describe_entry(const clmux_value *entry, char *line, size_t size)
{
    const clmux_value *in = clmux_value_get(entry, "in");
    const clmux_value *params = clmux_value_get(entry, "params");
    snprintf(line, size, "%s%s", field_text(entry, "name").chars,
             field_flag(entry, "updates") ? " <x>" : "");
    for (size_t i = 0; i < clmux_value_length(in); i++)
        text_append(line, size, " <%s>%s", field_text(clmux_value_at(in, i), "name").chars,
                    field_flag(entry, "variadic") && i + 1 == clmux_value_length(in) ? "..." : "");
    for (size_t i = 0; i < clmux_value_length(params); i++) {
        const clmux_value *param = clmux_value_at(params, i);
        const clmux_value *choices = clmux_value_get(param, "choices");
        bool is_required = field_flag(param, "required");
        text_append(line, size, " %s%s=%s", is_required ? "" : "[", field_text(param, "name").chars,
                    choices ? "" : field_text(param, "type").chars);
        for (size_t j = 0; j < clmux_value_length(choices); j++)
            text_append(line, size, "%s%s", j ? "|" : "",
                        cli_printable(clmux_value_string(clmux_value_at(choices, j))).chars);
        text_append(line, size, "%s", is_required ? "" : "]");
    }
}

static void print_catalogue(const clmux_value *catalogue)
{
    for (size_t i = 0; i < clmux_value_length(catalogue); i++) {
        char line[512];
        describe_entry(clmux_value_at(catalogue, i), line, sizeof line);
        puts(line);
    }
}

static ExitCode refuse(const Call *call, const char *word, const char *complaint)
{
    char line[512];
    describe_entry(call->entry, line, sizeof line);
    return cli_error(CLI_USAGE, "%s %s; usage: clmux op %s", text_quote(text_of(word)).chars,
                     complaint, line);
}

/* Numbers are sent in the widest type of their kind, so that only the daemon rounds them. */
static clmux_arg parse_numbers(Call *call, const char *word, bool as_list)
{
    Dtype dtype = literal_dtype(word);
    size_t count = literal_count(word);
    void *elements = own(call, calloc(count + 1, dtype_size(dtype)));
    Error impossible;
    literal_store(word, dtype, elements, &impossible);
    if (as_list || dtype == DTYPE_C128)
        return clmux_arg_vector((clmux_dtype)dtype, elements, count);
    if (dtype == DTYPE_F64)
        return clmux_arg_float(*(double *)elements);
    return dtype == DTYPE_I64 ? clmux_arg_int(*(int64_t *)elements)
                              : clmux_arg_uint(*(uint64_t *)elements);
}

static clmux_arg parse_strings(Call *call, const char *word)
{
    const char **strings = own(call, calloc(strlen(word) + 1, sizeof *strings));
    size_t count = 0;
    for (char *rest = own(call, strdup(word)); rest;)
        strings[count++] = strsep(&rest, ",");
    return clmux_arg_strings(strings, count);
}

/* A lone number stays a number, since bins=3 asks for three bins. A list of one is "3,". Brackets
 * are allowed, as the manual of the operations writes them. */
static clmux_arg parse_list(Call *call, const char *word)
{
    size_t length = strlen(word);
    bool has_brackets = length >= 2 && ((word[0] == '[' && word[length - 1] == ']') ||
                                        (word[0] == '(' && word[length - 1] == ')'));
    char *items = own(call, calloc(length + 1, 1)), *out = items;
    for (size_t i = has_brackets; i < length - has_brackets; i++)
        if (word[i] != ' ' || (out > items && out[-1] != ','))
            *out++ = word[i];
    if (!*items)
        return clmux_arg_list(NULL, 0);
    if (!literal_count(items))
        return parse_strings(call, items);
    return parse_numbers(call, items, has_brackets || strchr(items, ','));
}

/* Lists in a list, as in [[0,1],[2,3]]. Each ends at its closing bracket. */
static clmux_arg parse_lists(Call *call, const char *word)
{
    clmux_arg *lists = own(call, calloc(strlen(word), sizeof *lists));
    size_t count = 0;
    const char *rest = word + 1;
    for (const char *end; *rest == '[' && (end = strchr(rest, ']'));
         rest = end + 1 + strspn(end + 1, ", "))
        lists[count++] = parse_list(call, own(call, strndup(rest, (size_t)(end + 1 - rest))));
    return strcmp(rest, "]") == 0 ? clmux_arg_list(lists, count) : clmux_arg_string(word);
}

/* A word that does not fit the parameter's type is sent as a string, so that the daemon words the
 * error. */
static clmux_arg parse_param(Call *call, Text type, const char *word)
{
    Text text = text_of(word);
    bool is_true = text_is_ignoring_case(text, "true") || text_is(text, "1");
    if (text_is(type, "flag") &&
        (is_true || text_is_ignoring_case(text, "false") || text_is(text, "0")))
        return clmux_arg_bool(is_true);
    size_t count = literal_count(word);
    if (text_is(type, "list"))
        return strncmp(word, "[[", 2) == 0 ? parse_lists(call, word) : parse_list(call, word);
    if (count && !text_is(type, "text"))
        return parse_numbers(call, word, count > 1);
    return clmux_arg_string(word);
}

static ExitCode sort_word(Call *call, const char *word)
{
    const clmux_value *params = clmux_value_get(call->entry, "params");
    Text key = {word, array_word_key_length(word)};
    const char *value = key.length ? word + key.length + 1 : word;
    const clmux_value *param = list_find(params, key);
    if (param) {
        call->params[call->param_count++] =
            (clmux_param){clmux_value_string(clmux_value_get(param, "name")),
                          parse_param(call, text_of(field_text(param, "type").chars), value)};
        return CLI_OK;
    }
    if (key.length && !list_find(params, text_of("names")))
        return refuse(call, word, "names no parameter");
    if (key.length)
        call->names[call->name_count++] = own(call, strndup(word, key.length));
    call->words[call->in_count++] = value;
    if (call->name_count && call->name_count != call->in_count)
        return refuse(call, word, "mixes inputs with and without a name");
    return CLI_OK;
}

/* The dtype of an operand that does not share the others', such as indices or a condition. */
static Dtype own_dtype(const Call *call, size_t index)
{
    if (index < call->target_count)
        return DTYPE_UNKNOWN;
    const clmux_value *in = clmux_value_get(call->entry, "in");
    const clmux_value *operand =
        clmux_value_at(in, min_u64(index - call->target_count, clmux_value_length(in) - 1));
    const clmux_value *dtypes = clmux_value_get(operand, "dtypes");
    Dtype chosen = DTYPE_UNKNOWN;
    for (size_t i = 0; i < clmux_value_length(dtypes); i++) {
        Dtype dtype;
        const char *name = clmux_value_string(clmux_value_at(dtypes, i));
        if (name && dtype_parse(text_of(name), &dtype) && (i == 0 || dtype == DTYPE_I64))
            chosen = dtype;
    }
    return chosen;
}

/* The word without its slice. */
static const char *array_part(Call *call, const char *word)
{
    return own(call, strndup(word, slice_start(word)));
}

static ExitCode load_input(Call *call, clmux_connection *connection, size_t index, Dtype *shared)
{
    const char *word = call->words[index], *array_word = array_part(call, word);
    if (literal_count(word) == 1 && !strchr(word, ',') && array_word_kind(word) == SOURCE_NUMBERS) {
        call->in[index] = parse_numbers(call, word, false);
        return CLI_OK;
    }
    Dtype special = own_dtype(call, index);
    Array array;
    CLI_TRY(
        array_load(connection, array_word, special == DTYPE_UNKNOWN ? *shared : special, &array));
    if (array.holds_truths && call->promotes) {
        Shape shape = array_shape(&array);
        CLI_TRY(cli_check(connection, clmux_buffer_view(connection, array.buffer, 0, CLMUX_BOOL,
                                                        shape.rank, shape.extents, &array.buffer)));
    }
    if (special == DTYPE_UNKNOWN && array_dtype(&array) != DTYPE_BOOL)
        *shared = array_dtype(&array);
    call->in[index] = clmux_arg_buffer(array.buffer);
    if (word[strlen(array_word)]) {
        Slice *slice = own(call, calloc(1, sizeof *slice));
        CLI_TRY(slice_parse(word + strlen(array_word), &array, slice));
        call->in[index] = clmux_arg_strided(&slice->view);
    }
    return CLI_OK;
}

/* A named input stays as it is, so what is updated is a copy. */
static clmux_status update_copy(clmux_connection *connection, const Call *call,
                                const clmux_operation *operation, clmux_buffer **result)
{
    clmux_status status = clmux_op(connection, "copy", call->in, 1, NULL, 0, result);
    if (status == CLMUX_OK)
        status = clmux_operate_into(connection, operation, clmux_arg_buffer(*result));
    return status == CLMUX_OK ? clmux_sync(connection) : status;
}

static ExitCode perform(Call *call, const char *const *words, clmux_connection *connection,
                        Array *results, size_t result_count)
{
    size_t most = 1 + clmux_value_length(clmux_value_get(call->entry, "outputs"));
    if (result_count > most)
        return most == 1
                   ? cli_error(CLI_USAGE, "this operation has one output, not %zu", result_count)
                   : cli_error(CLI_USAGE, "this operation has %zu outputs, not %zu", most,
                               result_count);
    for (size_t i = 1; words[i]; i++)
        CLI_TRY(i > WORDS_MAX ? refuse(call, words[i], "is one too many")
                              : sort_word(call, words[i]));
    if (call->name_count)
        call->params[call->param_count++] =
            (clmux_param){"names", clmux_arg_strings(call->names, call->name_count)};
    size_t wanted = call->target_count + clmux_value_length(clmux_value_get(call->entry, "in"));
    if (field_flag(call->entry, "variadic") ? call->in_count < call->target_count
                                            : call->in_count != wanted)
        return refuse(call, words[0], "has the wrong number of inputs");

    /* Inputs with a dtype of their own are loaded first, so that the others can take it from them.
     */
    Dtype shared = DTYPE_UNKNOWN;
    for (int borrows = 0; borrows < 2; borrows++)
        for (size_t i = 0; i < call->in_count; i++)
            if (array_word_needs_dtype(array_part(call, call->words[i])) == borrows)
                CLI_TRY(load_input(call, connection, i, &shared));

    clmux_operation operation = {words[0],
                                 call->in + call->target_count,
                                 call->in_count - call->target_count,
                                 call->params,
                                 call->param_count,
                                 call->promotes ? CLMUX_PROMOTE : 0};
    clmux_buffer *buffers[RESULTS_MAX] = {0};
    clmux_status status = call->target_count
                              ? update_copy(connection, call, &operation, buffers)
                              : clmux_operate(connection, &operation, buffers, result_count);
    for (size_t i = 0; i < result_count; i++)
        results[i].buffer = buffers[i];
    return cli_check(connection, status);
}

static const clmux_value *find_entry(const clmux_value *catalogue, const char *name)
{
    for (size_t i = 0; i < clmux_value_length(catalogue); i++) {
        const clmux_value *aliases = clmux_value_get(clmux_value_at(catalogue, i), "aliases");
        for (size_t j = 0; j < clmux_value_length(aliases); j++) {
            const char *alias = clmux_value_string(clmux_value_at(aliases, j));
            if (alias && strcmp(alias, name) == 0)
                return clmux_value_at(catalogue, i);
        }
    }
    return list_find(catalogue, text_of(name));
}

/* Stores the first RESULTS_MAX of the targets, and returns how many there are. */
static size_t list_targets(const Invocation *invocation, const char *targets[RESULTS_MAX])
{
    size_t count = 0;
    for (const OptionUse *use = invocation->uses; use->value; use++)
        if (use->option == OPTION_OUTPUT && count++ < RESULTS_MAX)
            targets[count - 1] = use->value;
    return count;
}

static ExitCode produce(const Invocation *invocation, clmux_connection *connection, Array *results)
{
    clmux_value *catalogue = NULL;
    CLI_TRY(cli_check(connection, query_catalogue(connection, &catalogue)));
    const char *name = invocation->operands[0], *targets[RESULTS_MAX];
    Call call = {.entry = find_entry(catalogue, name),
                 .promotes = invocation->options[OPTION_PROMOTE]};
    call.target_count = field_flag(call.entry, "updates");
    ExitCode code =
        call.entry
            ? perform(&call, invocation->operands, connection, results,
                      max_u64(list_targets(invocation, targets), 1))
            : cli_error(CLI_USAGE, "there is no operation \"%s\"; `clmux op` lists them", name);
    for (size_t i = 0; i < call.owned.length / sizeof(void *); i++)
        free(((void **)(void *)call.owned.bytes)[i]);
    writer_deinit(&call.owned);
    clmux_value_free(catalogue);
    return code;
}

ExitCode command_op(const Invocation *invocation)
{
    const char *targets[RESULTS_MAX] = {NULL};
    size_t count = list_targets(invocation, targets);
    if (count > RESULTS_MAX)
        return cli_error(CLI_USAGE, "no operation has %zu outputs", count);
    if (invocation->operands[0])
        return results_produce(invocation, targets, max_u64(count, 1), produce);
    if (count)
        return cli_error(CLI_USAGE, "name an operation; `clmux op` lists them");
    return cli_show(invocation, query_catalogue, print_catalogue);
}

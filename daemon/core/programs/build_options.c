#include "daemon/core/programs/build_options.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "proto/checked.h"

/* Of a flag that the driver gets. PoCL copies them into buffers with little slack. */
#define FLAG_BYTES_MAX 48
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

typedef enum {
    PASS,
    PASS_TO_NVIDIA,
    PASS_FROM_2_0, /* it asks for what is the rule anyway before OpenCL C 2.0 */
    IGNORE,        /* a hint that changes no result, and that some drivers refuse */
} Treatment;

static const struct {
    const char *pattern;
    Treatment treatment;
    /* A linker need not use these permissions, and PoCL's refuses them. */
    bool is_ignored_in_links;
} flags[] = {
    {"-cl-std=*", PASS, false},
    {"-w", PASS, true},
    {"-Werror", PASS, true},
    {"-cl-opt-disable", PASS, false},
    {"-cl-single-precision-constant", PASS, false},
    {"-cl-fp32-correctly-rounded-divide-sqrt", PASS, false},
    {"-cl-mad-enable", PASS, false},
    {"-cl-denorms-are-zero", PASS, true},
    {"-cl-no-signed-zeros", PASS, true},
    {"-cl-unsafe-math-optimizations", PASS, true},
    {"-cl-finite-math-only", PASS, true},
    {"-cl-fast-relaxed-math", PASS, true},
    {"-cl-uniform-work-group-size", PASS_FROM_2_0, false},
    {"-cl-nv-verbose", PASS_TO_NVIDIA, true},
    {"-cl-nv-maxrregcount=*", PASS_TO_NVIDIA, true},
    {"-cl-nv-opt-level=*", PASS_TO_NVIDIA, true},
    /* Every build has this one. */
    {"-cl-kernel-arg-info", IGNORE, true},
    /* The specification's link options spell it so. */
    {"-cl-no-signed-zeroes", IGNORE, true},
    {"-cl-strict-aliasing", IGNORE, false},
    {"-cl-no-subgroup-ifp", IGNORE, true},
    {"-cl-intel-no-prera-scheduling", IGNORE, true},
    {"-cl-intel-[12][25][68]-GRF-per-thread", IGNORE, true},
    {"-g", IGNORE, true},
    {"-g[0-3]", IGNORE, true},
    {"-gline-tables-only", IGNORE, true},
    {"-O", IGNORE, true},
    {"-O[0-5s]", IGNORE, true},
    {"-fbin-*", IGNORE, true},
    {"-fno-bin-*", IGNORE, true},
};

enum {
    LANGUAGE_FLAG
};

typedef struct {
    Text rest;
    char *next_word; /* in BuildOptions.words */
    BuildStage stage;
    const char *chosen[COUNT_OF(flags)]; /* the last of each kind */
    bool enables_link_options;
    Writer includes; /* of -include, which come after all macros */
    BuildOptions *options;
    Error *error;
} Parser;

static bool starts_with(const char *word, const char *prefix)
{
    return strncmp(word, prefix, strlen(prefix)) == 0;
}

/* How many bytes from `at` on stay as they are because they are a constant such as 'a' or '\n'. */
static size_t character_constant_length(Text text, size_t at)
{
    size_t end = at + 2;
    if (end < text.length && text.chars[at + 1] == '\\')
        for (end++; end < text.length && isalnum((unsigned char)text.chars[end]);)
            end++;
    return end < text.length && text.chars[end] == '\'' ? end + 1 - at : 0;
}

/* Copies one character of a word, or a few that belong together, and returns how many bytes that
 * took. As in a shell, quotes are removed, and a backslash protects a quote or a space. */
static size_t copy_piece(Text text, size_t at, char *quote, char **out)
{
    char c = text.chars[at];
    size_t length = c == '\'' && !*quote ? character_constant_length(text, at) : 0;
    bool is_escape = c == '\\' && *quote != '\'' && at + 1 < text.length &&
                     (text.chars[at + 1] == '"' || (text.chars[at + 1] == ' ' && !*quote));
    if (is_escape) {
        *(*out)++ = text.chars[at + 1];
        return 2;
    }
    if (!length && *quote && c == *quote) {
        *quote = '\0';
    } else if (!length && !*quote && (c == '"' || c == '\'')) {
        *quote = c;
    } else {
        length = length ? length : 1;
        *out = (char *)memcpy(*out, text.chars + at, length) + length;
    }
    return length ? length : 1;
}

/* `*word` is NULL after the last. */
static bool next_word(Parser *parser, const char **word)
{
    Text text = parser->rest;
    size_t at = 0;
    while (at < text.length && isspace((unsigned char)text.chars[at]))
        at++;
    *word = NULL;
    if (at == text.length)
        return true;

    char *start = parser->next_word, quote = '\0';
    while (at < text.length && (quote || !isspace((unsigned char)text.chars[at])))
        at += copy_piece(text, at, &quote, &parser->next_word);
    *parser->next_word++ = '\0';
    /* A word may become part of a directive, which a line's end would cut short. */
    for (char *line_end = start; (line_end = strpbrk(line_end, "\r\n"));)
        *line_end = ' ';
    *word = start;
    parser->rest = (Text){text.chars + at, text.length - at};
    return !quote || error_set(parser->error, ERROR_INVALID_ARGUMENT,
                               "options has a quote that is never closed; write \\\" for one that "
                               "belongs to a macro");
}

/* It is the rest of the word, or else the next word. */
static bool take_value(Parser *parser, const char *word, size_t length, const char **value)
{
    *value = word + length;
    if (!**value && !next_word(parser, value))
        return false;
    return (*value && **value && (*value == word + length || **value != '-')) ||
           error_set(parser->error, ERROR_INVALID_ARGUMENT, "options has %.*s without a value",
                     (int)length, word);
}

static bool take_macro(Parser *parser, const char *word)
{
    const char *macro;
    if (!take_value(parser, word, 2, &macro))
        return false;
    bool defines = word[1] == 'D';
    int name = (int)strspn(macro, NAME_CHARACTERS "$"), head = (int)strcspn(macro, "=");
    if (!name || isdigit((unsigned char)macro[0]) ||
        (macro[name] && !(defines && strchr("=( ", macro[name]))))
        return error_set(parser->error, ERROR_INVALID_ARGUMENT,
                         "options has %.2s with %s, which does not start with a macro's name", word,
                         text_quote(text_of(macro)).chars);
    Writer *prelude = &parser->options->prelude;
    writer_format(prelude, "#undef %.*s\n", name, macro);
    /* The comment keeps a final backslash, or an open comment, from reaching the next line. */
    if (defines)
        writer_format(prelude, "#define %.*s %s /**/\n", head, macro,
                      macro[head] ? macro + head + 1 : "1");
    return true;
}

static bool take_folder(Parser *parser, const char *word)
{
    const char *folder;
    if (!take_value(parser, word, 2, &folder))
        return false;
    const Text *known = build_options_folders(parser->options);
    for (size_t i = 0; i < build_options_folder_count(parser->options); i++)
        if (text_is(known[i], folder))
            return true;
    writer_raw(&parser->options->folders, &(Text){folder, strlen(folder)}, sizeof(Text));
    return true;
}

static bool take_include(Parser *parser, const char *word)
{
    const char *name;
    if (!take_value(parser, word, strlen(word), &name))
        return false;
    writer_format(&parser->includes, "#include \"%s\"\n", name);
    return true;
}

static bool take_warning(Parser *parser, const char *word)
{
    static const char *const forms[][2] = {
        {"-Wno-error=", "warning"}, {"-Werror=", "error"}, {"-Wno-", "ignored"}, {"-W", "warning"}};
    size_t form = 0;
    while (form + 1 < COUNT_OF(forms) && !starts_with(word, forms[form][0]))
        form++;
    const char *name = word + strlen(forms[form][0]);
    if (!*name || name[strspn(name, NAME_CHARACTERS "-+#")])
        return false;
    writer_format(&parser->options->prelude,
                  "#pragma clang diagnostic ignored \"-Wunknown-warning-option\"\n"
                  "#pragma clang diagnostic %s \"-W%s\"\n",
                  forms[form][1], name);
    return true;
}

static bool take_flag(Parser *parser, const char *word)
{
    if (strcmp(word, "-O0") == 0 && parser->stage == STAGE_COMPILE)
        word = "-cl-opt-disable";
    size_t length = strlen(word);
    if (length > FLAG_BYTES_MAX || word[strspn(word, NAME_CHARACTERS "-=.+")] ||
        word[length - 1] == '=')
        return false;
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (fnmatch(flags[i].pattern, word, 0) != 0)
            continue;
        if (parser->stage == STAGE_LINK)
            return flags[i].is_ignored_in_links;
        parser->chosen[i] = word;
        return true;
    }
    return false;
}

static bool take_link_option(Parser *parser, const char *word)
{
    if (strcmp(word, "-create-library") == 0)
        parser->options->makes_library = true;
    else if (strcmp(word, "-enable-link-options") == 0)
        parser->enables_link_options = true;
    else if (!take_flag(parser, word))
        return error_set(parser->error, ERROR_INVALID_ARGUMENT,
                         "options has %s, but a link takes only -create-library, "
                         "-enable-link-options and OpenCL's options for arithmetic",
                         text_quote(text_of(word)).chars);
    return true;
}

static bool take_option(Parser *parser, const char *word)
{
    if (!*word)
        return true;
    if (parser->stage == STAGE_LINK)
        return take_link_option(parser, word);
    if (starts_with(word, "-D") || starts_with(word, "-U"))
        return take_macro(parser, word);
    if (starts_with(word, "-I"))
        return take_folder(parser, word);
    if (strcmp(word, "-include") == 0)
        return take_include(parser, word);
    return take_flag(parser, word) || (starts_with(word, "-W") && take_warning(parser, word)) ||
           error_set(parser->error, ERROR_INVALID_ARGUMENT,
                     "options has %s, but only -D, -U, -I, -include, -g, -O, -w, warnings and "
                     "OpenCL's -cl- options are allowed; a value with spaces needs quotes",
                     text_quote(text_of(word)).chars);
}

/* In the table's order, so that the same flags always make the same key for the cache. */
static void write_flags(const Parser *parser, bool takes_nv_options)
{
    BuildOptions *options = parser->options;
    const char *language = parser->chosen[LANGUAGE_FLAG];
    options->allows_state = language && !starts_with(language, "-cl-std=CL1.");
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        Treatment treatment = flags[i].treatment;
        if (parser->chosen[i] &&
            (treatment == PASS || (treatment == PASS_TO_NVIDIA && takes_nv_options) ||
             (treatment == PASS_FROM_2_0 && options->allows_state)))
            writer_format(&options->flags, "%s ", parser->chosen[i]);
    }
}

static bool take_options(Parser *parser)
{
    for (const char *word;;) {
        if (!next_word(parser, &word) || (word && !take_option(parser, word)))
            return false;
        if (!word)
            return !parser->enables_link_options || parser->options->makes_library ||
                   error_set(parser->error, ERROR_INVALID_ARGUMENT,
                             "options has -enable-link-options, which needs -create-library");
    }
}

static bool parse(Text text, BuildStage stage, bool takes_nv_options, BuildOptions *options,
                  Error *error)
{
    *options = (BuildOptions){0};
    if (text.length > BUILD_OPTIONS_BYTES_MAX)
        return error_set(error, ERROR_TOO_LARGE,
                         "options has %zu bytes, past the limit of %d; move macros into the source",
                         text.length, BUILD_OPTIONS_BYTES_MAX);
    if (text.length && memchr(text.chars, '\0', text.length))
        return error_set(error, ERROR_INVALID_ARGUMENT, "options contains a NUL byte");
    if (!(options->words = calloc(1, text.length + 1)))
        return error_set(error, ERROR_OUT_OF_MEMORY, "the host is out of memory");

    Parser parser = {.rest = text.length ? text : text_of(""),
                     .next_word = options->words,
                     .stage = stage,
                     .options = options,
                     .error = error};
    bool is_valid = take_options(&parser);
    write_flags(&parser, takes_nv_options);
    writer_append(&options->prelude, writer_contents(&parser.includes));
    bool lacks_memory = parser.includes.failed || options->flags.failed ||
                        options->prelude.failed || options->folders.failed;
    writer_deinit(&parser.includes);
    return is_valid &&
           (!lacks_memory || error_set(error, ERROR_OUT_OF_MEMORY, "the host is out of memory"));
}

bool build_options_parse(Text text, BuildStage stage, bool takes_nv_options, BuildOptions *options,
                         Error *error)
{
    if (parse(text, stage, takes_nv_options, options, error))
        return true;
    error->reason = error->code == ERROR_OUT_OF_MEMORY ? NULL : "options";
    return false;
}

void build_options_deinit(BuildOptions *options)
{
    writer_deinit(&options->flags);
    writer_deinit(&options->prelude);
    writer_deinit(&options->folders);
    free(options->words);
    options->words = NULL;
}

void build_options_pass_folder(BuildOptions *options, Text folder)
{
    for (size_t at = 0; at < folder.length; at++)
        if ((unsigned char)folder.chars[at] <= ' ' || strchr("\"'\\", folder.chars[at]))
            return;
    /* A relative one would be looked for in the daemon's working folder. */
    if (folder.chars[0] == '/')
        writer_format(&options->flags, "-I%.*s ", (int)folder.length, folder.chars);
}

bool source_check(Text source, Error *error)
{
    /* A driver would compile only what comes before it. */
    const char *nul = source.length ? memchr(source.chars, '\0', source.length) : NULL;
    return !nul || error_set(error, ERROR_INVALID_ARGUMENT,
                             "source has a NUL at byte %td; it must be OpenCL C text in UTF-8",
                             nul - source.chars);
}

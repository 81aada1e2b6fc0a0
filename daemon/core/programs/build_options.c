#include "daemon/core/programs/build_options.h"

#include <ctype.h>

#include "proto/checked.h"

/* PoCL rewrites some options to longer ones in a buffer with little slack, and aborts past it. */
#define REPEATS_MAX 8

static const char *const plain_options[] = {
    "-w",
    "-Werror",
    "-cl-single-precision-constant",
    "-cl-denorms-are-zero",
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-opt-disable",
    "-cl-strict-aliasing",
    "-cl-uniform-work-group-size",
    "-cl-no-subgroup-ifp",
    "-cl-mad-enable",
    "-cl-no-signed-zeros",
    "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only",
    "-cl-fast-relaxed-math",
    "-cl-kernel-arg-info",
    "-cl-nv-verbose",
};

static const char *const valued_options[] = {
    "-cl-std=", "-cl-nv-maxrregcount=", "-cl-nv-opt-level="};

static bool starts_with(Text text, const char *prefix)
{
    return text.length >= strlen(prefix) && memcmp(text.chars, prefix, strlen(prefix)) == 0;
}

/* Quotes do not join words: drivers disagree about them, so every word has to pass by itself. */
static Text next_word(Text *rest)
{
    while (rest->length && isspace((unsigned char)rest->chars[0]))
        *rest = (Text){rest->chars + 1, rest->length - 1};
    Text word = {rest->chars, 0};
    while (word.length < rest->length && !isspace((unsigned char)word.chars[word.length]))
        word.length++;
    *rest = (Text){rest->chars + word.length, rest->length - word.length};
    return word;
}

static bool is_allowed(Text word)
{
    for (size_t i = 0; i < COUNT_OF(plain_options); i++)
        if (text_is(word, plain_options[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(valued_options); i++)
        if (starts_with(word, valued_options[i]))
            return true;
    return starts_with(word, "-D") || starts_with(word, "-I");
}

static bool check_repeats(Text options, Error *error)
{
    unsigned counts[COUNT_OF(plain_options)] = {0};
    for (Text word; (word = next_word(&options)).length;)
        for (size_t i = 0; i < COUNT_OF(plain_options); i++)
            if (text_is(word, plain_options[i]) && ++counts[i] > REPEATS_MAX)
                return error_set(error, ERROR_INVALID_ARGUMENT,
                                 "options has %s more than %d times; once is enough",
                                 plain_options[i], REPEATS_MAX);
    return true;
}

/* An open quote would swallow the options that the driver puts behind the client's. */
static bool check_quotes(Text options, Error *error)
{
    bool is_open = false;
    for (size_t at = 0; at < options.length; at++)
        is_open ^= options.chars[at] == '"';
    return !is_open || error_set(error, ERROR_INVALID_ARGUMENT,
                                 "options has a quote that is never closed; define such a macro "
                                 "in the source");
}

/* Were it empty or an option once a driver has removed its quotes, words would change roles. */
static bool is_value(Text value)
{
    size_t at = 0;
    while (at < value.length && strchr("\"'\\", value.chars[at]))
        at++;
    return at < value.length && value.chars[at] != '-' && value.chars[at] != '@';
}

bool build_options_check(Text options, Error *error)
{
    if (options.length > BUILD_OPTIONS_BYTES_MAX)
        return error_set(error, ERROR_TOO_LARGE,
                         "options has %zu bytes, past the limit of %d; move macros into the source",
                         options.length, BUILD_OPTIONS_BYTES_MAX);
    if (options.length && memchr(options.chars, '\0', options.length))
        return error_set(error, ERROR_INVALID_ARGUMENT, "options contains a NUL byte");
    if (!check_repeats(options, error) || !check_quotes(options, error))
        return false;

    for (Text word; (word = next_word(&options)).length;) {
        if (!is_allowed(word))
            return error_set(
                error, ERROR_INVALID_ARGUMENT,
                "options has %s, but only -D, -I, -w, -Werror and OpenCL's -cl- options "
                "are allowed, and a value cannot contain spaces",
                text_quote(word).chars);
        if (!starts_with(word, "-D") && !starts_with(word, "-I"))
            continue;
        Text attached = {word.chars + 2, word.length - 2};
        if (!is_value(attached.length ? attached : next_word(&options)))
            return error_set(error, ERROR_INVALID_ARGUMENT, "options has %s without a value",
                             text_quote(word).chars);
    }
    return true;
}

bool source_check(Text *source, Error *error)
{
    if (starts_with(*source, "\xef\xbb\xbf"))
        *source = (Text){source->chars + 3, source->length - 3};
    /* A driver would compile only what comes before it. */
    const char *nul = source->length ? memchr(source->chars, '\0', source->length) : NULL;
    return !nul || error_set(error, ERROR_INVALID_ARGUMENT,
                             "source has a NUL at byte %td; it must be OpenCL C text in UTF-8",
                             nul - source->chars);
}

bool build_options_allow_state(Text options)
{
    for (Text word; (word = next_word(&options)).length;)
        if (starts_with(word, "-cl-std=") && !starts_with(word, "-cl-std=CL1."))
            return true;
    return false;
}

/* Skips the backslash-newline pairs that the preprocessor removes before anything else. */
static size_t skip_splices(Text source, size_t at)
{
    for (;;) {
        Text rest = {source.chars + at, source.length - at};
        size_t length = starts_with(rest, "\\") ? 1 : starts_with(rest, "?\?/") ? 3 : 0;
        size_t end = length;
        while (length && end < rest.length && isspace((unsigned char)rest.chars[end]) &&
               rest.chars[end] != '\n')
            end++;
        if (!length || end == rest.length || rest.chars[end] != '\n')
            return at;
        at += end + 1;
    }
}

static bool has_word_at(Text source, size_t at, const char *word)
{
    for (; *word; word++, at++) {
        at = skip_splices(source, at);
        if (at == source.length || source.chars[at] != *word)
            return false;
    }
    return true;
}

bool source_reads_files(Text source)
{
    /* What can come before the word: '#', its digraph and trigraph, a comment, or "__has_". */
    bool may_be_directive = false;
    char previous = '\0';
    for (size_t at = 0; at < source.length; at++) {
        char c = source.chars[at];
        if (may_be_directive && (c == 'i' || c == 'e') &&
            (has_word_at(source, at, "include") || has_word_at(source, at, "import") ||
             has_word_at(source, at, "embed")))
            return true;
        if (isspace((unsigned char)c) || c == '\\')
            continue;
        may_be_directive = c == '#' || (previous == '%' && c == ':') ||
                           (previous == '?' && (c == '=' || c == '/')) ||
                           (previous == '*' && c == '/') || (previous == 's' && c == '_');
        previous = c;
    }
    return false;
}

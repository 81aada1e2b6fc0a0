#include "client/cli/arrays/array_word.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "client/cli/formats/file_kind.h"
#include "client/cli/formats/literal.h"
#include "client/cli/formats/table_rows.h"
#include "proto/checked.h"

/* A folder does not count, so that one called "10" leaves the number alone. */
static bool is_file(const char *path)
{
    struct stat info;
    return strcmp(path, "-") != 0 && stat(path, &info) == 0 && !S_ISDIR(info.st_mode);
}

/* Returns 0 for a name that is not one of the `allowed` characters. */
static char parse_character(const char *name, const char *allowed)
{
    static const struct {
        const char *name;
        char character;
    } names[] = {{"point", '.'}, {"comma", ','}, {"semicolon", ';'},         {"tab", '\t'},
                 {"bar", '|'},   {"colon", ':'}, {"space", SEPARATOR_BLANKS}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strchr(allowed, names[i].character) &&
            (strcmp(name, names[i].name) == 0 || (name[0] == names[i].character && !name[1])))
            return names[i].character;
    return 0;
}

/* False if the suffix is no KEY=VALUE with a known key. */
static bool parse_option(const char *suffix, ArrayWord *word)
{
    TableOptions *table = &word->file.table;
    Text key = {suffix, literal_key_length(suffix)};
    const char *value = suffix + key.length + 1;
    bool is_valid;
    if (text_is(key, "array")) {
        is_valid = !word->file.member;
        word->file.member = value;
    } else if (text_is(key, "columns")) {
        is_valid = !table->columns;
        table->columns = value;
    } else if (text_is(key, "skip")) {
        Shape lines;
        is_valid = literal_shape(value, &lines) && lines.rank == 1 && !table->skip;
        table->skip = lines.extents[0];
    } else if (text_is(key, "separator")) {
        is_valid = !table->separator && (table->separator = parse_character(value, ",;\t|: "));
    } else if (text_is(key, "decimal")) {
        is_valid = !table->decimal_mark && (table->decimal_mark = parse_character(value, ".,"));
    } else {
        return false;
    }
    if (!is_valid)
        word->mistake = suffix;
    return true;
}

static bool parse_suffix(const char *suffix, ArrayWord *word)
{
    if (!word->has_shape && literal_shape(suffix, &word->shape))
        return word->has_shape = true;
    if (word->file.dtype == DTYPE_UNKNOWN && dtype_parse(text_of(suffix), &word->file.dtype))
        return true;
    if (strcmp(suffix, "raw") == 0)
        return word->file.is_raw = true;
    return parse_option(suffix, word);
}

/* Cuts suffixes off the end, in any order, until a file's name or something unknown is left. */
static void cut_suffixes(ArrayWord *word)
{
    for (char *colon;
         !(word->exists = is_file(word->source)) && (colon = strrchr(word->source, ':'));) {
        *colon = '\0';
        if (parse_suffix(colon + 1, word))
            continue;
        /* Right after a file's name, any other word is short for array=WORD. */
        if (word->file.member || !is_file(word->source)) {
            *colon = ':';
            return;
        }
        if (literal_key_length(colon + 1))
            word->mistake = colon + 1;
        else
            word->file.member = colon + 1;
    }
}

ArrayWord array_word_parse(const char *text)
{
    ArrayWord word = {.source = cli_need(strdup(text)),
                      .file = {.dtype = DTYPE_UNKNOWN, .implied = DTYPE_UNKNOWN}};
    word.file.path = word.source;
    cut_suffixes(&word);
    if (word.exists)
        word.kind = SOURCE_FILE;
    else if (text[0] == '@')
        word.kind = SOURCE_NAME;
    else if (strcmp(word.source, "zeros") == 0)
        word.kind = SOURCE_ZEROS;
    else if (literal_count(word.source))
        word.kind = SOURCE_NUMBERS;
    return word;
}

void array_word_deinit(ArrayWord *word)
{
    free(word->source);
}

ExitCode array_word_check(const ArrayWord *word)
{
    const ArrayFileRequest *file = &word->file;
    if (word->mistake)
        return cli_error(CLI_USAGE,
                         "cannot use :%s; a file takes, once each, :array=NAME, :columns=2-4,NAME, "
                         ":skip=LINES, :decimal=point|comma and "
                         ":separator=comma|semicolon|tab|bar|colon|space",
                         word->mistake);
    if (word->kind != SOURCE_FILE &&
        (file->is_raw || file->member || table_options_are_given(&file->table)))
        return cli_error(CLI_USAGE, "%s is no file, so it takes only a dtype and a shape",
                         word->source);
    return CLI_OK;
}

SourceKind array_word_kind(const char *text)
{
    ArrayWord word = array_word_parse(text);
    array_word_deinit(&word);
    return word.kind;
}

size_t array_word_key_length(const char *text)
{
    ArrayWord word = array_word_parse(text);
    array_word_deinit(&word);
    return word.exists ? 0 : literal_key_length(text);
}

bool array_word_needs_dtype(const char *text)
{
    ArrayWord word = array_word_parse(text);
    FileKind kind = file_kind_of_name(word.source);
    array_word_deinit(&word);
    if (word.file.dtype != DTYPE_UNKNOWN || word.kind == SOURCE_NAME)
        return false;
    return word.kind != SOURCE_FILE || word.file.is_raw || kind == FILE_RAW || kind == FILE_CSV ||
           kind == FILE_TSV || kind == FILE_TEXT;
}

bool array_word_has_suffix(const char *text)
{
    ArrayWord word = array_word_parse(text);
    bool is_cut = strcmp(word.source, text) != 0;
    FileKind kind = file_kind_of_name(word.source);
    array_word_deinit(&word);
    /* Without an extension before it, a colon may be part of a name, as in run-12:30. */
    return word.file.dtype != DTYPE_UNKNOWN || (is_cut && kind != FILE_UNKNOWN);
}

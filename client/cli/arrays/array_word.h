/* Takes apart a word of the command line that stands for an array, such as "data.csv:f64:2x3".
 *
 * The word is a source followed by suffixes, each after a colon. A file's name may itself contain
 * colons, look like a number or start with @, so the file system is asked first: whatever names an
 * existing file is that file. */
#pragma once

#include "client/cli/base/cli.h"
#include "client/cli/formats/array_file.h"

typedef enum {
    SOURCE_FILE, /* or stdin, or anything that is none of the others */
    SOURCE_NAME, /* @name */
    SOURCE_ZEROS,
    SOURCE_NUMBERS,
} SourceKind;

typedef struct {
    char *source; /* a copy of the word that ends before the suffixes; `file` points into it */
    SourceKind kind;
    bool exists; /* as a file */
    bool has_shape;
    Shape shape;
    ArrayFileRequest file; /* its dtype applies to zeros and numbers too */
    const char *mistake;   /* a suffix that cannot be used, or NULL */
} ArrayWord;

ArrayWord array_word_parse(const char *text);
void array_word_deinit(ArrayWord *word);
/* Prints what is wrong with the suffixes, if anything is. */
ExitCode array_word_check(const ArrayWord *word);

SourceKind array_word_kind(const char *text);
/* The length of NAME in an argument "NAME=VALUE". It is 0 if the word has another form, or if the
 * whole word names a file, such as "rate=0.1.npy". */
size_t array_word_key_length(const char *text);
/* Whether the word has no dtype of its own, and so takes one from its surroundings. */
bool array_word_needs_dtype(const char *text);
/* Whether the name of an output ends in what an input would take as its dtype or shape. */
bool array_word_has_suffix(const char *text);

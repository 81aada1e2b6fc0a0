/* Reads a text table, such as a CSV file, into an array.
 *
 * Such a file does not say how it is written, so the reader works out its separator, its header and
 * its decimal mark. What must hold is that no number is dropped or misread in silence: where the
 * text has two readings, the reader stops, and names the line, the value and the option that
 * settles it. table_layout.c finds where the numbers are, and table.c converts them. */
#pragma once

#include "proto/npy.h"

/* What the user said about the file. Zeros and NULL leave a matter to the reader. */
typedef struct {
    char separator;      /* SEPARATOR_BLANKS for runs of spaces and tabs */
    char decimal_mark;   /* '.' or ',' */
    uint64_t skip;       /* lines at the top to pass over unread */
    const char *columns; /* numbers from 1, ranges and header names, as in "2-4,weight" */
} TableOptions;

static inline bool table_options_are_given(const TableOptions *options)
{
    return options->separator || options->decimal_mark || options->skip || options->columns;
}

typedef struct {
    TableOptions options;
    Dtype dtype;         /* DTYPE_UNKNOWN for f32, or c64 if a cell is complex */
    bool is_dtype_named; /* by the user, who thereby accepts that it rounds whole numbers */
} TableRequest;

/* Reads text that has no byte order mark. One row or one column gives an array of one dimension, as
 * with numpy.loadtxt(). The caller frees `*memory`, which holds the elements, even after a failure.
 * An error's message continues a sentence that starts with the file's name. Its code is
 * ERROR_NOT_FOUND if the text looks like prose and not like a damaged table. */
bool table_parse(Text text, const TableRequest *request, NpyArray *array, void **memory,
                 Error *error);

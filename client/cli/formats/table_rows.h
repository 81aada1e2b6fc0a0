/* Cuts the text of a table into rows and cells. It knows the syntax that CSV files share (quotes,
 * line ends, comments and blank rows) and nothing about what a cell means. Nothing is copied: rows
 * and cells point into the text. */
#pragma once

#include "proto/text.h"

/* As a separator, this stands for any run of spaces and tabs. */
#define SEPARATOR_BLANKS ' '

typedef struct {
    Text text; /* without its quotes and the blanks around it */
    bool is_quoted;
} Cell;

typedef struct {
    Text text;   /* without its line end */
    size_t line; /* where it starts, counted from 1 */
    char separator;
} Row;

/* A position in the text. Copy it to come back to the same row later. */
typedef struct {
    Text rest;
    size_t line;
    char separator;
} RowReader;

/* Takes the next row that has a value, passing over blank rows and comments. */
bool row_next(RowReader *reader, Row *row);
/* Passes over one line, whatever it holds. */
void row_skip_line(RowReader *reader);
/* Takes the first cell off the row, so call it on a copy. False once all are taken. */
bool row_take_cell(Row *row, Cell *cell);

static inline bool cell_is_filled(Cell cell)
{
    return cell.text.length > 0;
}

/* Whether the text starts with what a spreadsheet shows for a failed formula, such as #DIV/0!. */
bool is_formula_error(Text text);

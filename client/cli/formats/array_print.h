/* Elements as text, with the fewest digits that read back as the same number. */
#pragma once

#include <stdio.h>

#include "proto/dtype.h"
#include "proto/shape.h"

typedef struct {
    Dtype dtype;
    Shape shape;
    bool as_json;
    bool is_table;    /* so one dimension makes a column, as spreadsheets expect */
    char separator;   /* between the elements of a row */
    uint64_t printed; /* elements so far */
} ArrayPrinter;

/* Prints the next elements: a line for each row, or the items of a flat JSON list. */
void array_print(ArrayPrinter *printer, const char *elements, uint64_t count, FILE *file);

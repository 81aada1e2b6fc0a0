/* Finds where a text table keeps its numbers: the separator, the first row of data below any title
 * and header, and the columns to read. */
#pragma once

#include "client/cli/formats/table.h"
#include "client/cli/formats/table_rows.h"

typedef enum {
    COLUMN_EMPTY,   /* has nothing in the first row, and so must have nothing in the others */
    COLUMN_IGNORED, /* holds row labels, or was not asked for */
    COLUMN_READ,
} ColumnUse;

typedef struct {
    RowReader data;         /* at the first row of data */
    bool has_numbers;       /* in a row that does not look like prose */
    size_t first_line;      /* of that row */
    bool is_below_one_name; /* though the row has several cells */

    size_t width;    /* the cells in a row, not counting empty ones at its end */
    ColumnUse *uses; /* for each of them */
    Cell *cells;     /* room for one row */

    size_t *columns; /* the indices of the cells that are read, in the array's order */
    size_t column_count;
} TableLayout;

/* Even after a failure, the layout must be given to table_layout_deinit(). */
bool table_layout_init(TableLayout *layout, Text text, const TableOptions *options, Error *error);
void table_layout_deinit(TableLayout *layout);

/* Splits a row of data into `layout->cells`, and refuses one that does not fit the layout. */
bool table_layout_split(TableLayout *layout, Row row, Error *error);

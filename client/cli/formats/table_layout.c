#include "client/cli/formats/table_layout.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "client/cli/formats/table_number.h"
#include "proto/checked.h"

/* The separator and the usual width of a row are judged by this many rows from the top. */
#define SAMPLE_ROWS 200

#define refuse(error, ...) error_set(error, ERROR_INVALID_ARGUMENT, __VA_ARGS__)

/* How many cells of each kind a row has. */
typedef struct {
    size_t cells, filled, numbers;
    size_t values; /* numbers, and what resembles one */
    size_t extent; /* the cells up to the last filled one */
    Cell first;
} RowSummary;

static RowSummary summarise(Row row)
{
    RowSummary summary = {0};
    for (Cell cell; row_take_cell(&row, &cell);) {
        if (summary.cells++ == 0)
            summary.first = cell;
        if (!cell_is_filled(cell))
            continue;
        /* Otherwise the row 1,5 234,5 would pass for three numbers with commas between. */
        bool is_split = row.separator == ',' && !cell.is_quoted &&
                        memchr(cell.text.chars, ' ', cell.text.length);
        bool is_number = !is_split && cell_is_number(cell.text);
        summary.filled++;
        summary.numbers += is_number;
        summary.values += is_number || cell_resembles_value(cell.text);
        summary.extent = summary.cells;
    }
    return summary;
}

/* How well the reader's separator cuts the first rows into numbers. */
static size_t score_separator(RowReader reader)
{
    size_t score = 0;
    Row row;
    for (size_t i = 0; i < SAMPLE_ROWS && row_next(&reader, &row); i++) {
        RowSummary summary = summarise(row);
        if (summary.numbers && summary.numbers == summary.filled)
            score += summary.numbers > 1 ? 4 : 1;
        /* Blanks get nothing for a mixed row, because they also cut a title into words. */
        else if (summary.numbers && reader.separator != SEPARATOR_BLANKS)
            score += 2;
    }
    return score;
}

static char guess_separator(RowReader reader, char decimal_mark)
{
    /* A tie goes to the earlier one, which is the less likely to be part of a cell. */
    static const char candidates[] = {'\t', ';', '|', ',', SEPARATOR_BLANKS};
    char best = SEPARATOR_BLANKS;
    size_t best_score = 0;
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        reader.separator = candidates[i];
        size_t score = candidates[i] == decimal_mark ? 0 : score_separator(reader);
        if (score > best_score) {
            best = candidates[i];
            best_score = score;
        }
    }
    return best;
}

/* Excel takes a first line such as "sep=;" to name the separator. Returns 0 without one. */
static char take_declared_separator(RowReader *reader)
{
    Text rest = reader->rest;
    if (rest.length < 6 || !text_is_ignoring_case((Text){rest.chars, 4}, "sep=") ||
        (rest.chars[5] != '\r' && rest.chars[5] != '\n') || !rest.chars[4] ||
        !strchr(",;|:\t ", rest.chars[4]))
        return 0;
    row_skip_line(reader);
    return rest.chars[4];
}

static RowReader start_reading(Text text, const TableOptions *options)
{
    RowReader reader = {text, 1, 0};
    char declared = take_declared_separator(&reader);
    while (reader.line <= options->skip && reader.rest.length)
        row_skip_line(&reader);
    reader.separator = (char)(options->separator ? options->separator : declared);
    if (!reader.separator)
        reader.separator = guess_separator(reader, options->decimal_mark);
    return reader;
}

/* The filled cells of the last sampled row with a number, which is below any title. */
static size_t usual_width(RowReader reader, bool *has_numbers)
{
    size_t width = 0;
    Row row;
    for (size_t i = 0; i < SAMPLE_ROWS && row_next(&reader, &row); i++) {
        RowSummary summary = summarise(row);
        width = summary.numbers ? summary.filled : width;
        *has_numbers |= summary.numbers && (reader.separator != SEPARATOR_BLANKS ||
                                            2 * summary.numbers >= summary.filled);
    }
    return width;
}

/* pandas heads columns that have no names with ",0,1,2", and numbers the rows below from 0. */
static bool is_numbered_header(Row row, RowReader below)
{
    size_t count = 0;
    for (Cell cell; row_take_cell(&row, &cell); count++) {
        char expected[24] = "";
        if (count)
            snprintf(expected, sizeof expected, "%zu", count - 1);
        if (!text_is(cell.text, expected))
            return false;
    }
    return count > 1 && row_next(&below, &row) && text_is(summarise(row).first.text, "0");
}

/* Moves the reader to the first row of data, and stores the row of text above it, if there is one.
 *
 * A row of nothing but words is a title or a header. A row that mixes words and numbers might be
 * either a title, such as "Rate,1000", or damaged data. It counts as a title only if it is narrower
 * than the table and a header follows. Otherwise the data starts there, and reading it says what is
 * wrong. Returns false if there is no data. */
static bool find_data(RowReader *reader, size_t width, Row *heading)
{
    bool has_doubt = false, has_data = false;
    RowReader next = *reader;
    for (Row row; !has_data && row_next(&next, &row);) {
        RowSummary summary = summarise(row);
        bool is_header = is_numbered_header(row, next);
        bool is_words = summary.numbers == 0 && summary.values < summary.filled;
        /* Below the header of a single column, "about 5" is more likely a value than its unit. */
        if (width == 1 && heading->line && heading->line + 1 == row.line)
            is_words = is_words && !cell_has_digit(row.text);
        if (is_header || (is_words && (!has_doubt || summary.filled >= width))) {
            *reader = next;
            *heading = row;
            has_doubt = false;
        } else {
            has_doubt = true;
            has_data =
                summary.numbers && (summary.numbers == summary.filled || summary.filled >= width);
        }
    }
    return has_doubt;
}

static bool is_header_of(Row heading, const RowSummary *data)
{
    if (!heading.line)
        return false;
    RowSummary names = summarise(heading);
    if (heading.separator == SEPARATOR_BLANKS)
        return names.cells == data->cells;
    return names.filled > 1 || !cell_is_filled(names.first) || data->extent == 1;
}

static void select_column(TableLayout *layout, size_t index)
{
    layout->uses[index] = COLUMN_READ;
    layout->columns[layout->column_count++] = index;
}

/* Reads every column that has a value or a name, except a first one that the header leaves without
 * a name: that is where pandas and R write the labels of rows. */
static bool select_filled(TableLayout *layout, Row header, Row first, Error *error)
{
    for (size_t i = 0; i < layout->width; i++) {
        Cell name = {0}, cell = {0};
        row_take_cell(&header, &name);
        row_take_cell(&first, &cell);
        if (cell_is_filled(name) || (!header.line && (cell_is_filled(cell) || layout->width == 1)))
            select_column(layout, i);
        else if (cell_is_filled(cell) && i == 0)
            layout->uses[i] = COLUMN_IGNORED;
        else if (cell_is_filled(cell))
            return refuse(error,
                          "has %s in column %zu of line %zu, for which the header on line %zu has "
                          "no name; check the separators, or add :skip=%zu if that is no header",
                          text_quote(cell.text).chars, i + 1, first.line, header.line, header.line);
    }
    return true;
}

/* Stores the columns, counted from 1, that "NAME", "3", "2-5" or "2-" stands for. */
static bool find_columns(Text item, Row header, size_t width, size_t *low, size_t *high)
{
    size_t index = 1;
    for (Cell name; item.length && row_take_cell(&header, &name); index++)
        if (text_equal(name.text, item) && !cell_is_number(item)) {
            *low = *high = index;
            return true;
        }
    if (!item.length || !isdigit((unsigned char)item.chars[0]))
        return false;
    char *end;
    *low = *high = strtoul(item.chars, &end, 10);
    if (*end == '-')
        *high = isdigit((unsigned char)*++end) ? strtoul(end, &end, 10) : width;
    return end == item.chars + item.length && *low >= 1 && *low <= *high && *high <= width;
}

static bool select_listed(TableLayout *layout, Row header, const char *list, Error *error)
{
    for (size_t i = 0; i < layout->width; i++)
        layout->uses[i] = COLUMN_IGNORED;
    do {
        Text item = {list, strcspn(list, ",")};
        size_t low, high;
        if (!find_columns(item, header, layout->width, &low, &high))
            return refuse(error, "has no column %s; it has 1 to %zu, and %s%s",
                          text_quote(item).chars, layout->width,
                          header.line ? "the header " : "no header",
                          header.line ? text_quote(header.text).chars : "");
        for (size_t column = low; column <= high; column++) {
            if (layout->uses[column - 1] == COLUMN_READ)
                return refuse(error, "has its column %zu asked for twice", column);
            select_column(layout, column - 1);
        }
        list += item.length;
    } while (*list++);
    return true;
}

bool table_layout_init(TableLayout *layout, Text text, const TableOptions *options, Error *error)
{
    *layout = (TableLayout){.data = start_reading(text, options)};
    Row heading = {0}, header = {0}, first;
    size_t width = usual_width(layout->data, &layout->has_numbers);
    if (!find_data(&layout->data, width, &heading))
        return refuse(error, "has no row of numbers%s%s", heading.line ? "; its last line is " : "",
                      heading.line ? text_quote(heading.text).chars : "");
    RowReader reader = layout->data;
    row_next(&reader, &first);
    layout->first_line = first.line;

    RowSummary data = summarise(first);
    if (is_header_of(heading, &data))
        header = heading;
    else
        layout->is_below_one_name = heading.line + 1 == first.line && summarise(heading).cells == 1;
    layout->width = max_u64(max_u64(data.extent, summarise(header).extent), 1);
    if (options->columns && !header.line)
        layout->width = max_u64(layout->width, data.cells);
    layout->uses = calloc(layout->width, sizeof *layout->uses);
    layout->cells = calloc(layout->width, sizeof *layout->cells);
    layout->columns = calloc(layout->width, sizeof *layout->columns);
    if (!layout->uses || !layout->cells || !layout->columns)
        return error_set(error, ERROR_OUT_OF_MEMORY, "has more columns than fit in memory");
    return options->columns ? select_listed(layout, header, options->columns, error)
                            : select_filled(layout, header, first, error);
}

void table_layout_deinit(TableLayout *layout)
{
    free(layout->uses);
    free(layout->cells);
    free(layout->columns);
}

bool table_layout_split(TableLayout *layout, Row row, Error *error)
{
    Row rest = row;
    size_t count = 0;
    for (Cell cell; row_take_cell(&rest, &cell); count++) {
        if (cell_is_filled(cell) && (count >= layout->width || layout->uses[count] == COLUMN_EMPTY))
            return refuse(
                error,
                "has %s in column %zu of line %zu, but nothing there on line %zu; give "
                "every row the same columns, or add :skip=N to pass over N lines of title",
                text_quote(cell.text).chars, count + 1, row.line, layout->first_line);
        if (count < layout->width)
            layout->cells[count] = cell;
    }
    return count >= layout->width ||
           refuse(error,
                  "has only %zu of its %zu columns on line %zu, %s; complete that line, or put # "
                  "before it",
                  count, layout->width, row.line, text_quote(row.text).chars);
}

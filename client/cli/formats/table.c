/* The rows are read twice. The first pass checks and counts them, and settles the decimal mark for
 * the whole file. The second converts the cells. */
#include "client/cli/formats/table.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "client/cli/formats/table_layout.h"
#include "client/cli/formats/table_number.h"
#include "proto/checked.h"
#include "proto/element.h"

#define refuse(error, ...) error_set(error, ERROR_INVALID_ARGUMENT, __VA_ARGS__)

/* A cell to name in a message. Its line is 0 while there is none. */
typedef struct {
    Text text;
    size_t line, column;
} Place;

/* What the first pass learns. Each place is the first cell of its kind. */
typedef struct {
    uint64_t rows;
    bool has_complex;
    Place point, comma;               /* is a number under that decimal mark alone */
    Place either_point, either_comma; /* is a number under both, such as 1.234 or 1,234 */
    bool has_split_row;               /* a row that could not be a single number */
    Place padded; /* a row with a leading zero after a separator, such as 1,05 */
} Findings;

static void note(Place *first, Place place)
{
    if (!first->line)
        *first = place;
}

static bool contains(Text text, char byte)
{
    return memchr(text.chars, byte, text.length) != NULL;
}

/* Puts the cell's value and place in front of the rest of a message. */
static bool blame(Place place, Error *error)
{
    return error_wrap(error, "has %s in column %zu of line %zu",
                      place.text.length ? text_quote(place.text).chars : "no value", place.column,
                      place.line);
}

static bool refuse_cell(const TableLayout *layout, Place place, Error *error)
{
    if (!place.text.length)
        error_format(error, ERROR_INVALID_ARGUMENT,
                     "; write a number or nan there, or choose other columns with :columns=");
    else
        error_format(error, ERROR_INVALID_ARGUMENT,
                     ", which is not a number; write a plain number or nan, %s%s",
                     place.line == layout->first_line ? "add :skip=N to pass over N lines of header"
                                                      : "put # before the line",
                     layout->width > 1 ? ", or choose columns as in :columns=2-" : "");
    return blame(place, error);
}

static bool try_both_marks(Place place, Number *number, Findings *findings)
{
    bool has_point = contains(place.text, '.');
    if (!has_point && !contains(place.text, ','))
        return cell_read_number(place.text, '.', number);
    Number other = {0};
    bool with_comma = cell_read_number(place.text, ',', &other);
    bool with_point = cell_read_number(place.text, '.', number);
    if (with_point && with_comma)
        note(has_point ? &findings->either_point : &findings->either_comma, place);
    else
        note(with_point ? &findings->point : &findings->comma, place);
    if (with_comma)
        *number = other;
    return with_point || with_comma;
}

static bool examine_cell(Place place, char decimal_mark, Findings *findings)
{
    Number number = {0};
    /* Once one cell has shown the mark, another can only matter by contradicting it. */
    char known = (char)(findings->point.line ? '.' : findings->comma.line ? ',' : decimal_mark);
    bool is_number = known && cell_read_number(place.text, known, &number);
    if (!is_number && !decimal_mark)
        is_number = try_both_marks(place, &number, findings);
    findings->has_complex |= number.is_complex;
    return is_number;
}

static bool has_leading_zero(Text text)
{
    return text.length > 1 && text.chars[0] == '0' && isdigit((unsigned char)text.chars[1]);
}

/* Keeps track of whether the separators might really be marks inside one number to a row. */
static void examine_split(const TableLayout *layout, Row row, Findings *findings)
{
    findings->has_split_row = findings->has_split_row || !cell_is_number(row.text);
    for (size_t i = 1; i < layout->width && !findings->has_split_row; i++)
        if (has_leading_zero(layout->cells[i].text))
            note(&findings->padded, (Place){row.text, row.line, 1});
}

static bool examine_rows(TableLayout *layout, char decimal_mark, Findings *findings, Error *error)
{
    RowReader reader = layout->data;
    for (Row row; row_next(&reader, &row); findings->rows++) {
        if (!table_layout_split(layout, row, error))
            return false;
        examine_split(layout, row, findings);
        for (size_t i = 0; i < layout->column_count; i++) {
            size_t column = layout->columns[i];
            Place place = {layout->cells[column].text, row.line, column + 1};
            if (!examine_cell(place, decimal_mark, findings))
                return refuse_cell(layout, place, error);
        }
    }
    return true;
}

/* Rows such as 1,5 are two columns, unless something suggests that each is a single number: a
 * heading of one name, or a second column with leading zeros. Then the user has to say. */
static bool check_split(const TableLayout *layout, const Findings *findings, Error *error)
{
    if (layout->width == 1 || findings->has_split_row ||
        !(layout->is_below_one_name || (findings->padded.line && layout->first_line == 1)))
        return true;
    RowReader reader = layout->data;
    Row row;
    row_next(&reader, &row);
    Place place = findings->padded.line ? findings->padded : (Place){row.text, row.line, 1};
    return refuse(error,
                  "has %s on line %zu, which may be one number or %zu; add :separator=%s for "
                  "columns, or :separator=tab for one number to a line",
                  text_quote(place.text).chars, place.line, layout->width,
                  row.separator == ',' ? "comma" : "space");
}

/* Whether blanks cut every row into the same number of numbers, and more than tabs do. */
static bool splits_at_blanks_too(const TableLayout *layout)
{
    RowReader reader = layout->data;
    reader.separator = SEPARATOR_BLANKS;
    size_t width = 0;
    for (Row row; row_next(&reader, &row);) {
        size_t count = 0;
        for (Cell cell; row_take_cell(&row, &cell); count++)
            if (!cell_is_number(cell.text) || has_leading_zero(cell.text))
                return false;
        if (count <= layout->width || (width && count != width))
            return false;
        width = count;
    }
    return true;
}

/* Between tabs, "234 567" may be one number or two. */
static bool check_blanks(const TableLayout *layout, Error *error)
{
    return layout->data.separator != '\t' || !splits_at_blanks_too(layout) ||
           refuse(error,
                  "has both tabs and spaces between digits from line %zu on; add :separator=space "
                  "if both separate, or :separator=tab if the spaces stand between thousands",
                  layout->first_line);
}

static bool settle_decimal_mark(const TableLayout *layout, const Findings *findings, char *mark,
                                Error *error)
{
    const Place *point = &findings->point, *comma = &findings->comma, *doubt = NULL;
    if (point->line && comma->line)
        return refuse(error,
                      "has a decimal point in %s on line %zu, and a decimal comma in %s on line "
                      "%zu; use the same in all cells",
                      text_quote(point->text).chars, point->line, text_quote(comma->text).chars,
                      comma->line);
    char separator = (char)(layout->width > 1 ? layout->data.separator : 0);
    if (comma->line && separator == SEPARATOR_BLANKS)
        doubt = comma; /* The commas may separate, and the blanks stand between thousands. */
    else if (!point->line && !comma->line && findings->either_comma.line)
        doubt = &findings->either_comma;
    else if (!point->line && !comma->line && findings->either_point.line && separator == ';')
        doubt = &findings->either_point; /* Semicolons go with a point between the thousands. */
    if (doubt) {
        error_format(error, ERROR_INVALID_ARGUMENT,
                     ", which can be read in two ways; add :decimal=point or :decimal=comma to say "
                     "what starts a fraction");
        return blame(*doubt, error);
    }
    *mark = comma->line ? ',' : '.';
    return true;
}

/* Rounding a fraction is what a float is for. Turning a finite number into infinity is not, and
 * neither is changing a whole number, unless the user chose the dtype. */
static const char *find_loss(Text cell, const Number *number, Dtype dtype, bool is_dtype_named)
{
    Dtype part = dtype_component(dtype);
    if (dtype_table[part].kind != NUMBER_FLOAT)
        return NULL;
    for (int i = 0; i < 1 + number->is_complex; i++) {
        const Value *value = &number->parts[i];
        double exact = 0;
        value_get_double(value, &exact);
        double stored = dtype_round(exact, part);
        if (isinf(stored) && !contains(cell, 'f') && !contains(cell, 'F'))
            return "is too large for";
        if (!is_dtype_named && !value_is_float(value) && stored != exact)
            return "would be rounded in";
    }
    return NULL;
}

static bool store_cell(Place place, char mark, const TableRequest *request, Dtype dtype, char *out,
                       Error *error)
{
    Number number = {0};
    cell_read_number(place.text, mark, &number);
    const char *loss = find_loss(place.text, &number, dtype, request->is_dtype_named);
    if (loss)
        error_format(error, ERROR_OUT_OF_RANGE,
                     ", which %s %s; name a dtype that holds it, as in :f64", loss,
                     dtype_name(dtype));
    else if (number_store(&number, dtype, out, error))
        return true;
    else
        error_prepend(error, ", which ");
    return blame(place, error);
}

static bool store_rows(TableLayout *layout, char mark, const TableRequest *request, Dtype dtype,
                       char *out, Error *error)
{
    RowReader reader = layout->data;
    for (Row row; row_next(&reader, &row);) {
        table_layout_split(layout, row, error);
        for (size_t i = 0; i < layout->column_count; i++, out += dtype_size(dtype)) {
            size_t column = layout->columns[i];
            Place place = {layout->cells[column].text, row.line, column + 1};
            if (!store_cell(place, mark, request, dtype, out, error))
                return false;
        }
    }
    return true;
}

static bool read_numbers(TableLayout *layout, const TableRequest *request, NpyArray *array,
                         void **memory, Error *error)
{
    const TableOptions *options = &request->options;
    Findings findings = {0};
    char mark = options->decimal_mark;
    if (!examine_rows(layout, mark, &findings, error) ||
        (!options->separator &&
         !(check_split(layout, &findings, error) && check_blanks(layout, error))) ||
        (!mark && !settle_decimal_mark(layout, &findings, &mark, error)))
        return false;

    Dtype dtype = request->dtype;
    if (dtype == DTYPE_UNKNOWN)
        dtype = findings.has_complex ? DTYPE_C64 : DTYPE_F32;
    uint64_t count = findings.rows * layout->column_count;
    if (!(*memory = calloc(max_u64(count, 1), dtype_size(dtype))))
        return error_set(error, ERROR_OUT_OF_MEMORY, "has more numbers than fit in memory");
    *array = npy_plain(*memory, count, dtype);
    if (findings.rows > 1 && layout->column_count > 1)
        array->shape = (Shape){.rank = 2, .extents = {findings.rows, layout->column_count}};
    return store_rows(layout, mark, request, dtype, *memory, error);
}

bool table_parse(Text text, const TableRequest *request, NpyArray *array, void **memory,
                 Error *error)
{
    *memory = NULL;
    TableLayout layout;
    bool is_read = table_layout_init(&layout, text, &request->options, error) &&
                   read_numbers(&layout, request, array, memory, error);
    if (!is_read && !layout.has_numbers)
        error->code = ERROR_NOT_FOUND;
    table_layout_deinit(&layout);
    return is_read;
}

#include "client/cli/formats/table_rows.h"

#include <ctype.h>

static bool is_line_end(char byte)
{
    return byte == '\n' || byte == '\r';
}

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\f';
}

/* A tab is padding, except in a table that tabs separate. */
static const char *skip_padding(const char *at, const char *end, char separator)
{
    while (at < end && is_blank(*at) && (*at != '\t' || separator != '\t'))
        at++;
    return at;
}

static bool separates(char byte, char separator)
{
    return separator == SEPARATOR_BLANKS ? is_blank(byte) : byte == separator;
}

/* Returns the quote that closes the cell, or NULL if this is no properly quoted cell. Inside the
 * quotes, a doubled one stands for itself. */
static const char *find_closing_quote(const char *start, const char *end, char separator)
{
    if (start == end || *start != '"')
        return NULL;
    const char *quote = start + 1;
    while ((quote = memchr(quote, '"', (size_t)(end - quote))) && quote + 1 < end &&
           quote[1] == '"')
        quote += 2;
    if (!quote)
        return NULL;
    const char *next = skip_padding(quote + 1, end, separator);
    bool ends_cell = next == end || is_line_end(*next) || *next == separator ||
                     (separator == SEPARATOR_BLANKS && next > quote + 1);
    return ends_cell ? quote : NULL;
}

static Text trim(const char *start, const char *end)
{
    while (start < end && is_blank(*start))
        start++;
    while (end > start && is_blank(end[-1]))
        end--;
    return (Text){start, (size_t)(end - start)};
}

/* A comment after a row's values has a blank on both sides of its #. */
static bool starts_comment(const char *at, const char *end)
{
    return end - at > 2 && at[0] == ' ' && at[1] == '#' && at[2] == ' ';
}

/* Reads one cell and moves past it. Returns whether the row has another; if not, `*position` is at
 * the row's end or at its comment. */
static bool scan_cell(const char **position, const char *end, char separator, Cell *cell)
{
    const char *start = skip_padding(*position, end, separator), *at = start;
    const char *quote = find_closing_quote(start, end, separator);
    if (quote)
        at = quote + 1;
    while (at < end && !is_line_end(*at) && !separates(*at, separator) && !starts_comment(at, end))
        at++;
    *cell = quote ? (Cell){trim(start + 1, quote), true} : (Cell){trim(start, at), false};

    *position = at;
    if (separator == SEPARATOR_BLANKS) {
        const char *next = skip_padding(at, end, separator);
        return next < end && !is_line_end(*next) && !starts_comment(next - 1, end);
    }
    if (at == end || *at != separator)
        return false;
    ++*position;
    return true;
}

bool row_take_cell(Row *row, Cell *cell)
{
    if (!row->text.chars)
        return false;
    const char *at = row->text.chars, *end = at + row->text.length;
    bool has_more = scan_cell(&at, end, row->separator, cell);
    row->text = has_more ? (Text){at, (size_t)(end - at)} : (Text){0};
    return true;
}

/* Moves to the start of the line after `at`, counting the line ends inside quoted cells too. */
static void move_past(RowReader *reader, const char *at)
{
    const char *end = reader->rest.chars + reader->rest.length, *next = reader->rest.chars;
    while (next < end) {
        char byte = *next++;
        if (!is_line_end(byte))
            continue;
        next += byte == '\r' && next < end && *next == '\n';
        reader->line++;
        if (next > at)
            break;
    }
    reader->rest = (Text){next, (size_t)(end - next)};
}

void row_skip_line(RowReader *reader)
{
    move_past(reader, reader->rest.chars);
}

bool is_formula_error(Text text)
{
    if (text.length < 3 || text.chars[0] != '#')
        return false;
    size_t length = 1;
    while (length < text.length && (isupper((unsigned char)text.chars[length]) ||
                                    text.chars[length] == '/' || text.chars[length] == '0'))
        length++;
    Text name = {text.chars, length};
    return text_is(name, "#N/A") || text_is(name, "#NV") ||
           (length > 3 && length < text.length &&
            (text.chars[length] == '!' || text.chars[length] == '?'));
}

bool row_next(RowReader *reader, Row *row)
{
    while (reader->rest.length) {
        const char *start = reader->rest.chars, *end = start + reader->rest.length;
        const char *at = skip_padding(start, end, reader->separator);
        size_t count = 0;
        bool has_value = false;
        Cell cell = {0};
        if (at < end && (*at != '#' || is_formula_error((Text){at, (size_t)(end - at)})))
            for (bool has_more = true; has_more; count++) {
                has_more = scan_cell(&at, end, reader->separator, &cell);
                has_value |= cell_is_filled(cell);
            }
        *row = (Row){{start, (size_t)(at - start)}, reader->line, reader->separator};
        move_past(reader, at);
        /* A lone "" is how CSV writers tell a missing value in one column from a blank line. */
        if (has_value || (count == 1 && cell.is_quoted))
            return true;
    }
    return false;
}

#include "client/cli/formats/table_number.h"

#include <ctype.h>

#include "client/cli/formats/table_rows.h"
#include "proto/checked.h"

/* Enough for the largest double written out without an exponent. */
#define NUMBER_BYTES_MAX 400
#define MINUS_SIGN "\u2212"

static bool take_prefix(Text *text, const char *prefix)
{
    size_t length = strlen(prefix);
    if (text->length < length || memcmp(text->chars, prefix, length) != 0)
        return false;
    *text = (Text){text->chars + length, text->length - length};
    return true;
}

static size_t count_digits(Text text)
{
    size_t count = 0;
    while (count < text.length && isdigit((unsigned char)text.chars[count]))
        count++;
    return count;
}

static char *move_digits(Text *text, size_t count, char *out)
{
    memcpy(out, text->chars, count);
    *text = (Text){text->chars + count, text->length - count};
    return out + count;
}

/* Copies the digits before the fraction, without the marks between their groups. */
static char *copy_whole_part(Text *text, char decimal_mark, char *out)
{
    /* The last is a no-break space in Windows-1252, in which Excel saves CSV files. */
    const char *const marks[] = {
        decimal_mark == '.' ? "," : ".", " ", "'", "\u2019", "\u00a0", "\u202f", "\xa0"};
    size_t leading = count_digits(*text);
    bool may_have_groups = leading >= 1 && leading <= 3 && text->chars[0] != '0';
    out = move_digits(text, leading, out);
    for (size_t i = 0; i < COUNT_OF(marks) && may_have_groups && text->length > 3; i++)
        for (Text rest = *text; take_prefix(&rest, marks[i]) && count_digits(rest) == 3;) {
            out = move_digits(&rest, 3, out);
            *text = rest;
            may_have_groups = false;
        }
    return out;
}

bool cell_read_number(Text cell, char decimal_mark, Number *number)
{
    if (cell.length == 0 || cell.length >= NUMBER_BYTES_MAX)
        return false;
    if (text_is_ignoring_case(cell, "true") || text_is_ignoring_case(cell, "false"))
        return literal_number(cell.length == strlen("true") ? "1" : "0", number);
    /* NumPy writes a complex number in parentheses. Around a real one they mean a loss. */
    if (cell.length > 3 && cell.chars[0] == '(' &&
        memcmp(cell.chars + cell.length - 2, "j)", 2) == 0)
        cell = (Text){cell.chars + 1, cell.length - 2};

    char plain[NUMBER_BYTES_MAX], *out = plain;
    if (take_prefix(&cell, "-") || take_prefix(&cell, MINUS_SIGN))
        *out++ = '-';
    else if (take_prefix(&cell, "+"))
        *out++ = '+';
    out = copy_whole_part(&cell, decimal_mark, out);
    for (size_t i = 0; i < cell.length; i++) {
        char byte = cell.chars[i];
        if (byte == '\0' || ((byte == '.' || byte == ',') && byte != decimal_mark))
            return false;
        *out++ = (char)(byte == decimal_mark ? '.' : byte);
    }
    *out = '\0';
    return literal_number(plain, number);
}

bool cell_is_number(Text cell)
{
    Number number;
    return cell_read_number(cell, '.', &number) || cell_read_number(cell, ',', &number);
}

/* East Asian keyboards also type the full-width digits U+FF10 to U+FF19. */
static bool is_digit_at(Text cell, size_t index)
{
    const unsigned char *bytes = (const unsigned char *)cell.chars + index;
    return isdigit(bytes[0]) || (cell.length - index >= 3 && bytes[0] == 0xef && bytes[1] == 0xbc &&
                                 bytes[2] >= 0x90 && bytes[2] <= 0x99);
}

bool cell_has_digit(Text cell)
{
    for (size_t i = 0; i < cell.length; i++)
        if (is_digit_at(cell, i))
            return true;
    return false;
}

bool cell_resembles_value(Text cell)
{
    static const char *const missing[] = {"na", "n/a", "null", "none", "-", "--", "?", "."};
    for (size_t i = 0; i < COUNT_OF(missing); i++)
        if (text_is_ignoring_case(cell, missing[i]))
            return true;
    /* A name has a letter before any digit. */
    for (size_t i = 0; i < cell.length && !isalpha((unsigned char)cell.chars[i]); i++)
        if (is_digit_at(cell, i))
            return true;
    return is_formula_error(cell);
}

/*     comparison = sum [("==" | "!=" | "<=" | ">=" | "<" | ">") sum]
 *     sum        = product {("+" | "-") product}
 *     product    = factor {("*" | "/") factor}
 *     factor     = ("-" | "+") factor | atom ["**" factor]
 *     atom       = number | name ["(" comparison {"," comparison} ")"] | "(" comparison ")"
 */
#include "daemon/ops/expression.h"

#include <errno.h>
#include <stdlib.h>

#define NUMBER_BYTES_MAX 63

typedef struct {
    Text text;
    size_t at;
    unsigned depth;
    Expression *expression;
    Error *error;
} Parser;

typedef struct {
    const char *symbol, *name;
} Operator;

static const Operator comparisons[] = {{"==", "eq"}, {"!=", "ne"}, {"<=", "le"}, {">=", "ge"},
                                       {"<", "lt"},  {">", "gt"},  {NULL, NULL}};
static const Operator sums[] = {{"+", "add"}, {"-", "sub"}, {NULL, NULL}};
static const Operator products[] = {{"*", "mul"}, {"/", "div"}, {NULL, NULL}};

static bool is_digit(int c)
{
    return c >= '0' && c <= '9';
}

static bool is_letter(int c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static size_t name_length(Text text)
{
    size_t length = 0;
    while (length < text.length &&
           (is_letter(text.chars[length]) || (length && is_digit(text.chars[length]))))
        length++;
    return length;
}

bool expression_is_name(Text text)
{
    return text.length && name_length(text) == text.length;
}

/* -1 past the end. */
static int peek(const Parser *parser, size_t ahead)
{
    size_t at = parser->at + ahead;
    return at < parser->text.length ? (unsigned char)parser->text.chars[at] : -1;
}

/* What is left after any white space. */
static Text rest(Parser *parser)
{
    for (int c; (c = peek(parser, 0)) == ' ' || c == '\t' || c == '\n' || c == '\r';)
        parser->at++;
    return (Text){parser->text.chars + parser->at, parser->text.length - parser->at};
}

static bool skip(Parser *parser, const char *symbol)
{
    Text left = rest(parser);
    size_t length = strlen(symbol);
    if (left.length < length || memcmp(left.chars, symbol, length) != 0)
        return false;
    parser->at += length;
    return true;
}

static const char *skip_operator(Parser *parser, const Operator *operators)
{
    while (operators->symbol && !skip(parser, operators->symbol))
        operators++;
    return operators->name;
}

static bool fail_expecting(Parser *parser, const char *what)
{
    Text left = rest(parser);
    return error_set(parser->error, ERROR_INVALID_ARGUMENT, "needs %s at byte %zu, not %s", what,
                     parser->at, left.length ? text_quote(left).chars : "the end");
}

static bool emit(Parser *parser, Term term)
{
    Expression *expression = parser->expression;
    if (expression->count == EXPRESSION_TERMS_MAX)
        return error_set(parser->error, ERROR_TOO_LARGE,
                         "has more than %d names, numbers and operators; split it",
                         EXPRESSION_TERMS_MAX);
    expression->terms[expression->count++] = term;
    return true;
}

static bool emit_call(Parser *parser, Text name, unsigned argument_count)
{
    return emit(parser, (Term){TERM_CALL, name, .argument_count = argument_count});
}

/* A sign becomes part of its number, since 128 is no i8 and -1 is no u8. */
static bool emit_negation(Parser *parser)
{
    Term *last = &parser->expression->terms[parser->expression->count - 1];
    Value *number = &last->number;
    if (last->kind == TERM_NUMBER && value_is_float(number)) {
        number->via.f64 = -number->via.f64;
    } else if (last->kind == TERM_NUMBER && number->type == MSGPACK_OBJECT_POSITIVE_INTEGER &&
               number->via.u64 <= UINT64_C(1) << 63) {
        number->via.u64 = 0 - number->via.u64;
        if (number->via.u64)
            number->type = MSGPACK_OBJECT_NEGATIVE_INTEGER;
    } else {
        return emit_call(parser, text_of("neg"), 1);
    }
    return true;
}

static size_t skip_digits(const Parser *parser, size_t ahead)
{
    while (is_digit(peek(parser, ahead)))
        ahead++;
    return ahead;
}

static bool parse_number(Parser *parser)
{
    size_t whole = skip_digits(parser, 0);
    size_t length = peek(parser, whole) == '.' ? skip_digits(parser, whole + 1) : whole;
    if (peek(parser, length) == 'e' || peek(parser, length) == 'E') {
        size_t exponent = length + 1;
        exponent += peek(parser, exponent) == '-' || peek(parser, exponent) == '+';
        if (is_digit(peek(parser, exponent)))
            length = skip_digits(parser, exponent);
    }
    if (length > NUMBER_BYTES_MAX)
        return fail_expecting(parser, "a shorter number");
    char digits[NUMBER_BYTES_MAX + 1] = "";
    memcpy(digits, parser->text.chars + parser->at, length);
    parser->at += length;

    errno = 0;
    Value number = {MSGPACK_OBJECT_POSITIVE_INTEGER, {.u64 = strtoull(digits, NULL, 10)}};
    if (length > whole || errno == ERANGE)
        number = (Value){MSGPACK_OBJECT_FLOAT64, {.f64 = strtod(digits, NULL)}};
    return emit(parser, (Term){TERM_NUMBER, .number = number});
}

/* NOLINTBEGIN(misc-no-recursion): every cycle passes the depth check in parse_factor(). */
static bool parse_comparison(Parser *parser);
static bool parse_factor(Parser *parser);

static bool parse_call(Parser *parser, Text name)
{
    unsigned count = 0;
    do {
        if (!parse_comparison(parser))
            return false;
        count++;
    } while (skip(parser, ","));
    return skip(parser, ")") ? emit_call(parser, name, count)
                             : fail_expecting(parser, "\",\" or \")\"");
}

static bool parse_atom(Parser *parser)
{
    if (skip(parser, "("))
        return parse_comparison(parser) && (skip(parser, ")") || fail_expecting(parser, "\")\""));
    if (is_digit(peek(parser, peek(parser, 0) == '.')))
        return parse_number(parser);
    Text name = rest(parser);
    name.length = name_length(name);
    if (!name.length)
        return fail_expecting(parser, "a name, a number or \"(\"");
    parser->at += name.length;
    return skip(parser, "(") ? parse_call(parser, name)
                             : emit(parser, (Term){TERM_NAME, .name = name});
}

static bool parse_signed_power(Parser *parser)
{
    if (skip(parser, "-"))
        return parse_factor(parser) && emit_negation(parser);
    if (skip(parser, "+"))
        return parse_factor(parser);
    return parse_atom(parser) &&
           (!skip(parser, "**") || (parse_factor(parser) && emit_call(parser, text_of("pow"), 2)));
}

static bool parse_factor(Parser *parser)
{
    if (parser->depth == EXPRESSION_DEPTH_MAX)
        return error_set(parser->error, ERROR_TOO_LARGE, "is nested more than %d deep; split it",
                         EXPRESSION_DEPTH_MAX);
    parser->depth++;
    bool parsed = parse_signed_power(parser);
    parser->depth--;
    return parsed;
}

static bool parse_chain(Parser *parser, const Operator *operators, bool (*parse_part)(Parser *))
{
    if (!parse_part(parser))
        return false;
    for (const char *name; (name = skip_operator(parser, operators));)
        if (!parse_part(parser) || !emit_call(parser, text_of(name), 2))
            return false;
    return true;
}

static bool parse_product(Parser *parser)
{
    return parse_chain(parser, products, parse_factor);
}

/* No chains: a < b < c means one thing in Python and another in C. */
static bool parse_comparison(Parser *parser)
{
    if (!parse_chain(parser, sums, parse_product))
        return false;
    const char *name = skip_operator(parser, comparisons);
    return !name ||
           (parse_chain(parser, sums, parse_product) && emit_call(parser, text_of(name), 2));
}
/* NOLINTEND(misc-no-recursion) */

bool expression_parse(Text text, Expression *expression, Error *error)
{
    expression->count = 0;
    if (text.length > EXPRESSION_BYTES_MAX)
        return error_set(error, ERROR_TOO_LARGE, "has %zu bytes, past the limit of %d; split it",
                         text.length, EXPRESSION_BYTES_MAX);
    Parser parser = {text.length ? text : text_of(""), .expression = expression, .error = error};
    return parse_comparison(&parser) &&
           (!rest(&parser).length || fail_expecting(&parser, "an arithmetic operator or the end"));
}

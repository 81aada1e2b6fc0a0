/* The expressions of `map`. */
#include "daemon/ops/expression.h"
#include "tests/fuzz/fuzz.h"

/* The translator evaluates the terms on a stack, without checking its height. */
static void check_terms(const Expression *expression, Text text)
{
    size_t height = 0;
    EXPECT(expression->count <= EXPRESSION_TERMS_MAX);
    for (size_t i = 0; i < expression->count; i++, height++) {
        const Term *term = &expression->terms[i];
        EXPECT(term->kind == TERM_NUMBER ? value_is_number(&term->number)
                                         : expression_is_name(term->name));
        if (term->kind == TERM_NAME)
            EXPECT(term->name.chars >= text.chars &&
                   term->name.chars + term->name.length <= text.chars + text.length);
        if (term->kind == TERM_CALL) {
            EXPECT(term->argument_count >= 1 && term->argument_count <= height);
            height -= term->argument_count;
        }
    }
    EXPECT(height == 1);
}

static bool terms_equal(const Term *a, const Term *b)
{
    return a->kind == b->kind && text_equal(a->name, b->name) &&
           a->argument_count == b->argument_count && a->number.type == b->number.type &&
           a->number.via.u64 == b->number.via.u64;
}

/* Parentheses round the whole change nothing, unless they take it past a limit. */
static void check_in_parentheses(const Expression *expression, Text text)
{
    static char wrapped[EXPRESSION_BYTES_MAX + 2] = "(";
    static Expression again;
    memcpy(wrapped + 1, text.chars, text.length);
    wrapped[text.length + 1] = ')';
    Error error;
    if (!expression_parse((Text){wrapped, text.length + 2}, &again, &error)) {
        EXPECT(error.code == ERROR_TOO_LARGE);
        return;
    }
    EXPECT(again.count == expression->count);
    for (size_t i = 0; i < again.count; i++)
        EXPECT(terms_equal(&again.terms[i], &expression->terms[i]));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static Expression expression;
    Text text = {(const char *)data, size};
    Error error;
    if (expression_parse(text, &expression, &error)) {
        check_terms(&expression, text);
        check_in_parentheses(&expression, text);
    } else {
        EXPECT(error.code == ERROR_INVALID_ARGUMENT || error.code == ERROR_TOO_LARGE);
        expect_printable(text_of(error.message));
    }
    return 0;
}

/* Parses the expression of a `map`, which has Python's syntax and precedence. It knows no names,
 * allocates nothing, and needs only proto/. */
#pragma once

#include "proto/value.h"

#define EXPRESSION_BYTES_MAX 4096
#define EXPRESSION_DEPTH_MAX 32
#define EXPRESSION_TERMS_MAX 200

typedef enum {
    TERM_NAME,
    TERM_NUMBER,
    TERM_CALL, /* an operator is a call of its operation, such as "add" */
} TermKind;

typedef struct {
    TermKind kind;
    Text name;
    Value number;
    unsigned argument_count;
} Term;

/* In postfix order: a call follows its arguments, and the whole leaves exactly one value. */
typedef struct {
    size_t count;
    Term terms[EXPRESSION_TERMS_MAX];
} Expression;

/* The names point into `text`. The error is a predicate, as in proto/value.h. */
bool expression_parse(Text text, Expression *expression, Error *error);
bool expression_is_name(Text text);

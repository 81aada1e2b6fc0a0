/* Finds the directives of a source that can lead to a file, change a macro that names one, or
 * say where a line came from. */
#pragma once

#include "daemon/core/programs/includes/lexer.h"

typedef enum {
    DIRECTIVE_INCLUDE,
    DIRECTIVE_EMBED,
    DIRECTIVE_CONDITION, /* one that asks __has_include */
    DIRECTIVE_DEFINE,
    DIRECTIVE_PRAGMA,
} DirectiveKind;

typedef struct Directive Directive;
struct Directive {
    DirectiveKind kind;
    bool has_query; /* it mentions __has_include */
    Text keyword;
    size_t start, rest, end; /* the offsets of its #, of what follows the keyword, and of its end */
    size_t line;
    size_t definition; /* its number among those of its macro, once that is known */
    Directive *next;
};

/* In the order of the source, whether or not the compiler will reach them. */
Directive *directives_scan(Text source, Arena *arena);
/* Whether it is __has_include or __has_include_next. */
bool token_is_query(Token token);
/* Writes NAME:LINE for a line of the source, as its #line directives have it. False if none with a
 * name comes before that line. */
bool directives_write_place(Text source, size_t line, Writer *out);

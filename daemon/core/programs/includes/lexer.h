/* Cuts OpenCL C into preprocessing tokens, one line at a time.
 *
 * It must agree with the compiler on what is a directive, so it knows comments, literals, line
 * splices, trigraphs, digraphs and every kind of line end. It tells apart only those tokens that
 * matter to the name of a header: other punctuation comes one character at a time. */
#pragma once

#include "daemon/core/programs/includes/arena.h"

typedef enum {
    TOKEN_END, /* of the line, which is not passed */
    TOKEN_NAME,
    TOKEN_STRING, /* with its quotes */
    TOKEN_ANGLED, /* a header's name, with its angle brackets */
    TOKEN_HASH,
    TOKEN_PASTE, /* ## */
    TOKEN_OTHER,
} TokenKind;

typedef struct {
    TokenKind kind;
    Text text;         /* with trigraphs replaced and splices removed */
    size_t start, end; /* in the source */
    bool follows_space;
} Token;

typedef struct {
    Text source;
    size_t at;
    Arena *arena; /* for the text of a token that differs from its source */
} Lexer;

Token lexer_next(Lexer *lexer);
/* The same where a header's name is expected, so that <...> is one token. */
Token lexer_next_header_name(Lexer *lexer);
Token lexer_peek(const Lexer *lexer);
/* Moves to the start of the next line, and returns false if there is none. */
bool lexer_next_line(Lexer *lexer);

static inline bool token_is(Token token, const char *spelling)
{
    return text_is(token.text, spelling);
}

size_t text_count_line_ends(Text text);

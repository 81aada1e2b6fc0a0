#include "daemon/core/programs/includes/lexer.h"

#include <ctype.h>

#define END_OF_TEXT (-1)

static bool is_line_end(int c)
{
    return c == '\n' || c == '\r';
}

/* A compiler passes over a NUL as it does over a space. */
static bool is_blank(int c)
{
    return c == ' ' || c == '\t' || c == '\v' || c == '\f' || c == '\0';
}

static bool is_name_character(int c)
{
    return c >= 0x80 || c == '_' || c == '$' || (c != END_OF_TEXT && isalnum(c));
}

static int byte_at(Text source, size_t at)
{
    return at < source.length ? (unsigned char)source.chars[at] : END_OF_TEXT;
}

static size_t pass_line_end(Text source, size_t at)
{
    return at + (byte_at(source, at) == '\r' && byte_at(source, at + 1) == '\n' ? 2 : 1);
}

/* The character at `*at` as the preprocessor sees it. Moves `*at` past it. */
static int read_character(Text source, size_t *at)
{
    static const char trigraphs[] = "=/'()!<>-", replacements[] = "#\\^[]|{}~";
    for (;;) {
        int c = byte_at(source, *at);
        *at += c != END_OF_TEXT;
        int third = c == '?' && byte_at(source, *at) == '?' ? byte_at(source, *at + 1) : 0;
        const char *trigraph = third > 0 ? strchr(trigraphs, third) : NULL;
        if (trigraph) {
            c = (unsigned char)replacements[trigraph - trigraphs];
            *at += 2;
        }
        if (c != '\\')
            return c;
        size_t end = *at;
        while (byte_at(source, end) != '\0' && is_blank(byte_at(source, end)))
            end++;
        if (!is_line_end(byte_at(source, end)))
            return c;
        *at = pass_line_end(source, end);
    }
}

static int peek(const Lexer *lexer)
{
    size_t at = lexer->at;
    return read_character(lexer->source, &at);
}

static int take(Lexer *lexer)
{
    return read_character(lexer->source, &lexer->at);
}

static bool take_if(Lexer *lexer, const char *characters)
{
    size_t at = lexer->at;
    for (; *characters; characters++)
        if (read_character(lexer->source, &at) != *characters)
            return false;
    lexer->at = at;
    return true;
}

static bool is_at_line_end(const Lexer *lexer)
{
    int c = peek(lexer);
    return c == END_OF_TEXT || is_line_end(c);
}

static bool skip_space(Lexer *lexer)
{
    for (bool skipped = false;; skipped = true) {
        if (is_blank(peek(lexer))) {
            take(lexer);
        } else if (take_if(lexer, "//")) {
            while (!is_at_line_end(lexer))
                take(lexer);
        } else if (take_if(lexer, "/*")) {
            for (int c = 0; c != END_OF_TEXT && !(c == '*' && take_if(lexer, "/"));)
                c = take(lexer);
        } else {
            return skipped;
        }
    }
}

/* One that is never closed ends with its line. */
static bool take_literal(Lexer *lexer, int closer)
{
    while (!is_at_line_end(lexer)) {
        int c = take(lexer);
        if (c == closer)
            return true;
        if (c == '\\' && !is_at_line_end(lexer))
            take(lexer);
    }
    return false;
}

static void take_number(Lexer *lexer)
{
    for (int last = 0;; last = take(lexer)) {
        int c = peek(lexer);
        bool is_exponent = tolower(last) == 'e' || tolower(last) == 'p';
        if (!is_name_character(c) && c != '.' && !(is_exponent && (c == '+' || c == '-')))
            return;
    }
}

static TokenKind take_token(Lexer *lexer, bool is_header_name)
{
    if (is_at_line_end(lexer))
        return TOKEN_END;
    if (take_if(lexer, "##") || take_if(lexer, "%:%:"))
        return TOKEN_PASTE;
    if (take_if(lexer, "#") || take_if(lexer, "%:"))
        return TOKEN_HASH;

    int c = take(lexer);
    if (c == '"' || c == '\'')
        return take_literal(lexer, c) && c == '"' ? TOKEN_STRING : TOKEN_OTHER;
    if (c == '<' && is_header_name)
        return take_literal(lexer, '>') ? TOKEN_ANGLED : TOKEN_OTHER;
    if (isdigit(c) || (c == '.' && isdigit(peek(lexer)))) {
        take_number(lexer);
        return TOKEN_OTHER;
    }
    if (!is_name_character(c))
        return TOKEN_OTHER;
    while (is_name_character(peek(lexer)))
        take(lexer);
    return TOKEN_NAME;
}

static Text spelling_of(const Lexer *lexer, size_t start)
{
    Text raw = {lexer->source.chars + start, lexer->at - start};
    if (!memchr(raw.chars, '\\', raw.length) && !memmem(raw.chars, raw.length, "??", 2))
        return raw;
    Writer clean = {0};
    size_t at = 0;
    for (int c; (c = read_character(raw, &at)) != END_OF_TEXT;)
        writer_raw(&clean, &(char){(char)c}, 1);
    return arena_adopt(lexer->arena, &clean);
}

static Token next_token(Lexer *lexer, bool is_header_name)
{
    Token token = {.follows_space = skip_space(lexer)};
    token.start = lexer->at;
    token.kind = take_token(lexer, is_header_name);
    token.end = lexer->at;
    token.text = spelling_of(lexer, token.start);
    return token;
}

Token lexer_next(Lexer *lexer)
{
    return next_token(lexer, false);
}

Token lexer_next_header_name(Lexer *lexer)
{
    return next_token(lexer, true);
}

Token lexer_peek(const Lexer *lexer)
{
    Lexer ahead = *lexer;
    return lexer_next(&ahead);
}

bool lexer_next_line(Lexer *lexer)
{
    /* Most of a source is passed over here, and only these can hide or make a line's end. */
    static const bool matters[256] = {['\n'] = true, ['\r'] = true, ['/'] = true, ['"'] = true,
                                      ['\''] = true, ['\\'] = true, ['?'] = true};
    Text source = lexer->source;
    do {
        while (lexer->at < source.length && !matters[(unsigned char)source.chars[lexer->at]])
            lexer->at++;
        skip_space(lexer);
    } while (take_token(lexer, false) != TOKEN_END);
    return take(lexer) != END_OF_TEXT;
}

size_t text_count_line_ends(Text text)
{
    size_t count = 0;
    for (size_t at = 0; at < text.length; at++)
        count +=
            text.chars[at] == '\n' || (text.chars[at] == '\r' && byte_at(text, at + 1) != '\n');
    return count;
}

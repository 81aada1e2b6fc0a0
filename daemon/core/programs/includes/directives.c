#include "daemon/core/programs/includes/directives.h"

#include <ctype.h>

#include "proto/checked.h"

bool token_is_query(Token token)
{
    return token_is(token, "__has_include") || token_is(token, "__has_include_next");
}

static bool classify(Token keyword, DirectiveKind *kind)
{
    static const struct {
        const char *keyword;
        DirectiveKind kind;
    } kinds[] = {{"define", DIRECTIVE_DEFINE},  {"if", DIRECTIVE_CONDITION},
                 {"elif", DIRECTIVE_CONDITION}, {"include", DIRECTIVE_INCLUDE},
                 {"import", DIRECTIVE_INCLUDE}, {"include_next", DIRECTIVE_INCLUDE},
                 {"embed", DIRECTIVE_EMBED},    {"pragma", DIRECTIVE_PRAGMA}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (token_is(keyword, kinds[i].keyword)) {
            *kind = kinds[i].kind;
            return true;
        }
    }
    return false;
}

/* Reads the rest of a line that starts with #, and returns whether it can matter here. */
static bool read_directive(Lexer *lexer, Directive *directive)
{
    Token token = lexer_next(lexer);
    if (!classify(token, &directive->kind))
        return false;
    directive->keyword = token.text;
    directive->rest = directive->end = token.end;
    bool takes_name = directive->kind == DIRECTIVE_INCLUDE, follows_query = false;
    while ((token = takes_name ? lexer_next_header_name(lexer) : lexer_next(lexer)).kind !=
           TOKEN_END) {
        takes_name = follows_query && token_is(token, "(");
        follows_query = token_is_query(token);
        directive->has_query |= follows_query;
        directive->end = token.end;
    }
    return directive->kind != DIRECTIVE_CONDITION || directive->has_query;
}

Directive *directives_scan(Text source, Arena *arena)
{
    Directive *first = NULL, **link = &first;
    Lexer lexer = {source, 0, arena};
    size_t line = 1, counted = 0;
    do {
        Token hash = lexer_next(&lexer);
        Directive directive = {.start = hash.start};
        if (hash.kind != TOKEN_HASH || !read_directive(&lexer, &directive))
            continue;
        line += text_count_line_ends((Text){source.chars + counted, hash.start - counted});
        counted = hash.start;
        directive.line = line;
        if (!(*link = arena_new(arena, sizeof directive)))
            break;
        **link = directive;
        link = &(*link)->next;
    } while (lexer_next_line(&lexer));
    return first;
}

/* It knows octal escapes, and takes any other escaped character as it is. */
static void write_unquoted(Text string, Writer *out)
{
    for (size_t at = 1; at + 1 < string.length; at++) {
        unsigned c = (unsigned char)string.chars[at];
        if (c == '\\' && isdigit((unsigned char)string.chars[at + 1])) {
            c = 0;
            for (int digits = 0; digits < 3 && isdigit((unsigned char)string.chars[at + 1]);
                 digits++)
                c = 8 * c + (unsigned)(string.chars[++at] - '0');
        } else if (c == '\\') {
            c = (unsigned char)string.chars[++at];
        }
        writer_raw(out, &(unsigned char){c ? (unsigned char)c : '?'}, 1);
    }
}

bool directives_write_place(Text source, size_t line, Writer *out)
{
    Arena arena = {.limit = UINT64_MAX};
    Lexer lexer = {source, 0, &arena};
    Text name = {0};
    size_t named_line = line;
    for (size_t current = 1, start = 0; current < line; start = lexer.at) {
        Token number = {0}, string = {0};
        if (lexer_next(&lexer).kind == TOKEN_HASH && token_is(lexer_next(&lexer), "line")) {
            number = lexer_next(&lexer);
            string = lexer_next(&lexer);
        }
        if (!lexer_next_line(&lexer))
            break;
        current += text_count_line_ends((Text){source.chars + start, lexer.at - start});
        if (string.kind != TOKEN_STRING || number.kind != TOKEN_OTHER || current > line)
            continue;
        name = string.text;
        named_line = 0;
        for (size_t at = 0; at < number.text.length; at++)
            named_line = 10 * named_line + (size_t)(number.text.chars[at] - '0');
        named_line += line - current;
    }
    if (name.length) {
        write_unquoted(name, out);
        writer_format(out, ":%zu", named_line);
    }
    arena_deinit(&arena);
    return name.length;
}

#include "daemon/core/programs/includes/directives.h"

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

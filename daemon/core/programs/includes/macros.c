#include "daemon/core/programs/includes/macros.h"

#define CHOICES_MAX 128
#define PARAMETERS_MAX 32
#define NESTING_MAX 32
/* What one combination may cost. A header's name takes a few dozen tokens. */
#define EXPANSION_BYTES_MAX (UINT64_C(1) << 18)

typedef struct Definition Definition;
struct Definition {
    Text text; /* the parameters and the body */
    size_t number;
    Definition *next;
};

typedef struct Macro Macro;
struct Macro {
    Text name;
    Definition *definitions;
    bool is_consulted;
    Macro *same_hash;
};

/* The macros that a token came out of, and so cannot call again. */
typedef struct Hidden Hidden;
struct Hidden {
    const Macro *macro;
    const Hidden *next;
};

typedef struct Piece Piece;
struct Piece {
    Token token;
    const Hidden *hidden;
    Piece *next;
};

typedef struct {
    Piece *first, *last;
} Pieces;

typedef struct {
    Macro *macro;
    const Definition *definition; /* NULL if it is taken to be undefined */
} Choice;

typedef struct {
    Macros *macros;
    /* The current combination, in the order in which the macros were met. */
    Choice choices[CHOICES_MAX];
    size_t choice_count;
    Arena arena; /* fails if this combination leads nowhere */
    unsigned nesting;
} Expansion;

typedef struct {
    Text names[PARAMETERS_MAX];
    Pieces values[PARAMETERS_MAX];
    size_t count;
    bool is_variadic;
} Arguments;

void macros_deinit(Macros *macros)
{
    table_deinit(&macros->by_name);
}

static Macro *find(const Macros *macros, Text name)
{
    Macro *macro = table_find(&macros->by_name, text_hash(name));
    while (macro && arena_spend(macros->arena, name.length) && !text_equal(macro->name, name))
        macro = macro->same_hash;
    return macro;
}

static Macro *find_or_add(Macros *macros, Text name)
{
    Macro *macro = find(macros, name);
    if (macro)
        return macro;
    macros->arena->failed |= !table_reserve(&macros->by_name);
    if (!(macro = arena_new(macros->arena, sizeof *macro + name.length)))
        return NULL;
    macro->name = (Text){memcpy(macro + 1, name.chars, name.length), name.length};
    macro->same_hash = table_find(&macros->by_name, text_hash(name));
    table_put(&macros->by_name, text_hash(name), macro);
    return macro;
}

size_t macros_define(Macros *macros, Text name, Lexer rest)
{
    Text text = {rest.source.chars + rest.at, 0};
    size_t start = rest.at;
    for (Token token; (token = lexer_next(&rest)).kind != TOKEN_END;)
        text.length = token.end - start;
    Macro *macro = find_or_add(macros, name);
    if (!macro)
        return 0;

    size_t number = 1;
    Definition **link = &macro->definitions;
    for (; *link && arena_spend(macros->arena, 1 + text.length / 16); link = &(*link)->next) {
        if (text_equal((*link)->text, text))
            return number;
        /* No combination would ever reach a later one. */
        if (++number > COMBINATIONS_MAX)
            return number;
    }
    Definition *added = arena_new(macros->arena, sizeof *added);
    if (added) {
        *added = (Definition){text, number, NULL};
        *link = added;
        macros->changes += macro->is_consulted;
    }
    return number;
}

bool macros_is_consulted(const Macros *macros, Text name)
{
    const Macro *macro = find(macros, name);
    return macro && macro->is_consulted;
}

/* What the name means in the current combination, which grows if it has no say on that yet. */
static const Choice *choose(Expansion *expansion, Text name)
{
    Macro *macro = find_or_add(expansion->macros, name);
    for (size_t i = 0; i < expansion->choice_count; i++)
        if (expansion->choices[i].macro == macro)
            return &expansion->choices[i];
    if (!macro || expansion->choice_count == CHOICES_MAX) {
        expansion->arena.failed = true;
        return NULL;
    }
    expansion->macros->changes += !macro->is_consulted;
    macro->is_consulted = true;
    expansion->choices[expansion->choice_count] = (Choice){macro, macro->definitions};
    return &expansion->choices[expansion->choice_count++];
}

/* Steps the last choice that has an alternative left, and forgets those made after it. */
static bool next_combination(Expansion *expansion)
{
    for (; expansion->choice_count; expansion->choice_count--) {
        Choice *last = &expansion->choices[expansion->choice_count - 1];
        if (last->definition) {
            last->definition = last->definition->next;
            return true;
        }
    }
    return false;
}

static bool is_hidden(const Hidden *hidden, const Macro *macro)
{
    while (hidden && hidden->macro != macro)
        hidden = hidden->next;
    return hidden;
}

static const Hidden *hide(Expansion *expansion, const Hidden *hidden, const Macro *macro)
{
    arena_spend(&expansion->arena, sizeof *hidden);
    Hidden *more = is_hidden(hidden, macro) ? NULL : arena_new(&expansion->arena, sizeof *more);
    if (!more)
        return hidden;
    *more = (Hidden){macro, hidden};
    return more;
}

static void append(Expansion *expansion, Pieces *pieces, Token token, const Hidden *hidden)
{
    arena_spend(&expansion->arena, token.text.length);
    Piece *piece = arena_new(&expansion->arena, sizeof *piece);
    if (!piece)
        return;
    *piece = (Piece){token, hidden, NULL};
    *(pieces->last ? &pieces->last->next : &pieces->first) = piece;
    pieces->last = piece;
}

static Token stringify(Expansion *expansion, const Piece *first)
{
    Writer string = {0};
    writer_raw(&string, "\"", 1);
    for (const Piece *piece = first; piece; piece = piece->next) {
        Text text = piece->token.text;
        bool is_literal = text.length && (text.chars[0] == '"' || text.chars[0] == '\'');
        if (piece != first && piece->token.follows_space)
            writer_raw(&string, " ", 1);
        for (size_t at = 0; at < text.length; at++) {
            if (is_literal && (text.chars[at] == '"' || text.chars[at] == '\\'))
                writer_raw(&string, "\\", 1);
            writer_raw(&string, &text.chars[at], 1);
        }
    }
    writer_raw(&string, "\"", 1);
    return (Token){.kind = TOKEN_STRING, .text = arena_adopt(&expansion->arena, &string)};
}

static void paste(Expansion *expansion, Token *left, Token right)
{
    Writer joined = {0};
    writer_append(&joined, left->text);
    writer_append(&joined, right.text);
    left->text = arena_adopt(&expansion->arena, &joined);
    Token first = lexer_peek(&(Lexer){left->text, 0, &expansion->arena});
    left->kind =
        first.kind == TOKEN_NAME && first.end == left->text.length ? TOKEN_NAME : TOKEN_OTHER;
}

static void read_parameters(Expansion *expansion, Lexer *body, Arguments *arguments)
{
    bool is_named = false;
    for (Token token; !token_is(token = lexer_next(body), ")");) {
        bool is_dots = token_is(token, ".");
        bool is_new = token.kind == TOKEN_NAME || (is_dots && !is_named);
        if (token.kind == TOKEN_END || (is_new && arguments->count == PARAMETERS_MAX)) {
            expansion->arena.failed = true;
            return;
        }
        if (is_new)
            arguments->names[arguments->count++] = is_dots ? text_of("__VA_ARGS__") : token.text;
        arguments->is_variadic |= is_dots;
        is_named = !token_is(token, ",");
    }
}

/* Returns the closing parenthesis, or NULL if there is none. */
static Piece *read_arguments(Expansion *expansion, const Piece *opening, Arguments *arguments)
{
    size_t index = 0, depth = 0;
    for (Piece *piece = opening->next; piece; piece = piece->next) {
        if (depth == 0 && token_is(piece->token, ")"))
            return piece;
        depth += token_is(piece->token, "(");
        depth -= token_is(piece->token, ")");
        bool takes_rest = arguments->is_variadic && index + 1 == arguments->count;
        if (depth == 0 && token_is(piece->token, ",") && !takes_rest)
            index++;
        else if (index < arguments->count)
            append(expansion, &arguments->values[index], piece->token, piece->hidden);
        else
            break;
    }
    return NULL;
}

static const Pieces *argument_named(const Arguments *arguments, Token token)
{
    for (size_t i = 0; token.kind == TOKEN_NAME && i < arguments->count; i++)
        if (text_equal(arguments->names[i], token.text))
            return &arguments->values[i];
    return NULL;
}

/* NOLINTBEGIN(misc-no-recursion): arguments nest, and NESTING_MAX bounds that. */
static Pieces expand(Expansion *expansion, const Piece *first);

/* What the next token of a macro's body stands for. */
static Pieces substitute_one(Expansion *expansion, Token token, Lexer *body,
                             const Arguments *arguments, bool follows_paste)
{
    Pieces pieces = {0};
    const Pieces *value = argument_named(arguments, token);
    if (value)
        return follows_paste || lexer_peek(body).kind == TOKEN_PASTE
                   ? *value
                   : expand(expansion, value->first);
    if (token.kind == TOKEN_HASH && (value = argument_named(arguments, lexer_peek(body)))) {
        lexer_next(body);
        token = stringify(expansion, value->first);
    }
    append(expansion, &pieces, token, NULL);
    return pieces;
}

static Pieces substitute(Expansion *expansion, Lexer *body, const Arguments *arguments,
                         const Hidden *hidden)
{
    Pieces result = {0};
    bool follows_paste = false, has_left = false, has_space = false;
    for (Token token; !expansion->arena.failed && (token = lexer_next(body)).kind != TOKEN_END;) {
        if (token.kind == TOKEN_PASTE) {
            follows_paste = true;
            continue;
        }
        Pieces value = substitute_one(expansion, token, body, arguments, follows_paste);
        has_left &= follows_paste;
        has_space |= token.follows_space && !follows_paste;
        for (const Piece *piece = value.first; piece; piece = piece->next) {
            Token copy = piece->token;
            if (piece == value.first) {
                copy.follows_space = has_space;
                has_space = false;
            }
            const Hidden *both = hidden;
            for (const Hidden *own = piece->hidden; own; own = own->next)
                both = hide(expansion, both, own->macro);
            if (piece == value.first && has_left && result.last)
                paste(expansion, &result.last->token, copy);
            else
                append(expansion, &result, copy, both);
        }
        has_left |= value.first != NULL;
        follows_paste = false;
    }
    return result;
}

/* If `*rest` starts with a use of a macro, puts that macro's body in its place. */
static bool replace_macro(Expansion *expansion, Piece **rest)
{
    Piece *name = *rest, *last = name;
    const Choice *choice =
        name->token.kind == TOKEN_NAME ? choose(expansion, name->token.text) : NULL;
    if (!choice || !choice->definition || is_hidden(name->hidden, choice->macro))
        return false;

    Lexer body = {choice->definition->text, 0, &expansion->arena};
    arena_spend(&expansion->arena, body.source.length);
    Arguments arguments = {0};
    Token first = lexer_peek(&body);
    if (token_is(first, "(") && !first.follows_space) {
        if (!name->next || !token_is(name->next->token, "("))
            return false;
        lexer_next(&body);
        read_parameters(expansion, &body, &arguments);
        if (!(last = read_arguments(expansion, name->next, &arguments))) {
            expansion->arena.failed = true;
            return false;
        }
    }
    const Hidden *hidden = hide(expansion, NULL, choice->macro);
    for (const Hidden *own = name->hidden; own; own = own->next)
        if (is_hidden(last->hidden, own->macro))
            hidden = hide(expansion, hidden, own->macro);

    Pieces result = substitute(expansion, &body, &arguments, hidden);
    if (result.last) {
        result.first->token.follows_space = name->token.follows_space;
        result.last->next = last->next;
    } else if (last->next) {
        last->next->token.follows_space |= name->token.follows_space;
    }
    *rest = result.last ? result.first : last->next;
    return true;
}

static Pieces expand(Expansion *expansion, const Piece *first)
{
    Pieces input = {0}, output = {0};
    expansion->arena.failed |= ++expansion->nesting > NESTING_MAX;
    for (; first && !expansion->arena.failed; first = first->next)
        append(expansion, &input, first->token, first->hidden);
    for (Piece *rest = input.first; rest && !expansion->arena.failed;) {
        if (!replace_macro(expansion, &rest)) {
            append(expansion, &output, rest->token, rest->hidden);
            rest = rest->next;
        }
    }
    expansion->nesting--;
    return output;
}
/* NOLINTEND(misc-no-recursion) */

static bool spell_name(const Piece *piece, Writer *name)
{
    Token first = piece->token;
    if (first.kind == TOKEN_STRING || first.kind == TOKEN_ANGLED) {
        writer_raw(name, first.text.chars + 1, first.text.length - 2);
        return true;
    }
    if (!token_is(first, "<"))
        return false;
    while ((piece = piece->next)) {
        if (piece->token.follows_space)
            writer_raw(name, " ", 1);
        if (token_is(piece->token, ">"))
            return true;
        writer_append(name, piece->token.text);
    }
    return false;
}

static Text spell_condition(const Expansion *expansion)
{
    Writer condition = {0};
    for (size_t i = 0; i < expansion->choice_count; i++) {
        const Choice *choice = &expansion->choices[i];
        int length = (int)choice->macro->name.length;
        const char *name = choice->macro->name.chars;
        writer_format(&condition, "%s%sdefined(%.*s)", i ? " && " : "",
                      choice->definition ? "" : "!", length, name);
        if (choice->definition)
            writer_format(&condition, " && " DEFINITION_TAG "%.*s == %zu", length, name,
                          choice->definition->number);
    }
    return arena_adopt(expansion->macros->arena, &condition);
}

/* NULL if the line is no header's name in the current combination. */
static HeaderName *try_combination(Expansion *expansion, Lexer line)
{
    Arena *lasting = expansion->macros->arena;
    expansion->arena = (Arena){.limit = EXPANSION_BYTES_MAX};
    line.arena = &expansion->arena;
    Pieces tokens = {0};
    Token token = lexer_next_header_name(&line);
    bool is_literal = token.kind == TOKEN_STRING || token.kind == TOKEN_ANGLED;
    do
        append(expansion, &tokens, token, NULL);
    while (!is_literal && !expansion->arena.failed &&
           (token = lexer_next(&line)).kind != TOKEN_END);
    const Piece *result = expand(expansion, tokens.first).first;

    Writer name = {0};
    HeaderName *found = NULL;
    if (result && !expansion->arena.failed && spell_name(result, &name) &&
        (found = arena_new(lasting, sizeof *found))) {
        found->is_angled = result->token.kind != TOKEN_STRING;
        found->name = arena_adopt(lasting, &name);
        found->condition = spell_condition(expansion);
    }
    writer_deinit(&name);
    arena_spend(lasting, expansion->arena.spent);
    arena_deinit(&expansion->arena);
    return found;
}

HeaderName *macros_expand_name(Macros *macros, Lexer rest, size_t end)
{
    Expansion expansion = {.macros = macros};
    HeaderName *first = NULL, **link = &first;
    rest.source.length = end;
    for (size_t tried = 0; tried < COMBINATIONS_MAX && !macros->arena->failed; tried++) {
        arena_spend(macros->arena, end - rest.at);
        if ((*link = try_combination(&expansion, rest)))
            link = &(*link)->next;
        if (!next_combination(&expansion))
            break;
    }
    return first;
}

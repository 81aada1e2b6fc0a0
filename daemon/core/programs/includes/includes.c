#include "daemon/core/programs/includes/includes.h"

#include "daemon/core/programs/includes/directives.h"
#include "daemon/core/programs/includes/macros.h"
#include "proto/wire.h"

/* This runs on the loop, so it bounds the time as well as the memory. */
#define WORK_BYTES_MAX MIB(96)

enum {
    PRELUDE,
    MAIN_SOURCE
};

typedef struct {
    Arena *arena;
    Search search;
    Macros macros;
    Writer directives; /* the first Directive of each source that has been scanned */
    bool has_computed_names;

    /* What one pass over the sources makes. */
    Writer rewritten; /* a Writer for each source */
    Writer generated; /* a Text for each further file */
    size_t first_generated;
    bool reads_files;
} Resolver;

/* One source, as it is being copied with changes. */
typedef struct {
    Resolver *resolver;
    const SourceFile *file;
    Writer *out;
    size_t copied;
} Rewrite;

static Directive *directives_of(Resolver *resolver, const SourceFile *file)
{
    Writer *all = &resolver->directives;
    if (file->index == all->length / sizeof(Directive *)) {
        Directive *first = directives_scan(file->contents, resolver->arena);
        writer_raw(all, (const void *)&first, sizeof(Directive *));
    }
    resolver->arena->failed |= all->failed;
    return all->failed ? NULL : ((Directive **)(void *)all->bytes)[file->index];
}

static void write_string(Writer *out, Text text)
{
    writer_raw(out, "\"", 1);
    for (size_t at = 0; at < text.length; at++) {
        unsigned char c = (unsigned char)text.chars[at];
        if (c < ' ' || c == '"' || c == '\\' || c == '?')
            writer_format(out, "\\%03o", c);
        else
            writer_raw(out, &c, 1);
    }
    writer_raw(out, "\"", 1);
}

static void write_position(Writer *out, const SourceFile *file, size_t line)
{
    writer_format(out, "#line %zu ", line);
    write_string(out, file->name);
    writer_raw(out, "\n", 1);
}

static Lexer lexer_for(const Rewrite *rewrite, const Directive *directive)
{
    Text source = {rewrite->file->contents.chars, directive->end};
    return (Lexer){source, directive->rest, rewrite->resolver->arena};
}

/* Copies the source up to `start`, and drops it from there to `end`. What takes its place is
 * written next, within one line, and keep_line_count() then makes up for the line ends that were
 * dropped. */
static void cut(Rewrite *rewrite, size_t start, size_t end)
{
    const char *source = rewrite->file->contents.chars;
    writer_raw(rewrite->out, source + rewrite->copied, start - rewrite->copied);
    rewrite->copied = end;
}

static void keep_line_count(Rewrite *rewrite, size_t start)
{
    Text dropped = {rewrite->file->contents.chars + start, rewrite->copied - start};
    writer_raw(rewrite->out, " ", 1);
    for (size_t count = text_count_line_ends(dropped); count; count--)
        writer_raw(rewrite->out, "\\\n", 2);
}

/* Several directives can take the place of one only through a file of their own. */
static void replace_with_file(Rewrite *rewrite, const Directive *directive, Writer *contents)
{
    Resolver *resolver = rewrite->resolver;
    size_t index = resolver->first_generated + resolver->generated.length / sizeof(Text);
    Text text = arena_adopt(resolver->arena, contents);
    writer_raw(&resolver->generated, &text, sizeof text);
    cut(rewrite, directive->start, directive->end);
    writer_format(rewrite->out, "#include \"" INCLUDES_FILE_FORMAT "\"", index);
    keep_line_count(rewrite, directive->start);
}

static const HeaderName *names_in(Rewrite *rewrite, Lexer operand, size_t end)
{
    Resolver *resolver = rewrite->resolver;
    Lexer ahead = operand;
    resolver->has_computed_names |= lexer_next_header_name(&ahead).kind == TOKEN_NAME;
    return macros_expand_name(&resolver->macros, operand, end);
}

static Found find(Rewrite *rewrite, const HeaderName *header, Text keyword)
{
    bool is_next = memmem(keyword.chars, keyword.length, "_next", strlen("_next"));
    Found found = search_find(&rewrite->resolver->search, rewrite->file, header->name,
                              header->is_angled, is_next);
    rewrite->resolver->reads_files |= found.kind == FOUND_SHARED;
    return found;
}

static void write_name(Writer *out, const HeaderName *header)
{
    writer_format(out, header->is_angled ? "<%.*s>" : "\"%.*s\"", (int)header->name.length,
                  header->name.chars);
}

static void write_include(Rewrite *rewrite, const Directive *directive, const HeaderName *header,
                          Writer *out)
{
    const char *keyword = text_is(directive->keyword, "import") ? "import" : "include";
    Found found = find(rewrite, header, directive->keyword);
    if (found.kind == FOUND_FILE) {
        writer_format(out, "#%s \"" INCLUDES_FILE_FORMAT "\"", keyword, found.file->index);
    } else if (found.kind == FOUND_SHARED) {
        writer_format(out, "#%s ", keyword);
        write_name(out, header);
    } else {
        writer_format(out, "#error ");
        write_string(out, header->name);
        writer_format(out,
                      found.kind == FOUND_NOTHING ? " " INCLUDES_NOT_FOUND : " cannot be read: ");
        if (found.kind == FOUND_UNREADABLE)
            write_string(out, found.error);
    }
}

static void rewrite_include(Rewrite *rewrite, const Directive *directive)
{
    Lexer operand = lexer_for(rewrite, directive);
    bool is_self = token_is(lexer_peek(&operand), "__FILE__");
    const HeaderName *names = is_self ? NULL : names_in(rewrite, operand, directive->end);
    if (is_self || (names && !names->condition.length)) {
        cut(rewrite, directive->start, directive->end);
        if (is_self)
            writer_format(rewrite->out, "#include \"" INCLUDES_FILE_FORMAT "\"",
                          rewrite->file->index);
        else
            write_include(rewrite, directive, names, rewrite->out);
        keep_line_count(rewrite, directive->start);
        return;
    }

    Writer choice = {0};
    writer_format(&choice, "#if 0\n");
    for (const HeaderName *header = names; header; header = header->next) {
        writer_format(&choice, "#elif %.*s\n", (int)header->condition.length,
                      header->condition.chars);
        write_position(&choice, rewrite->file, directive->line);
        write_include(rewrite, directive, header, &choice);
        writer_raw(&choice, "\n", 1);
    }
    writer_format(&choice, "#else\n");
    write_position(&choice, rewrite->file, directive->line);
    writer_format(&choice, "#error this is no name of a header, or it depends on a macro of the "
                           "compiler itself, or on too many definitions\n#endif\n");
    replace_with_file(rewrite, directive, &choice);
}

static void write_answer(Rewrite *rewrite, Token query, const HeaderName *header)
{
    Writer *out = rewrite->out;
    writer_raw(out, "(", 1);
    for (; header; header = header->next) {
        Text condition = header->condition.length ? header->condition : text_of("1");
        writer_format(out, "%.*s ? ", (int)condition.length, condition.chars);
        Found found = find(rewrite, header, query.text);
        if (found.kind == FOUND_SHARED) {
            writer_format(out, "__has_include(");
            write_name(out, header);
            writer_format(out, ") : ");
        } else {
            writer_format(out, "%d : ", found.kind != FOUND_NOTHING);
        }
    }
    /* This is an error if it is evaluated. */
    writer_format(out, "1 / 0)");
}

/* Moves past the parentheses that come next, and returns the offset of the closing one, or 0. */
static size_t pass_operand(Lexer *lexer, Lexer *operand)
{
    if (!token_is(lexer_peek(lexer), "("))
        return 0;
    lexer_next(lexer);
    *operand = *lexer;
    size_t depth = 1;
    for (Token token = lexer_next_header_name(lexer); token.kind != TOKEN_END;
         token = lexer_next(lexer)) {
        depth += token_is(token, "(");
        if (token_is(token, ")") && --depth == 0)
            return token.start;
    }
    return 0;
}

static void rewrite_queries(Rewrite *rewrite, const Directive *directive)
{
    Lexer lexer = lexer_for(rewrite, directive), operand;
    bool is_in_macro = directive->kind == DIRECTIVE_DEFINE, follows_defined = false;
    /* A source may define __has_include itself, for compilers that lack it. */
    if (is_in_macro)
        lexer_next(&lexer);
    for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END;) {
        bool is_asked = token_is_query(token) && !follows_defined;
        follows_defined = token_is(token, "defined") || (follows_defined && token_is(token, "("));
        if (!is_asked)
            continue;
        size_t end = pass_operand(&lexer, &operand);
        cut(rewrite, token.start, lexer.at);
        /* In a macro's body, the operand may come from an argument. A compiler names this. */
        if (!end || (is_in_macro && lexer_peek(&operand).kind == TOKEN_NAME))
            writer_format(rewrite->out, "CLMUX_CANNOT_FOLLOW_THIS_HAS_INCLUDE()");
        else
            write_answer(rewrite, token, names_in(rewrite, operand, end));
        keep_line_count(rewrite, token.start);
    }
}

/* Has a directive that changes a consulted macro do the same to that macro's tag. */
static bool tag_macro(Rewrite *rewrite, const Directive *directive)
{
    Lexer lexer = lexer_for(rewrite, directive);
    Token first = lexer_next(&lexer);
    Text name = first.text;
    if (directive->kind == DIRECTIVE_PRAGMA) {
        bool is_stack = token_is(first, "push_macro") || token_is(first, "pop_macro");
        Token string = is_stack && token_is(lexer_next(&lexer), "(") ? lexer_next(&lexer) : first;
        if (!is_stack || string.kind != TOKEN_STRING)
            return false;
        name = (Text){string.text.chars + 1, string.text.length - 2};
    }
    if (!macros_is_consulted(&rewrite->resolver->macros, name))
        return false;

    Writer both = {0};
    int length = (int)name.length;
    write_position(&both, rewrite->file, directive->line);
    Rewrite inner = {rewrite->resolver, rewrite->file, &both, directive->start};
    if (directive->has_query)
        rewrite_queries(&inner, directive);
    cut(&inner, directive->end, directive->end);
    if (directive->kind == DIRECTIVE_PRAGMA)
        writer_format(&both, " \n\n#pragma %.*s(\"" DEFINITION_TAG "%.*s\")\n",
                      (int)first.text.length, first.text.chars, length, name.chars);
    else
        writer_format(&both,
                      " \n\n#undef " DEFINITION_TAG "%.*s\n#define " DEFINITION_TAG "%.*s %zu\n",
                      length, name.chars, length, name.chars, directive->definition);
    replace_with_file(rewrite, directive, &both);
    return true;
}

static void rewrite_directive(Rewrite *rewrite, const Directive *directive)
{
    bool changes_macro = directive->kind == DIRECTIVE_DEFINE || directive->kind == DIRECTIVE_PRAGMA;
    if (changes_macro && rewrite->resolver->has_computed_names && tag_macro(rewrite, directive))
        return;
    if (directive->kind == DIRECTIVE_INCLUDE) {
        rewrite_include(rewrite, directive);
    } else if (directive->kind == DIRECTIVE_EMBED) {
        cut(rewrite, directive->start, directive->end);
        writer_format(rewrite->out, "#error embed is not supported; pass the data in a buffer");
        keep_line_count(rewrite, directive->start);
    } else if (directive->has_query) {
        rewrite_queries(rewrite, directive);
    }
}

static void learn_definitions(Resolver *resolver, const SourceFile *file)
{
    for (Directive *directive = directives_of(resolver, file); directive;
         directive = directive->next) {
        if (directive->kind != DIRECTIVE_DEFINE || directive->definition)
            continue;
        Lexer lexer = {{file->contents.chars, directive->end}, directive->rest, resolver->arena};
        Token name = lexer_next(&lexer);
        if (name.kind == TOKEN_NAME)
            directive->definition = macros_define(&resolver->macros, name.text, lexer);
    }
}

static void rewrite_source(Resolver *resolver, const SourceFile *file, Writer *out)
{
    Rewrite rewrite = {resolver, file, out, 0};
    write_position(out, file, 1);
    for (const Directive *directive = directives_of(resolver, file);
         directive && arena_spend(resolver->arena, 8 + (directive->end - directive->start) / 4);
         directive = directive->next) {
        if (resolver->search.rules)
            rewrite_directive(&rewrite, directive);
        else
            resolver->reads_files |= directive->has_query || directive->kind == DIRECTIVE_INCLUDE ||
                                     directive->kind == DIRECTIVE_EMBED;
    }
    cut(&rewrite, file->contents.length, file->contents.length);
    /* The second line end is for a file that ends in a backslash. */
    writer_raw(out, "\n\n", 2);
    arena_spend(resolver->arena, out->length / 16);
}

static void discard_pass(Resolver *resolver)
{
    Writer *outputs = (Writer *)(void *)resolver->rewritten.bytes;
    for (size_t i = 0; i < resolver->rewritten.length / sizeof *outputs; i++)
        writer_deinit(&outputs[i]);
    writer_deinit(&resolver->rewritten);
    writer_deinit(&resolver->generated);
}

/* Rewrites every source, those that it comes across included. Returns whether it has learnt
 * something on the way that changes what it wrote. */
static bool run_pass(Resolver *resolver)
{
    Search *search = &resolver->search;
    uint64_t changes = resolver->macros.changes;
    discard_pass(resolver);
    resolver->first_generated = search_source_count(search);
    resolver->reads_files = false;
    for (size_t i = 0; i < search_source_count(search) && !resolver->arena->failed; i++) {
        Writer out = {0};
        rewrite_source(resolver, search_source(search, i), &out);
        writer_raw(&resolver->rewritten, &out, sizeof out);
        if (resolver->rewritten.failed)
            writer_deinit(&out);
        resolver->arena->failed |= resolver->rewritten.failed || resolver->generated.failed;
    }
    for (size_t i = 0; resolver->has_computed_names && !resolver->arena->failed &&
                       i < search_source_count(search);
         i++)
        learn_definitions(resolver, search_source(search, i));
    /* Generated files are numbered after the sources, and a new source brings new definitions. */
    bool has_new_sources = resolver->first_generated != search_source_count(search);
    return changes != resolver->macros.changes || (has_new_sources && resolver->generated.length);
}

static bool includes_main_source(const Writer *outputs)
{
    char name[32] = "";
    text_append(name, sizeof name, INCLUDES_FILE_FORMAT, (size_t)MAIN_SOURCE);
    return memmem(outputs[MAIN_SOURCE].bytes, outputs[MAIN_SOURCE].length, name, strlen(name));
}

static void collect_files(Resolver *resolver, Includes *includes)
{
    Writer *outputs = (Writer *)(void *)resolver->rewritten.bytes;
    size_t sources = search_source_count(&resolver->search);
    size_t count = sources + resolver->generated.length / sizeof(Text);
    /* Most programs have no headers, and need no files to be written. */
    if (count == MAIN_SOURCE + 1 && !outputs[MAIN_SOURCE].failed &&
        !includes_main_source(outputs)) {
        writer_raw(&outputs[PRELUDE], outputs[MAIN_SOURCE].bytes, outputs[MAIN_SOURCE].length);
        count = sources = 1;
    } else {
        writer_format(&outputs[PRELUDE], "#include \"" INCLUDES_FILE_FORMAT "\"\n",
                      (size_t)MAIN_SOURCE);
    }
    Text *files = arena_new(resolver->arena, count * sizeof *files);
    for (size_t i = 0; files && i < count; i++)
        files[i] = i < sources ? arena_adopt(resolver->arena, &outputs[i])
                               : ((Text *)(void *)resolver->generated.bytes)[i - sources];
    includes->files = files;
    includes->file_count = count;
    includes->reads_files = resolver->reads_files;
}

static void collect_wishes(Search *search, Includes *includes)
{
    Text all = arena_adopt(search->arena, &search->wishes);
    includes->wishes = (const Text *)(const void *)all.chars;
    includes->wish_count = all.length / sizeof(Text);
}

static bool check_limits(const IncludesRequest *request, const Includes *includes, Error *error)
{
    const Arena *arena = &includes->arena;
    if (arena->failed && arena->spent <= arena->limit)
        return error_set(error, ERROR_OUT_OF_MEMORY, "the host is out of memory");
    if (arena->failed)
        return error_set(error, ERROR_TOO_LARGE,
                         "the source and its headers have too many directives to follow; name "
                         "fewer headers through macros, or give fewer folders with -I");
    if (includes->wish_count &&
        includes->wish_count + request->rules->file_count > WIRE_HEADER_PATHS)
        return error_set(error, ERROR_TOO_LARGE,
                         "the search for headers passes the limit of %d paths; give fewer folders "
                         "with -I",
                         WIRE_HEADER_PATHS);
    return includes->file_count <= INCLUDES_FILES_MAX ||
           error_set(error, ERROR_TOO_LARGE, "the program has %zu headers, past the limit of %d",
                     includes->file_count, INCLUDES_FILES_MAX);
}

bool includes_resolve(const IncludesRequest *request, Includes *includes, Error *error)
{
    *includes = (Includes){.arena.limit = WORK_BYTES_MAX + 2 * request->source.length};
    Arena *arena = &includes->arena;
    Resolver resolver = {.arena = arena, .search.arena = arena, .macros.arena = arena};
    Search *search = &resolver.search;
    if (request->rules)
        search_init(search, request->rules, arena);
    search_add_source(search, text_of(""), text_of(INCLUDES_PRELUDE_NAME), request->prelude);
    search_add_source(search, request->path,
                      request->path.length ? request->path : text_of(INCLUDES_SOURCE_NAME),
                      request->source);

    while (!arena->failed && run_pass(&resolver))
        continue;
    if (search->wishes.length || search->wishes.failed)
        collect_wishes(search, includes);
    else if (!arena->failed)
        collect_files(&resolver, includes);

    discard_pass(&resolver);
    writer_deinit(&resolver.directives);
    macros_deinit(&resolver.macros);
    search_deinit(search);
    return check_limits(request, includes, error);
}

void includes_deinit(Includes *includes)
{
    arena_deinit(&includes->arena);
}

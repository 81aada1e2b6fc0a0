#include "daemon/core/programs/printf_search.h"

#include "daemon/core/programs/includes/lexer.h"

#define NAME "printf"
#define NAME_LENGTH (sizeof NAME - 1)

/* What one unit has, out of which the name could be pasted. */
typedef struct {
    bool pastes;
    /* Bit `end` of `pieces[start]` is set if some token spells the name from `start` up to `end`.
     */
    unsigned pieces[NAME_LENGTH];
} Material;

static void note_token(Material *material, Token token)
{
    material->pastes |= token.kind == TOKEN_PASTE;
    size_t length = token.text.length;
    for (size_t start = 0; token.kind == TOKEN_NAME && start + length <= NAME_LENGTH; start++)
        if (text_equal(token.text, (Text){&NAME[start], length}))
            material->pieces[start] |= 1U << (start + length);
}

static bool can_spell_name(const Material *material)
{
    unsigned reached = material->pieces[0];
    for (size_t start = 1; material->pastes && start < NAME_LENGTH; start++)
        if (reached >> start & 1)
            reached |= material->pieces[start];
    return reached >> NAME_LENGTH & 1;
}

static bool has(Text text, const char *part)
{
    return memmem(text.chars, text.length, part, strlen(part)) != NULL;
}

/* The options' macros are among a unit's files. */
static bool unit_prints(const Unit *unit)
{
    Text all = unit->encoded;
    if (unit->reads_files || has(all, NAME))
        return true;
    /* Most sources have neither a line splice nor a paste, in any spelling. */
    if (!has(all, "\\") && !has(all, "##") && !has(all, "%:") && !has(all, "?\?"))
        return false;

    Material material = {0};
    Arena arena = {.limit = UINT64_MAX};
    for (size_t i = 0; i < unit->files.count; i++) {
        Lexer lexer = {unit_file(unit, i), .arena = &arena};
        do {
            for (Token token; (token = lexer_next(&lexer)).kind != TOKEN_END;)
                note_token(&material, token);
        } while (lexer_next_line(&lexer));
    }
    bool is_unsure = arena.failed;
    arena_deinit(&arena);
    return is_unsure || can_spell_name(&material);
}

bool build_input_prints(const BuildInput *input)
{
    for (size_t i = 0; i < input->unit_count; i++)
        if (unit_prints(&input->units[i]))
            return true;
    return false;
}

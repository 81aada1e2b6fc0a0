/* Works out every header that `#include SOME(MACROS)` can name.
 *
 * Which definitions are in force at that line depends on conditions that only the compiler can
 * evaluate, since they may test its own macros. So no condition is evaluated here. Each macro keeps
 * all the definitions that any file gives it, and the line is expanded under every combination of
 * those that it meets. Each result comes with an expression for `#if` that is true exactly when its
 * combination is in force, which leaves the choice to the compiler.
 *
 * For those expressions to work, each definition of a consulted macro X must be followed by one of
 * the macro DEFINITION_TAG X, as the number that macros_define() gave it. */
#pragma once

#include "daemon/common/table.h"
#include "daemon/core/programs/includes/lexer.h"

#define DEFINITION_TAG "CLMUX_DEFINITION_OF_"
/* Combinations past this many are left out, so a build that needs one of them fails. */
#define COMBINATIONS_MAX 512

typedef struct {
    Arena *arena;
    Table by_name;
    /* Counts what can change an earlier result: new definitions, and newly consulted macros. */
    uint64_t changes;
} Macros;

typedef struct HeaderName HeaderName;
struct HeaderName {
    Text name;
    bool is_angled;
    Text condition; /* empty if no macro was involved */
    HeaderName *next;
};

void macros_deinit(Macros *macros);
/* `rest` stands right behind the macro's name, and its source must last. Returns the number of this
 * definition, from 1. Repeating a definition gives the same number. */
size_t macros_define(Macros *macros, Text name, Lexer rest);
/* Whether any name has been found to depend on this macro. */
bool macros_is_consulted(const Macros *macros, Text name);
/* The names that the rest of the line, up to the offset `end`, can stand for. */
HeaderName *macros_expand_name(Macros *macros, Lexer rest, size_t end);

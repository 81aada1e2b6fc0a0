/* cmocka with the headers that it needs first, and shorthands for building inputs. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "proto/checked.h"
#include "proto/value.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

/* A string literal, with any NUL bytes in it. */
#define TEXT(literal) ((Text){(literal), sizeof(literal) - 1})

#define ARRAY(...) array_value((Value[]){__VA_ARGS__}, COUNT_OF(((Value[]){__VA_ARGS__})))

Value unsigned_value(uint64_t number);
Value signed_value(int64_t number);
Value float_value(double number);
Value string_value(const char *string);
Value array_value(Value *items, uint32_t count);

/* The same sequence on every machine. `seed` must not be 0. */
uint64_t random_next(uint64_t *seed);

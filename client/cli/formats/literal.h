/* Numbers, lists and shapes as they are written on a command line. */
#pragma once

#include "proto/dtype.h"
#include "proto/shape.h"

/* A number as it was written. An integer is kept as one, so that it stays exact. */
typedef struct {
    Value parts[2]; /* real and imaginary */
    bool is_complex;
} Number;

/* False unless the whole word is one number. */
bool literal_number(const char *word, Number *number);
/* Converts to an element, unless an integer dtype cannot hold the number. An error's message
 * continues a sentence about the number, as in "is 256, but u8 holds 0 to 255". */
bool number_store(const Number *number, Dtype dtype, void *element, Error *error);
/* The nearest value of a float dtype. */
double dtype_round(double number, Dtype dtype);

/* How many numbers `word` lists with commas, such as "1,-2.5,3+4j"; 0 if it is anything else. */
size_t literal_count(const char *word);
/* The narrowest of i64, u64, f64 and c128 that holds all of such a list. */
Dtype literal_dtype(const char *word);
/* Stores literal_count() elements, each as number_store() does. */
bool literal_store(const char *word, Dtype dtype, void *elements, Error *error);

/* Extents such as "480x640" or "480,640". */
bool literal_shape(const char *word, Shape *shape);
/* The length of the identifier in "identifier=...", or 0. */
size_t literal_key_length(const char *word);

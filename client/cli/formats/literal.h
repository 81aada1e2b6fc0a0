/* Numbers, lists and shapes as they are written on a command line. */
#pragma once

#include "proto/dtype.h"
#include "proto/shape.h"

/* How many numbers `word` lists with commas, such as "1,-2.5,3+4j"; 0 if it is anything else. */
size_t literal_count(const char *word);
/* The narrowest of i64, u64, f64 and c128 that holds all of such a list. */
Dtype literal_dtype(const char *word);
/* Stores literal_count() elements. A message is a predicate. */
bool literal_store(const char *word, Dtype dtype, void *elements, Error *error);

/* Extents such as "480x640" or "480,640". */
bool literal_shape(const char *word, Shape *shape);
/* The length of the identifier in "identifier=...", or 0. */
size_t literal_key_length(const char *word);

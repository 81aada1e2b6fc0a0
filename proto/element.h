/* Converts between numbers on the wire and little-endian elements in memory, aligned or not. */
#pragma once

#include "proto/dtype.h"
#include "proto/value.h"
#include "proto/writer.h"

uint16_t half_from_double(double number);
double half_to_double(uint16_t half);

/* Stores one element. A complex one is a number or [real, imaginary]. */
bool element_from_value(const Value *value, Dtype dtype, void *element, Error *error);
/* The value of one element of f16, f32 or f64. */
double element_to_double(const void *element, Dtype dtype);

/* Stores a flat list of numbers; for a complex dtype, two numbers make an element. */
bool elements_from_list(ValueList numbers, Dtype dtype, void *elements, Error *error);
void elements_write_list(const void *elements, uint64_t count, Dtype dtype, Writer *writer);

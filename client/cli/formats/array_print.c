#include "client/cli/formats/array_print.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "client/cli/formats/literal.h"
#include "proto/element.h"

static uint64_t load_bits(const char *element, Dtype dtype)
{
    uint64_t bits = 0;
    memcpy(&bits, element, dtype_size(dtype));
    return bits;
}

static double load_real(const char *element, Dtype dtype)
{
    union {
        uint64_t bits;
        float f32;
        double f64;
    } as = {load_bits(element, dtype)};
    if (dtype == DTYPE_F16)
        return half_to_double((uint16_t)as.bits);
    return dtype == DTYPE_F32 ? as.f32 : as.f64;
}

static void print_real(const char *element, Dtype dtype, bool as_json, bool signed_always,
                       FILE *file)
{
    double number = load_real(element, dtype);
    char text[40] = "nan";
    /* These many digits always survive the type, and %g drops the zeros among them. */
    int digits = dtype == DTYPE_F16 ? 3 : dtype == DTYPE_F32 ? 6 : 15;
    for (; !isnan(number) && digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, number);
        if (dtype_round(strtod(text, NULL), dtype) == number)
            break;
    }
    const char *quote = as_json && !isfinite(number) ? "\"" : "";
    fprintf(file, "%s%s%s%s", signed_always && text[0] != '-' ? "+" : "", quote, text, quote);
}

static void print_element(const char *element, Dtype dtype, bool as_json, FILE *file)
{
    NumberKind kind = dtype_table[dtype].kind;
    if (kind == NUMBER_UNSIGNED) {
        fprintf(file, "%" PRIu64, load_bits(element, dtype));
    } else if (kind == NUMBER_SIGNED) {
        uint64_t sign = UINT64_C(1) << (8 * dtype_size(dtype) - 1);
        fprintf(file, "%" PRId64, (int64_t)((load_bits(element, dtype) ^ sign) - sign));
    } else if (kind == NUMBER_FLOAT) {
        print_real(element, dtype, as_json, false, file);
    } else {
        Dtype part = dtype_component(dtype);
        fputs(as_json ? "[" : "", file);
        print_real(element, part, as_json, false, file);
        fputs(as_json ? ", " : "", file);
        print_real(element + dtype_size(part), part, as_json, !as_json, file);
        fputs(as_json ? "]" : "j", file);
    }
}

void array_print(ArrayPrinter *printer, const char *elements, uint64_t count, FILE *file)
{
    const Shape *shape = &printer->shape;
    uint64_t row = shape->rank ? shape->extents[shape->rank - 1] : 1;
    if (printer->is_table && shape->rank == 1)
        row = 1;
    for (; count > 0; count--, elements += dtype_size(printer->dtype)) {
        if (printer->as_json && printer->printed)
            fputs(", ", file);
        print_element(elements, printer->dtype, printer->as_json, file);
        printer->printed++;
        if (!printer->as_json)
            fputc(printer->printed % row ? printer->separator : '\n', file);
    }
}

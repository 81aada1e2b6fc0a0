#include "daemon/methods/table.h"

static const Method *const methods[] = {
#define X(symbol) &method_##symbol,
    METHODS(X)
#undef X
};

_Static_assert(COUNT_OF(methods) <= COUNTED_METHODS_MAX, "every method has a counter");

const Method *method_find(Text name, size_t *index, Error *error)
{
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        if (text_equal(name, (Text){methods[i]->name, methods[i]->name_length})) {
            *index = i;
            return methods[i];
        }
    }

    error_format(error, ERROR_UNKNOWN_METHOD, "there is no method %s; the methods are",
                 text_quote(name).chars);
    for (size_t i = 0; i < COUNT_OF(methods); i++)
        text_append(error->message, sizeof error->message, " %s", methods[i]->name);
    return NULL;
}

void methods_print(FILE *out)
{
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        const Method *method = methods[i];
        fputs(method->name, out);
        for (size_t j = 0; j < method->own_count; j++)
            fprintf(out, " %s%s", method->arguments[j].name,
                    method->arguments[j].is_required ? "" : "?");
        fputc('\n', out);
    }
}

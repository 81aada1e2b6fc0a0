#include "daemon/ops/subscripts.h"

#include <inttypes.h>

/* A letter's label is its place here, which is also its order in a result that is not spelled out.
 * The axes of an ellipsis have the labels that follow, counted from its last axis. */
static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
#define LETTER_COUNT (sizeof letters - 1)

_Static_assert(LETTER_COUNT + SHAPE_RANK_MAX <= LABELS_MAX, "every axis can have a label");

/* The subscripts of one array. */
typedef struct {
    uint32_t count;
    Label labels[SHAPE_RANK_MAX];
    bool has_ellipsis;
    uint32_t before_ellipsis;
} Word;

typedef struct {
    const OpCall *call;
    Text text;
    size_t at;
    Contraction *contraction;
    uint32_t uses[LABELS_MAX];
    uint32_t ellipsis_rank;
} Parser;

#define refuse(parser, ...)                                                                        \
    (error_format(op_error((parser)->call), ERROR_INVALID_ARGUMENT, __VA_ARGS__),                  \
     op_blame((parser)->call, "the subscripts %s ", text_quote((parser)->text).chars))

static bool skip(Parser *parser, const char *token)
{
    while (parser->at < parser->text.length && parser->text.chars[parser->at] == ' ')
        parser->at++;
    size_t length = strlen(token);
    if (parser->text.length - parser->at < length ||
        memcmp(parser->text.chars + parser->at, token, length) != 0)
        return false;
    parser->at += length;
    return true;
}

static Step read_word(Parser *parser, Word *word)
{
    *word = (Word){0};
    for (;;) {
        if (!word->has_ellipsis && skip(parser, "...")) {
            word->has_ellipsis = true;
            word->before_ellipsis = word->count;
        }
        skip(parser, "");
        const char *letter = parser->at < parser->text.length
                                 ? memchr(letters, parser->text.chars[parser->at], LETTER_COUNT)
                                 : NULL;
        if (!letter)
            return STEP_DONE;
        if (word->count == SHAPE_RANK_MAX)
            return refuse(parser, "give an array more than %d axes", SHAPE_RANK_MAX);
        word->labels[word->count++] = (Label)(letter - letters);
        parser->at++;
    }
}

static void expand(const Word *word, uint32_t ellipsis_rank, Label *labels)
{
    for (uint32_t i = 0; i < word->count; i++)
        labels[i < word->before_ellipsis ? i : i + ellipsis_rank] = word->labels[i];
    for (uint32_t i = 0; i < ellipsis_rank; i++)
        labels[word->before_ellipsis + i] = (Label)(LETTER_COUNT + ellipsis_rank - 1 - i);
}

static Phrase describe_label(Label label)
{
    Phrase phrase = {"..."};
    if (label < LETTER_COUNT)
        phrase = (Phrase){{letters[label]}};
    return phrase;
}

static Step measure_axes(Parser *parser, size_t input, const Shape *shape)
{
    const Label *labels = parser->contraction->inputs[input];
    for (uint32_t axis = 0; axis < shape->rank; axis++) {
        Label label = labels[axis];
        uint64_t extent = shape->extents[axis], *known = &parser->contraction->extents[label];
        /* A diagonal's axes do not broadcast against each other. */
        uint32_t first = 0;
        while (labels[first] != label)
            first++;
        if (!parser->uses[label]++ || *known == 1)
            *known = extent;
        if (extent != shape->extents[first] || (extent != *known && extent != 1))
            return refuse(
                parser, "give %s both %" PRIu64 " and %" PRIu64 " elements; in[%zu] is %s",
                describe_label(label).chars, first < axis ? shape->extents[first] : *known, extent,
                input, shape_describe(shape).chars);
    }
    return STEP_DONE;
}

static Step read_input(Parser *parser, size_t input)
{
    const Shape *shape = &parser->call->in[input].buffer->layout.shape;
    Word word;
    TRY(read_word(parser, &word));
    size_t end = parser->at;
    if (end < parser->text.length && !skip(parser, ",") && !skip(parser, "->"))
        return refuse(
            parser, "have something other than a letter, a comma, -> or one ... at byte %zu", end);
    parser->at = end;
    if (word.has_ellipsis ? word.count > shape->rank : word.count != shape->rank)
        return refuse(parser, "name %" PRIu32 " axes of in[%zu], which has the shape %s",
                      word.count, input, shape_describe(shape).chars);
    expand(&word, shape->rank - word.count, parser->contraction->inputs[input]);
    parser->ellipsis_rank = (uint32_t)max_u64(parser->ellipsis_rank, shape->rank - word.count);
    return measure_axes(parser, input, shape);
}

static Step read_result(Parser *parser, Word *word)
{
    TRY(read_word(parser, word));
    if (parser->at < parser->text.length)
        return refuse(parser, "have something other than a letter or one ... at byte %zu",
                      parser->at);
    if (parser->ellipsis_rank && !word->has_ellipsis)
        return refuse(parser, "need ... in the result, since it stands for axes of an input");
    for (uint32_t i = 0; i < word->count; i++) {
        Label label = word->labels[i];
        if (!parser->uses[label] || memchr(word->labels, label, i))
            return refuse(parser, "have %s in the result %s", describe_label(label).chars,
                          parser->uses[label] ? "twice" : "but in no input");
    }
    return STEP_DONE;
}

/* Without an arrow, the result has the ellipsis and then the letters that were used once. Its count
 * may be more than the word has room for. */
static Word imply_result(const Parser *parser)
{
    Word word = {0};
    for (size_t label = 0; label < LETTER_COUNT; label++)
        if (parser->uses[label] == 1 && word.count++ < SHAPE_RANK_MAX)
            word.labels[word.count - 1] = (Label)label;
    return word;
}

Step subscripts_parse(const OpCall *call, Text subscripts, Contraction *contraction)
{
    Parser parser = {.call = call, .text = subscripts, .contraction = contraction};
    size_t count = 0;
    bool has_more = true;
    for (; has_more && count < call->input_count; has_more = skip(&parser, ","))
        TRY(read_input(&parser, count++));
    if (has_more || count < call->input_count)
        return refuse(&parser, "are for %s inputs than the %zu given", has_more ? "more" : "fewer",
                      call->input_count);

    Word result = imply_result(&parser);
    if (skip(&parser, "->"))
        TRY(read_result(&parser, &result));
    contraction->result_rank = result.count + parser.ellipsis_rank;
    if (contraction->result_rank > SHAPE_RANK_MAX)
        return op_fail(call, ERROR_TOO_LARGE,
                       "the result has %" PRIu32 " axes, but the limit is %d",
                       contraction->result_rank, SHAPE_RANK_MAX);
    expand(&result, parser.ellipsis_rank, contraction->result);
    return STEP_DONE;
}

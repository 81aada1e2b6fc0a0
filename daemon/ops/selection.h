/* Elements chosen from a table, and how they are read and written.
 *
 * Some consecutive axes of the table are indexed. A pick chooses one position along all of those,
 * and with it every element along the others. Index arrays, masks and counts all become a private
 * list with the place of each pick, its offset in the table's memory. Every place lies inside the
 * table whatever the indices held, and gathers and scatters read only that list. */
#pragma once

#include "daemon/ops/records.h"
#include "daemon/ops/route.h"

typedef struct {
    Shape table, picks;
    Strides strides;        /* of the table */
    uint32_t axis, indexed; /* the first indexed axis, and their number */
    Shape shape;            /* that of the table, with the picks in place of the indexed axes */
    uint64_t pick_count;
    Buffer *places; /* once they have been found */
} Selection;

/* As the parameters `mode` and `combine` list them. */
typedef enum {
    INDEX_RAISE,
    INDEX_WRAP,
    INDEX_CLIP,
} IndexMode;

typedef enum {
    COMBINE_SET,
    COMBINE_ADD,
    COMBINE_SUB,
    COMBINE_MUL,
    COMBINE_MINIMUM,
    COMBINE_MAXIMUM,
    COMBINE_AND,
    COMBINE_OR,
    COMBINE_XOR,
} Combine;

/* Computes `shape` and `pick_count` from the fields before them. */
Step selection_complete(const OpCall *call, Selection *selection);

/* What locate() in kernels/places.cl reports. */
typedef struct {
    uint32_t operand; /* 1 + its number among the index arrays, or 0 if all is well */
    uint32_t is_negative;
    uint64_t magnitude;
} BadIndex;

typedef struct {
    Buffer *indices; /* broadcast to the picks */
    uint32_t axis;   /* of the table, which is not empty along it */
    uint32_t number; /* among the index arrays, which must be located in order */
    IndexMode mode;
    Buffer *report;      /* a BadIndex, for INDEX_RAISE */
    const Strides *base; /* over the picks: their places without the indices */
} IndexArray;

Step selection_locate(Passes *passes, Selection *selection, const IndexArray *array);

/* Fills the contiguous `out`. `table` is the memory that the selection's strides refer to. */
Step selection_gather(Passes *passes, const Selection *selection, Argument table, Buffer *out);

/* The temporaries of a scatter. It belongs in the launch's progress. */
typedef struct {
    Buffer *winners, *sorted, *order, *blocks;
    Records records;
} ScatterScratch;

typedef struct {
    Argument table;
    const Operand *values; /* of the table's dtype, and broadcast to the selection's shape */
    Combine how;
    bool is_unique; /* no two picks have the same place */
} Scatter;

/* The result is that of applying the picks in order, apart from the rounding of floats. */
Step selection_scatter(Passes *passes, const Selection *selection, ScatterScratch *scratch,
                       const Scatter *scatter);

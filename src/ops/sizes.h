// Arithmetic on dimensions, which is done when shapes are bound and never in a run.
#ifndef TAZZA_OPS_SIZES_H
#define TAZZA_OPS_SIZES_H

#include "graph/graph.h"

typedef enum {
    TZ_SIZE_CONSTANT,
    TZ_SIZE_DIMENSION,
    TZ_SIZE_SUM,
    TZ_SIZE_DIFFERENCE,
    TZ_SIZE_PRODUCT,
    TZ_SIZE_QUOTIENT,  // rounded towards zero
    TZ_SIZE_REMAINDER, // with the sign of the divisor
    TZ_SIZE_LEAST,
    TZ_SIZE_MOST
} tz_size_kind;

// Larger numbers count as this one. Files use them to mean "up to the end".
#define TZ_LARGEST_SIZE ((int64_t)1 << 62)

typedef struct tz_term {
    tz_size_kind kind;
    int64_t number;  // the constant, or the axis
    int operands[2]; // two earlier terms; or first the input that has the dimension
} tz_term;

enum { TZ_MOST_TERMS = 256 };

typedef struct tz_sizes_attributes {
    const tz_term *terms; // which belong to the model
    int term_count;
    int count, results[TAZZA_MAX_RANK]; // terms
    bool is_shape;                      // otherwise the results may be any numbers
} tz_sizes_attributes;

// (shapes...) -> a value without data, whose dimensions are the results. It can stand wherever an
// operator takes only the shape of an input.
extern const tz_op tz_op_sizes;

extern const tz_op tz_op_size_values; // (shape) -> its dimensions, as a vector of floats
extern const tz_op tz_op_iota;        // (shape) -> 0, 1, 2 and so on, in that shape

// One of the kinds that have two operands. Division by zero gives zero.
int64_t tz_size_apply(tz_size_kind kind, int64_t a, int64_t b);

#endif

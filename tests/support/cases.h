// One list of small random graphs, which is run two ways: against finite differences, and on the
// CPU against the reference device.
#ifndef TAZZA_TESTS_SUPPORT_CASES_H
#define TAZZA_TESTS_SUPPORT_CASES_H

#include "graph/device.h"
#include "support/check.h"

enum { MOST_OPERANDS = 32 };

// Starts zeroed, but for its dice.
typedef struct sample {
    dice dice;
    bool small; // few elements, so that rounding does not drown a finite difference
    tz_graph graph;
    tz_tensor inputs[MOST_OPERANDS]; // with data, as the graph lists them
    tz_variable variables[MOST_OPERANDS];
    tz_values sources; // those that have gradients
} sample;

typedef struct test_case {
    const char *name;
    tz_value *(*build)(sample *s);
    bool has_hidden_kinks; // a small nudge may cross one, so finite differences do not apply
} test_case;

// Each ends with an entry that has no name.
extern const test_case image_cases[], layer_cases[], sequence_cases[], tensor_cases[];

// Through all the lists; NULL past the last.
const test_case *case_at(int index);

void sample_free(sample *s);

// Normal values.
tz_value *add_input(sample *s, tazza_shape shape);
tz_value *add_variable(sample *s, tazza_shape shape);

// Zeros, and no gradient.
tz_value *add_constant(sample *s, tz_tensor tensor);

// An input or a variable, by chance: the one is packed on every run, and the other once.
tz_value *add_weights(sample *s, tazza_shape shape);

// Distinct values that are far from each other and from zero, for operators with kinks there.
tz_value *add_spaced_input(sample *s, tazza_shape shape, float offset);

// Counts on both sides of every vector width and panel width.
int some_channels(sample *s);
tazza_shape some_shape(sample *s, int lowest_rank, int highest_rank);

// Changes nothing, but half the time makes the CPU hold the tensor channels-last.
tz_value *either_layout(sample *s, tz_value *x);
tz_value *some_tensor(sample *s, int lowest_rank);

tz_value *spaced_tensor(sample *s, int lowest_rank);
tz_value *whole_numbers(sample *s, tazza_shape shape, int lowest, int highest);

// From 1 up, where logarithms and roots are smooth.
tz_value *positive_input(sample *s, tazza_shape shape);

#define ROLL(lowest, highest) roll(&s->dice, lowest, highest)
#define FLIP() flip(&s->dice)
#define APPLY(...) TZ_APPLY(&s->graph, __VA_ARGS__)

// The data behind one of the graph's inputs or variables.
float *data_of(const sample *s, const tz_value *value);

#endif

// One list of small random graphs, which is run two ways: against finite differences, and on the
// CPU against the reference device.
#ifndef TAZZA_TESTS_SUPPORT_CASES_H
#define TAZZA_TESTS_SUPPORT_CASES_H

#include "graph/device.h"
#include "support/check.h"

enum { MOST_OPERANDS = 16 };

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

// Ends with an entry that has no name.
extern const test_case test_cases[];

void sample_free(sample *s);

// Normal values.
tz_value *add_input(sample *s, tazza_shape shape);
tz_value *add_variable(sample *s, tazza_shape shape);

// The data behind one of the graph's inputs or variables.
float *data_of(const sample *s, const tz_value *value);

#endif

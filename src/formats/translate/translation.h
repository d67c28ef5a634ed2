// What the importer of one operator is given: its settings, its operands, and the graph to add to.
//
// The first failure sticks. After it, whatever gives a value gives NULL and whatever takes one
// accepts NULL, so an importer checks tz_ok only before it divides, indexes or loops by something
// that it has read.
#ifndef TAZZA_FORMATS_TRANSLATE_TRANSLATION_H
#define TAZZA_FORMATS_TRANSLATE_TRANSLATION_H

#include "formats/translate/translate.h"
#include "ops/sizes.h"

// A whole number that may follow the inputs' shapes.
typedef struct tz_size {
    tz_size_kind kind;
    int64_t now; // for the shapes of this translation
    int terms;
    tz_value *value; // of a dimension
    int axis;
    const struct tz_size *operands[2];
} tz_size;

// Shapes, axes and the like have at most so many numbers.
enum { TZ_LONGEST_SIZE_LIST = 64 };

typedef struct tz_sizes {
    int count;
    const tz_size *items[TZ_LONGEST_SIZE_LIST];
} tz_sizes;

// What a name stands for. Only tz_value_of puts stored tensors and sizes in the graph, so that
// shape arithmetic leaves no nodes behind.
typedef struct tz_operand {
    tazza_shape shape;
    tz_number_kind kind;
    tz_value *value;
    tz_stored *stored;
    const tz_sizes *sizes;
    tz_padding rows;     // if their number depends on the data, and the shape has only its bound
    int64_t fewest_rows; // that there are then sure to be
    const char *open;    // the name, of a weight or a label that waits for its first reader's shape
    bool blocked;
    int blocked_by; // a layer
} tz_operand;

typedef struct tz_translation tz_translation;
typedef void tz_importer(tz_translation *t);

typedef struct tz_operator {
    const char *name;
    tz_importer *import;
    int inputs[2];        // the fewest and the most
    const char *settings; // all that it knows, between spaces; any other is refused. May be NULL.
    int variant;          // for importers that serve several
    // Where a name that nothing makes or stores is no ordinary input of the net.
    tz_operands weights, labels;
    bool keeps_rows; // it works on each element, so a count of rows passes through it
} tz_operator;

struct tz_translation {
    tz_definition *definition;
    const tz_translation_request *request;
    tz_assumption *assumption;
    tz_net *net;
    tz_graph *graph;
    tz_arena arena; // for the length of the translation
    bool training;

    const tz_operation *operation;
    const tz_operator *type;
    tz_layer *layer;
    tz_operand **inputs, **outputs; // NULL where there is none
    tz_number_kind kind;            // of the results; at first that of input 0
    bool keeps_rows;                // at first the operator's own
    bool handled_rows;              // the importer has seen to counts itself
    bool waits;                     // it failed only for want of an input's numbers

    TZ_LIST(tz_operand *) operands;
    tz_map operand_index;
    TZ_LIST(struct tz_knowledge) knowledge; // by value id
    tz_value *anchor;
};

static inline bool tz_ok(const tz_translation *t) {
    return t->graph->status == TAZZA_OK;
}

// Both give NULL, for the caller to pass on.
tz_value *tz_refuse(tz_translation *t, const char *format, ...) TZ_PRINTF(2, 3); // it is invalid
tz_value *tz_unsupported(tz_translation *t, const char *format, ...) TZ_PRINTF(2, 3);

// Makes the failure of a call that knows nothing of translations this one's.
bool tz_adopt(tz_translation *t, tazza_status status);

#define TZ_DO(t, ...) TZ_APPLY((t)->graph, __VA_ARGS__)

// That of a scalar for NULL.
const tazza_shape *tz_shape_of(const tz_value *value);

static inline int tz_rank_of(const tz_value *value) {
    return tz_shape_of(value)->rank;
}

// Settings. A list that is absent is empty.

bool tz_has_setting(const tz_translation *t, const char *name);
double tz_number_setting(tz_translation *t, const char *name, double fallback);
int tz_int_setting(tz_translation *t, const char *name, int fallback, int lowest);
const char *tz_text_setting(tz_translation *t, const char *name, const char *fallback);
int tz_choice_setting(tz_translation *t, const char *name, const char *const *choices,
                      int fallback);
tz_numbers tz_list_setting(tz_translation *t, const char *name);
tz_sizes tz_sizes_setting(tz_translation *t, const char *name);

static inline float tz_float_setting(tz_translation *t, const char *name, float fallback) {
    return (float)tz_number_setting(t, name, fallback);
}

static inline bool tz_flag_setting(tz_translation *t, const char *name, bool fallback) {
    return tz_number_setting(t, name, fallback) != 0;
}

// `count` numbers, or one for them all. If the setting is absent, `numbers` stays as it is.
void tz_ints_setting(tz_translation *t, const char *name, int count, int lowest, int *numbers);

// One of `rank` axes, which counts from the end if it is negative. 0 after a failure.
int tz_axis(tz_translation *t, int64_t axis, int rank);

// Operands. Each of these gives NULL for an input that is left out or has no elements.

tz_operand *tz_operand_at(const tz_translation *t, int index);
tz_value *tz_value_of(tz_translation *t, tz_operand *operand);

static inline tz_value *tz_input(tz_translation *t, int index) {
    return tz_value_of(t, tz_operand_at(t, index));
}

// These give a shape to an input that has none yet. A weight that has one must match, but for axes
// of size 1.
tz_value *tz_weight_input(tz_translation *t, int index, const tazza_shape *shape, tz_filler filler);
tz_value *tz_statistic_input(tz_translation *t, int index, const tazza_shape *shape, float neutral);
tz_value *tz_label_input(tz_translation *t, int index, const tazza_shape *shape,
                         tz_net_input about);

// Whether the operation names that output.
bool tz_wants(const tz_translation *t, int index);

void tz_give(tz_translation *t, int index, tz_value *value);
void tz_give_operand(tz_translation *t, int index, tz_operand *operand);
void tz_give_sizes(tz_translation *t, int index, const tz_sizes *sizes, int rank); // of 0 or 1

// Of which only the first `count` along the axis are real. All axes before it must have size 1.
void tz_give_counted(tz_translation *t, int index, tz_value *value, tz_value *count, int axis);

tz_operand *tz_stored_operand(tz_translation *t, tz_stored *stored);

tz_value *tz_constant(tz_translation *t, const tazza_shape *shape, const float *numbers);
tz_value *tz_scalar(tz_translation *t, float number);
tz_value *tz_random_key_input(tz_translation *t);

// Notes what the net's input behind a value may hold, for timing to make up.
void tz_limit_input(tz_translation *t, const tz_value *value, tz_range whole_numbers);

void tz_add_loss(tz_translation *t, tz_value *scalar);

// What a value follows. One that follows nothing is a constant.
typedef enum {
    TZ_FOLLOWS_WEIGHTS = 1,
    TZ_FOLLOWS_SHAPES = 2,
    TZ_FOLLOWS_LISTS = 4, // inputs that are a few numbers, which can be asked for
    TZ_FOLLOWS_DATA = 8,
    TZ_FOLLOWS_BATCH = 16 // some dimension other than an image's side
} tz_dependence;

typedef struct tz_knowledge {
    unsigned follows;
    const float *numbers; // once they have been worked out
} tz_knowledge;

unsigned tz_follows(tz_translation *t, const tz_value *value);

// Works a value out, which pins the net to whatever it follows. Fails if that is data.
const float *tz_numbers_of(tz_translation *t, tz_value *value);

// Whether the value is one constant number, and if so which.
bool tz_is_scalar(tz_translation *t, tz_value *value, float *number);

// The one number of an input, worked out likewise.
double tz_number_input(tz_translation *t, int index, double fallback);

// Sizes. None of these gives NULL.

const tz_size *tz_size_of(tz_translation *t, int64_t number);
const tz_size *tz_size_near(tz_translation *t, double number); // held within TZ_LARGEST_SIZE
const tz_size *tz_dimension(tz_translation *t, tz_value *value, int axis);
const tz_size *tz_size_do(tz_translation *t, tz_size_kind kind, const tz_size *a, const tz_size *b);
const tz_size *tz_span(tz_translation *t, tz_value *value, int first, int end); // their product
const tz_size *tz_product_of(tz_translation *t, const tz_sizes *sizes, int first);
tz_sizes tz_dimensions(tz_translation *t, tz_value *value);
void tz_sizes_add(tz_translation *t, tz_sizes *sizes, const tz_size *size);

static inline bool tz_is_side(const tz_value *value, int64_t axis) {
    return tz_rank_of(value) >= 4 && axis >= 2;
}

// Its present value, to which the net is then pinned unless it is a constant.
int64_t tz_pin(tz_translation *t, const tz_size *size);

// Whether an operand is a few whole numbers that are known without pinning anything.
bool tz_has_sizes(const tz_operand *operand);

// Of any short operand, pinning the net if they have to be worked out. Empty for NULL.
tz_sizes tz_sizes_of(tz_translation *t, tz_operand *operand);

// A Sizes node, for an operator that takes a shape; or for one that takes any numbers.
tz_value *tz_shape_value(tz_translation *t, const tz_sizes *sizes);
tz_value *tz_bounds_value(tz_translation *t, const tz_size *first, const tz_size *second);

// As floats in the graph, with a rank of 0 or 1.
tz_value *tz_size_numbers(tz_translation *t, const tz_sizes *sizes, int rank);

#endif

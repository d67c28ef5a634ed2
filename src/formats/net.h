// An imported model, whatever its format: a graph, and the names that its users know it by.
#ifndef TAZZA_FORMATS_NET_H
#define TAZZA_FORMATS_NET_H

#include "base/map.h"
#include "formats/filler.h"
#include "formats/source.h"
#include "graph/graph.h"

typedef enum { TZ_UNSET, TZ_FILLED, TZ_LOADED } tz_weight_state;

// All tensors hold floats. This is what a model's file has them stand for.
typedef enum { TZ_REAL, TZ_WHOLE, TZ_TRUTH } tz_number_kind;

// A training net and its test nets share these.
typedef struct tz_weight {
    tz_variable variable;
    tz_weight_state state;
} tz_weight;

typedef struct tz_parameter {
    const char *name; // "conv1[0]"
    int index;        // among the net's
    int layer;        // the first that uses it
    tz_weight *weight;
    bool owned;
    tz_value *value;
    tz_filler filler;
    float neutral;                 // a statistic's stand-in in a net that has no weights
    float rate_scale, decay_scale; // a rate of 0 freezes it
    bool rate_given, decay_given;
    bool is_statistic;
} tz_parameter;

// Of a batch of sequences. No lengths: none of it is padding. A blob whose size depends on the data
// is one such sequence, with TZ_NO_AXIS for its samples, and is cut to its length on the way out.
typedef struct tz_padding {
    tz_value *lengths;
    int time_axis, batch_axis;
} tz_padding;

// What is known of a name. `value` is NULL when a problem keeps it from being computed.
typedef struct tz_blob {
    const char *name;
    tz_value *value;
    int layer;
    int blocked_by; // the layer with that problem
    float loss_weight;
    bool consumed;
    tz_padding padding;
    tz_number_kind kind;
} tz_blob;

typedef struct tz_layer {
    const char *name, *type, *place;
    tz_names bottoms, tops;
    TZ_LIST(tz_parameter *) parameters;
    TZ_LIST(tazza_shape) shapes; // in which it sees them
    int first_node, end_node;
    tazza_shape shape;     // of its first top
    bool needs_statistics; // it normalises by what its blobs hold, which no filler can supply
    bool keeps_averages;   // and those blobs are averages, not sums with a weight
    bool runs_elsewhere;   // it is code of its user's, which a program may run on its bottoms
    bool built;
    tazza_status status; // a layer that is not built has a problem, or comes after one
    const char *problem;
} tz_layer;

typedef enum {
    TZ_FROM_USER,
    TZ_FROM_SOURCE,
    TZ_UNNAMED_FIELD, // of a source, which no blob stands for
    TZ_RANDOM_KEY,
    TZ_CARRIED // zeros at first, and then what `next` was in the run before
} tz_input_role;

typedef struct tz_net_input {
    tz_input_role role;
    int source, field;
    tz_range valid; // if it must hold whole numbers, some that will do; for timing to make up
    tz_value *next;
    const tz_transform *transform; // that pictures get on their way in; may be NULL
    bool is_image_size; // it holds the height and width of the picture, and the scale that it was
                        // given
    tz_number_kind kind;
    bool lacks_shape;  // and is declared as a scalar meanwhile
    bool is_shapeless; // in its file, and the user has named no shape for it
    const float
        *pinned_to; // the only numbers that it may hold, since shapes follow from them; or NULL
} tz_net_input;

// Blobs that are written to an HDF5 file, batch after batch.
typedef struct tz_sink {
    const char *path, *names[2];
    tz_value *values[2];
} tz_sink;

static inline bool tz_input_is_named(const tz_net_input *input) {
    return input->role == TZ_FROM_USER || input->role == TZ_FROM_SOURCE;
}

static inline bool tz_input_is_field(const tz_net_input *input) {
    return input->role == TZ_FROM_SOURCE || input->role == TZ_UNNAMED_FIELD;
}

// Starts zeroed. `inputs` runs parallel to the graph's inputs, and `parameters` to its variables.
typedef struct tz_net {
    tz_arena arena;
    const char *name, *path;
    const char *dialect;     // of its format, if it is written in one; else NULL
    const char *problem;     // that blocks all of it; else NULL
    const char *lacks;       // what must be given before all of it can be built; else NULL
    bool is_pinned;          // it is right only for the input shapes that it declares
    bool pins_batch;         // and not just for the sides of its images
    bool has_assumed_shapes; // that neither its file nor its user gave
    bool red_first;          // in its pictures, by its format's custom or its file's word
    tz_names notes;          // for its user
    tz_graph graph;
    TZ_LIST(tz_layer) layers;
    TZ_LIST(tz_blob) blobs;
    TZ_LIST(tz_parameter *) parameters;
    TZ_LIST(tz_net_input) inputs;
    TZ_LIST(tz_source) sources;
    TZ_LIST(tz_sink) sinks;
    TZ_LIST(int) outputs; // the blobs that nothing consumes
    tz_value *loss;       // the weighted sum of all losses; NULL if there are none
    tz_value *infeasible; // how many samples are too short for their transcripts; may be NULL
    bool all_gradients;   // frozen weights get theirs too, and nothing stops one
    tz_map layer_index, blob_index;
} tz_net;

void tz_net_free(tz_net *net);

// Adds a note, unless the net has it. The text must last.
void tz_net_note(tz_net *net, const char *note);
// For the layer that is added next. Its weight is `shared`, or a new one of zeros if that is NULL.
tazza_status tz_net_add_parameter(tz_net *net, const char *name, const tazza_shape *shape,
                                  tz_weight *shared, tz_parameter **parameter);

// Adds a blob, or replaces the one of its name.
void tz_net_publish(tz_net *net, tz_blob blob);

// The input that a value is a view of, or NULL.
tz_net_input *tz_net_input_behind(const tz_net *net, const tz_value *value);

// Notes what such an input may hold, for timing to make up.
void tz_net_limit_input(const tz_net *net, const tz_value *value, tz_range whole_numbers);

// Fails with every layer's problem, if any has one.
tazza_status tz_net_check(const tz_net *net);

// The blob of that name, which can be computed.
tazza_status tz_net_find_blob(const tz_net *net, const char *name, const tz_blob **blob);

// Whether pictures of this shape are N x H x W x C. A file does not say, but the sizes do.
static inline bool tz_is_channels_last(const tazza_shape *shape) {
    enum { MOST_COLOURS = 4 };
    return shape->rank == 4 && shape->dims[1] > MOST_COLOURS && shape->dims[3] <= MOST_COLOURS;
}

// As tazza_score has them.
bool tz_blob_is_probability(const tz_blob *blob);
bool tz_blob_is_transcript(const tz_blob *blob);
bool tz_blob_is_detections(const tz_blob *blob);

// Gives each weight that has no values those of its filler.
void tz_net_fill(const tz_net *net, uint64_t seed);
// The same for a net that is only tried out, whose statistics get values that change nothing.
void tz_net_make_up_weights(const tz_net *net);

// Names the batch norms that have weights of their own, need stored statistics, and have none.
void tz_net_report_statistics(const tz_net *net, const tz_notes *notes);

#endif

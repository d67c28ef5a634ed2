// A compiled net together with what feeds it: databases, the caller's tensors and the random key.
#ifndef TAZZA_TRAIN_SESSION_H
#define TAZZA_TRAIN_SESSION_H

#include <tazza/events.h>

#include "compile/executor.h"
#include "data/feed.h"
#include "formats/net.h"

typedef struct tz_machine {
    const tz_device *device;
    tz_workers *workers;
} tz_machine;

typedef TZ_LIST(const tz_blob *) tz_blobs;

// State that a run leaves for the next.
typedef struct tz_carry {
    int input, output;
    tz_field kept;
} tz_carry;

// Starts zeroed.
typedef struct tz_session {
    tz_arena arena;
    const tz_net *net;
    tz_executor *executor;
    tz_blobs
        blobs; // its first outputs; the net's loss and its count of infeasible samples may follow
    bool has_loss, counts_infeasible;
    TZ_LIST(tz_carry) carries; // and then these
    tz_range sink_outputs;     // and the values of the net's sinks
    int *count_outputs;        // by blob: the output that says how many rows it has, or 0
    int threads;
    tazza_score *scores; // of the blobs, after a run
    tz_tensor *inputs;   // the net's, and any that were added to its graph
    bool *given;         // which of them the caller has set
    tz_feed **feeds;     // by source, opened when first needed
    tz_field widths;     // of samples that the caller gives in a padded source's place

    // These two decide all data and randomness, and may be set before the first run.
    uint64_t seed;
    int64_t batches_taken;
    uint64_t batch_key;
} tz_session;

// The blobs that nothing consumes. Fails if any layer has a problem.
tazza_status tz_natural_outputs(tz_arena *arena, const tz_net *net, tz_blobs *blobs);

// A session opens in two halves, between which nodes and inputs may be added to `graph`. The first
// builds the forward graph, and keeps its writes only for training. The second takes it over.
typedef struct tz_session_request {
    const tz_net *net;
    tz_blobs blobs;
    bool with_loss; // and with its sinks
    bool training;
} tz_session_request;

tazza_status tz_session_begin(tz_session *session, const tz_machine *machine,
                              const tz_session_request *request, tz_graph *graph);
tazza_status tz_session_compile(tz_session *session, const tz_machine *machine, tz_graph *graph);

// Both halves.
tazza_status tz_session_open(tz_session *session, const tz_machine *machine,
                             const tz_session_request *request);
void tz_session_close(tz_session *session);

void tz_session_give(tz_session *session, int input, const tazza_shape *shape, const void *data);

// Takes the next batch and runs. `observer` may be NULL.
tazza_status tz_session_run(tz_session *session, const tz_observer *observer);

// Replaces a carried state. Without data it becomes zeros.
tazza_status tz_session_carry(tz_session *session, int carry, const tz_tensor *state);

// After a run; 0 if the net has no such thing.
float tz_session_loss(const tz_session *session);
int64_t tz_session_infeasible(const tz_session *session);

// The length of the first axis of the net's first input.
int64_t tz_batch_size(const tz_net *net);

#endif

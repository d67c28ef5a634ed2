// What training and testing report as they go.
#ifndef TAZZA_EVENTS_H
#define TAZZA_EVENTS_H

#include <tazza/core.h>

TAZZA_BEGIN_C

typedef enum tazza_event_kind {
    TAZZA_EVENT_START,      // name, policy
    TAZZA_EVENT_STEP,       // after each iteration: loss, rate, and the last batch's scores
    TAZZA_EVENT_FINAL_LOSS, // loss, if the solver displays one at its last iteration
    TAZZA_EVENT_TEST_START, // test_net
    TAZZA_EVENT_TEST_BATCH, // test_net, batch, and that batch's scores
    TAZZA_EVENT_TEST_END,   // test_net, loss, and the means of those scores that keep one shape
    TAZZA_EVENT_SNAPSHOT,   // the paths, once the files are complete
    TAZZA_EVENT_END         // stopped
} tazza_event_kind;

// One of a net's outputs.
typedef struct tazza_score {
    const char *name;
    tazza_tensor tensor;
    float loss_weight;
    bool is_probability; // it comes out of a softmax
    bool is_transcript;  // each row is a sample's decoded labels, padded with -1
    // It is 1 x 1 x rows x 7: an image's index, a class, a score, and the left, top, right and
    // bottom as shares of the input. A row whose class is -1 stands for no detection.
    bool is_detections;
} tazza_score;

// All that it points to is valid during the callback only.
typedef struct tazza_event {
    tazza_event_kind kind;
    int iteration, last_iteration; // iterations count from 0
    int64_t samples;               // in one iteration
    int display_interval;
    bool display; // the solver file asks for this event's loss to be shown
    const char *name, *policy;
    float loss, rate;
    int64_t infeasible; // samples so far in training that were too short for their transcripts
    int test_net, batch, batches;
    const tazza_score *scores;
    int score_count;
    const char *weights_path, *state_path;
    bool stopped;
    // Without a solver file the model is saved too, and an ONNX one has no `weights_path`.
    const char *model_path;
    int epoch_iterations; // 0 under a solver file
    int64_t test_samples; // in a whole test whose last batch may be short; otherwise 0
} tazza_event;

typedef enum tazza_action { TAZZA_CONTINUE, TAZZA_SNAPSHOT, TAZZA_STOP } tazza_action;

// The action counts after a step and after a test batch. Stopping a solver writes a snapshot.
typedef tazza_action tazza_event_callback(void *user, const tazza_event *event);

TAZZA_END_C

#endif

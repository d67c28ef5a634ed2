// Testing: the mean of a net's outputs over some batches.
#ifndef TAZZA_TRAIN_EVALUATE_H
#define TAZZA_TRAIN_EVALUATE_H

#include "train/session.h"

typedef struct tz_listener {
    tazza_event_callback *callback; // may be NULL
    void *user;
} tz_listener;

static inline tazza_action tz_tell(const tz_listener *listener, tazza_event_kind kind,
                                   tazza_event event) {
    event.kind = kind;
    return listener->callback ? listener->callback(listener->user, &event) : TAZZA_CONTINUE;
}

// Runs `about.batches` batches, and sends the three test events, which start as copies of `about`.
// `action` rises to the strongest that the listener asks for; a stop ends the test without a
// result.
tazza_status tz_evaluate(tz_session *session, const tz_listener *listener, tazza_event about,
                         tazza_action *action);

#endif

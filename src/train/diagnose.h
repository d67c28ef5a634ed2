// Finding where a NaN or an infinity comes from.
#ifndef TAZZA_TRAIN_DIAGNOSE_H
#define TAZZA_TRAIN_DIAGNOSE_H

#include "train/session.h"

// For a session whose last run refused its loss: repeats that run, and extends the error with the
// input, the weight or the layer that is the first not to be finite.
tazza_status tz_diagnose(tz_session *session);

// Fails with the first weight that is not finite.
tazza_status tz_check_weights(const tz_net *net);

#endif

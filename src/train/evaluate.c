#include "train/evaluate.h"

#include "train/sinks.h"

typedef struct tally {
    tz_arena arena;
    tz_sunk sunk;
    double **sums; // by score; NULL again once its shape has changed
    tazza_shape *shapes;
    double loss, weight;
} tally;

// A short batch counts for less.
static double weight_of(const tz_session *session, const tazza_event *event) {
    const int64_t full = tz_batch_size(session->net);
    return event->test_samples ? (double)tz_min(event->test_samples - event->batch * full, full)
                               : 1;
}

static tazza_status add_batch(tally *t, const tz_session *session, const tazza_event *event) {
    const double weight = weight_of(session, event);
    TZ_EACH (s, session->blobs) {
        const tazza_tensor *score = &session->scores[s].tensor;
        const int64_t count = tz_shape_count(&score->shape);
        if (event->batch == 0) {
            t->sums[s] = TZ_NEW(&t->arena, double, count);
            t->shapes[s] = score->shape;
        }
        if (!tz_shape_equal(&t->shapes[s], &score->shape))
            t->sums[s] = NULL;
        for (int64_t i = 0; t->sums[s] && i < count; i++)
            t->sums[s][i] += weight * score->data[i];
    }
    t->loss += weight * tz_session_loss(session);
    t->weight += weight;
    TZ_TRY(tz_arena_status(&t->arena));
    return tz_sinks_gather(&t->sunk, session);
}

static tazza_status report_means(tally *t, const tz_session *session, const tz_listener *listener,
                                 tazza_event event) {
    tazza_score *means = TZ_NEW(&t->arena, tazza_score, session->blobs.count);
    event.score_count = 0;
    TZ_EACH (s, session->blobs) {
        if (!t->sums[s])
            continue;
        const int64_t count = tz_shape_count(&session->scores[s].tensor.shape);
        float *values = TZ_NEW(&t->arena, float, count);
        if (!means || !values)
            return TAZZA_ERROR_MEMORY;
        for (int64_t i = 0; i < count; i++)
            values[i] = (float)(t->sums[s][i] / t->weight);
        means[event.score_count] = session->scores[s];
        means[event.score_count++].tensor.data = values;
    }
    event.scores = means;
    event.loss = (float)(t->loss / t->weight);
    tz_tell(listener, TAZZA_EVENT_TEST_END, event);
    return TAZZA_OK;
}

static tazza_status evaluate(tally *t, tz_session *session, const tz_listener *listener,
                             tazza_event event, tazza_action *action) {
    t->sums = TZ_NEW(&t->arena, double *, session->blobs.count);
    t->shapes = TZ_NEW(&t->arena, tazza_shape, session->blobs.count);
    if (!t->sums || !t->shapes)
        return TAZZA_ERROR_MEMORY;
    tz_tell(listener, TAZZA_EVENT_TEST_START, event);
    event.scores = session->scores;
    event.score_count = session->blobs.count;
    for (event.batch = 0; event.batch < event.batches; event.batch++) {
        TZ_TRY(tz_session_run(session, NULL));
        TZ_TRY(add_batch(t, session, &event));
        *action = (tazza_action)tz_max(*action, tz_tell(listener, TAZZA_EVENT_TEST_BATCH, event));
        if (*action == TAZZA_STOP)
            return TAZZA_OK;
    }
    TZ_TRY(tz_sinks_write(&t->sunk, session));
    return report_means(t, session, listener, event);
}

tazza_status tz_evaluate(tz_session *session, const tz_listener *listener, tazza_event about,
                         tazza_action *action) {
    tally t = {0};
    const tazza_status status = evaluate(&t, session, listener, about, action);
    tz_arena_free(&t.sunk.arena);
    tz_arena_free(&t.arena);
    return status;
}

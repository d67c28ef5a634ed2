#include "train/evaluate.h"

typedef struct tally {
    tz_arena arena;
    double **sums; // by score
    double loss;
} tally;

static tazza_status add_batch(tally *t, const tz_session *session) {
    TZ_EACH (s, session->blobs) {
        const tazza_tensor *score = &session->scores[s].tensor;
        const int64_t count = tz_shape_count(&score->shape);
        if (!t->sums[s])
            t->sums[s] = TZ_NEW(&t->arena, double, count);
        if (!t->sums[s])
            return TAZZA_ERROR_MEMORY;
        for (int64_t i = 0; i < count; i++)
            t->sums[s][i] += score->data[i];
    }
    t->loss += tz_session_loss(session);
    return TAZZA_OK;
}

static tazza_status report_means(tally *t, const tz_session *session, const tz_listener *listener,
                                 tazza_event event) {
    tazza_score *means = TZ_NEW(&t->arena, tazza_score, session->blobs.count);
    TZ_EACH (s, session->blobs) {
        const int64_t count = tz_shape_count(&session->scores[s].tensor.shape);
        float *values = TZ_NEW(&t->arena, float, count);
        if (!means || !values || !t->sums[s])
            return TAZZA_ERROR_MEMORY;
        for (int64_t i = 0; i < count; i++)
            values[i] = (float)(t->sums[s][i] / event.batches);
        means[s] = session->scores[s];
        means[s].tensor.data = values;
    }
    event.scores = means;
    event.loss = (float)(t->loss / event.batches);
    tz_tell(listener, TAZZA_EVENT_TEST_END, event);
    return TAZZA_OK;
}

static tazza_status evaluate(tally *t, tz_session *session, const tz_listener *listener,
                             tazza_event event, tazza_action *action) {
    t->sums = TZ_NEW(&t->arena, double *, session->blobs.count);
    if (!t->sums)
        return TAZZA_ERROR_MEMORY;
    tz_tell(listener, TAZZA_EVENT_TEST_START, event);
    event.scores = session->scores;
    event.score_count = session->blobs.count;
    for (event.batch = 0; event.batch < event.batches; event.batch++) {
        TZ_TRY(tz_session_run(session, NULL));
        TZ_TRY(add_batch(t, session));
        *action = (tazza_action)tz_max(*action, tz_tell(listener, TAZZA_EVENT_TEST_BATCH, event));
        if (*action == TAZZA_STOP)
            return TAZZA_OK;
    }
    return report_means(t, session, listener, event);
}

tazza_status tz_evaluate(tz_session *session, const tz_listener *listener, tazza_event about,
                         tazza_action *action) {
    tally t = {0};
    const tazza_status status = evaluate(&t, session, listener, about, action);
    tz_arena_free(&t.arena);
    return status;
}

#include "train/diagnose.h"

#include "base/text.h"

static const char ADVICE[] =
    "try a lower base_lr, or clip_gradients (without a solver file, --lr or --clip)";

tazza_status tz_check_weights(const tz_net *net) {
    TZ_EACH (i, net->parameters)
        if (!tz_tensor_is_finite(&net->parameters.items[i]->weight->variable.tensor))
            return TZ_FAIL(TAZZA_ERROR_NUMERIC, "the weights %s are not finite; %s",
                           net->parameters.items[i]->name, ADVICE);
    return TAZZA_OK;
}

static tazza_status check_step(void *user, int index, const tz_step *step, double seconds) {
    (void)user, (void)index, (void)seconds;
    const tz_node *node = step->call.node;
    for (int i = 0; i < node->output_count; i++)
        if (step->call.outputs[i] && !tz_tensor_is_finite(step->call.outputs[i]))
            return TZ_FAIL(TAZZA_ERROR_NUMERIC, "%s is the first whose output is not finite; %s",
                           node->origin.place, ADVICE);
    return TAZZA_OK;
}

static tazza_status find_cause(tz_session *session) {
    TZ_EACH (i, session->net->inputs)
        if (!tz_tensor_is_finite(&session->inputs[i]))
            return TZ_FAIL(TAZZA_ERROR_NUMERIC, "the data '%s' holds a value that is not finite",
                           session->net->graph.inputs.items[i]->name);
    return tz_executor_run(session->executor, session->inputs, &(tz_observer){check_step, NULL});
}

tazza_status tz_diagnose(tz_session *session) {
    tz_message symptom = {0};
    tz_message_add(&symptom, "%s", tz_error_message());
    tz_error_in(find_cause(session), symptom.text);
    return TAZZA_ERROR_NUMERIC;
}

#include "train/tune/method.h"

#include <math.h>

#include "ops/batch_norm.h"

enum { USUAL_EPOCHS = 10 };

typedef struct optimiser {
    tz_update_rule rule;
    float rate; // for weights that start afresh; those that are trained get less
    float momentum, keep, decay;
} optimiser;

static const char *const NAMES[] = {"adamw", "adam", "sgd", "nesterov", "rmsprop", "adagrad", NULL};
static const optimiser OPTIMISERS[] = {
    {TZ_ADAMW, 1e-3F, 0.9F, 0.999F, 0.01F}, {TZ_ADAM, 1e-3F, 0.9F, 0.999F},
    {TZ_SGD, 0.01F, 0.9F, .decay = 1e-4F},  {TZ_NESTEROV, 0.01F, 0.9F, .decay = 1e-4F},
    {TZ_RMSPROP, 1e-3F, .keep = 0.99F},     {TZ_ADAGRAD, 0.01F}};

static float given_or(float given, float usual) {
    return given < 0 ? usual : given;
}

// A prototxt's own lr_mult may have seen to the head already.
static bool is_new(const tz_parameter *parameter) {
    return parameter->weight->state != TZ_LOADED && parameter->rate_scale != 0 &&
           parameter->rate_scale < 5;
}

// Trained weights bear larger steps while batch norms undo the drift. Exports fold those away.
static float gentleness(const tz_net *net) {
    TZ_EACH (n, net->graph.nodes)
        if (net->graph.nodes.items[n]->op == &tz_op_moments)
            return 0.3F;
    return 0.1F;
}

static tazza_status choose_rates(const tazza_training *training, const optimiser *o,
                                 tz_recipe *recipe, tz_message *text) {
    const tz_net *net = &recipe->net;
    bool refines = false, has_new = false, learns = false;
    TZ_EACH (i, net->parameters) {
        const tz_parameter *parameter = net->parameters.items[i];
        learns |= parameter->rate_scale != 0;
        refines |= parameter->rate_scale != 0 && parameter->weight->state == TZ_LOADED &&
                   parameter->value->declared.shape.rank > 1;
        has_new |= is_new(parameter);
    }
    if (!learns)
        return TZ_INVALID("%s has no weights left to train", net->path);
    if (training->rate == 0 || training->head_rate == 0)
        return TZ_INVALID("a rate must be above 0");
    if (training->head_rate > 0 && !(refines && has_new))
        return TZ_INVALID("a rate for the head is for a new head on layers that are trained too");
    const float rate = recipe->schedule.base =
        given_or(training->rate, o->rate * (refines ? gentleness(net) : 1));
    tz_message_add(text, ", rate %g", rate);
    if (!refines || !has_new)
        return TAZZA_OK;
    const float head_rate = given_or(training->head_rate, 10 * rate);
    tz_message_add(text, " (%g for new layers)", head_rate);
    TZ_EACH (i, net->parameters)
        if (is_new(net->parameters.items[i]))
            net->parameters.items[i]->rate_scale *= head_rate / rate;
    return TAZZA_OK;
}

static tazza_status choose_optimiser(const tazza_training *training, tz_recipe *recipe,
                                     tz_message *text) {
    int chosen = 0;
    if (training->optimiser)
        TZ_TRY(tz_choose("optimiser", training->optimiser, NAMES, &chosen));
    const optimiser *o = &OPTIMISERS[chosen];
    const float momentum = given_or(training->momentum, o->momentum),
                decay = given_or(training->decay, o->decay);
    if (momentum >= 1 || (momentum != 0 && o->momentum == 0))
        return TZ_INVALID("the momentum of %s must be %s", NAMES[chosen],
                          o->momentum != 0 ? "below 1" : "0");
    recipe->optimiser = (tz_optimiser){
        o->rule, o->keep, 1e-8F, .clip = training->clip > 0 ? training->clip : -1, .batches = 1};
    recipe->schedule.momentum.start = momentum;
    recipe->schedule.decay.start = decay;
    tz_message_add(text, "optimiser: %s", NAMES[chosen]);
    TZ_TRY(choose_rates(training, o, recipe, text));
    tz_message_add(text, ", momentum %g, weight decay %g", momentum, decay);
    if (training->clip > 0)
        tz_message_add(text, ", gradients clipped to %g", training->clip);
    return TAZZA_OK;
}

static tazza_status choose_schedule(const tazza_training *training, tz_recipe *recipe,
                                    tz_message *text) {
    static const char *const names[] = {"cosine", "step", "constant", NULL};
    static const tz_rate_policy policies[] = {TZ_RATE_COSINE, TZ_RATE_STEP, TZ_RATE_FIXED};
    tz_schedule *s = &recipe->schedule;
    int chosen = training->step >= 0 || training->gamma >= 0;
    if (training->schedule)
        TZ_TRY(tz_choose("schedule", training->schedule, names, &chosen));
    s->policy = policies[chosen];
    s->name = names[chosen];
    const int epochs = training->epochs < 0 ? USUAL_EPOCHS : training->epochs;
    const double epoch = recipe->epoch_iterations, all = epochs * epoch;
    if (epochs == 0 || all > INT32_MAX)
        return TZ_INVALID("the epochs must come to between 1 and %d iterations", INT32_MAX);
    if (training->warm_up >= (float)epochs)
        return TZ_INVALID("the warm-up must be shorter than the %d epochs", epochs);
    if (s->policy != TZ_RATE_STEP && (training->step >= 0 || training->gamma >= 0))
        return TZ_INVALID("a step and its factor go with the step schedule only");
    s->last_iteration = (int)all;
    s->warm_up = (int)fmin(
        training->warm_up < 0 ? floor(all / 20) : round(training->warm_up * epoch), all - 1);
    s->warms_linearly = true;
    s->first_rate = s->base / (float)(s->warm_up + 1);
    s->gamma = given_or(training->gamma, 0.1F);
    s->step_size =
        (int)fmax(fmin(round(given_or(training->step, ceilf((float)epochs / 3)) * epoch), all), 1);
    tz_message_add(text, "\nschedule:  %d epoch%s of %d iteration%s, %s", epochs,
                   epochs == 1 ? "" : "s", recipe->epoch_iterations,
                   recipe->epoch_iterations == 1 ? "" : "s", s->name);
    if (s->policy == TZ_RATE_STEP)
        tz_message_add(text, " by %g every %d iterations", s->gamma, s->step_size);
    if (s->warm_up)
        tz_message_add(text, ", the first %d to warm up", s->warm_up);
    tz_message_add(text, ", seed %lld\n", (long long)recipe->seed);
    return TAZZA_OK;
}

tazza_status tz_choose_method(const tazza_training *training, tz_recipe *recipe, tz_message *text) {
    static const double SECONDS_BETWEEN_SAVES = 60;
    recipe->seed = tz_max(training->seed, 0);
    recipe->smoothed_losses = 1;
    recipe->test_interval = recipe->snapshot_interval = recipe->epoch_iterations;
    recipe->snapshot_pause = SECONDS_BETWEEN_SAVES;
    recipe->snapshot_last = true;
    TZ_TRY(choose_optimiser(training, recipe, text));
    return choose_schedule(training, recipe, text);
}

#include <math.h>
#include <string.h>

#include "api/export.h"
#include "base/random.h"
#include "ops/recurrent.h"

// Of an output's largest value. The two graphs are fused differently, so their roundings differ.
static const double TOLERANCE = 2e-4;

// Starts zeroed but for its first three fields.
typedef struct comparison {
    const tazza_model *model;
    tz_blobs outputs;
    const tz_onnx_written *written;
    tz_definition definition;

    tz_arena arena; // these last for one set of inputs
    tz_translation_request request;
    tz_net net;
    tz_session source, copy;
} comparison;

static bool holds_reset_flags(const tz_net *net, const tz_value *input) {
    TZ_EACH (n, net->graph.nodes) {
        const tz_node *node = net->graph.nodes.items[n];
        const tz_value *flags =
            node->op == &tz_op_recurrence ? node->inputs[TZ_RECURRENCE_KEEP] : NULL;
        if (flags && tz_viewed(flags) == input)
            return true;
    }
    return false;
}

// `picture` is the shape of the first input.
static void make_up(const tz_net *net, int input, const tazza_shape *picture,
                    const tazza_tensor *tensor) {
    const tz_net_input *about = &net->inputs.items[input];
    const bool resets = holds_reset_flags(net, net->graph.inputs.items[input]);
    const uint32_t choices = (uint32_t)(about->valid.end - about->valid.begin);
    const uint64_t key = tz_random_key(1, (uint64_t)input);
    float *numbers = (float *)tensor->data;
    for (uint32_t i = 0, count = (uint32_t)tz_shape_count(&tensor->shape); i < count; i++) {
        if (about->is_image_size)
            numbers[i] = i < 2 && picture->rank == 4 ? (float)picture->dims[2 + i] : 1;
        else if (resets)
            numbers[i] = tz_random_below(key, i, 4) > 0 ? 1 : 0;
        else
            numbers[i] = choices ? (float)(about->valid.begin + tz_random_below(key, i, choices))
                                 : tz_random_uniform(key, i);
    }
}

static tazza_status run_source(comparison *c, bool other) {
    const tz_net *net = &c->model->net;
    TZ_TRY(tz_session_open(&c->source, &c->model->machine, &(tz_session_request){net, c->outputs}));
    const tz_onnx_port *ports = c->written->inputs.items;
    for (int i = 0; i < c->written->inputs.count && !ports[i].is_state; i++) {
        const tazza_shape *shape = other ? &ports[i].other : &ports[i].shape;
        const tazza_tensor tensor = {*shape, TZ_NEW(&c->arena, float, tz_shape_count(shape))};
        TZ_PUSH(&c->arena, c->request.given, (tz_given){ports[i].name, tensor});
        TZ_TRY(tz_arena_status(&c->arena));
        make_up(net, ports[i].input, &c->request.given.items[0].tensor.shape, &tensor);
        tz_session_give(&c->source, ports[i].input, shape, tensor.data);
    }
    TZ_EACH (i, net->inputs)
        if (net->inputs.items[i].pinned_to)
            tz_session_give(&c->source, i, &net->graph.inputs.items[i]->declared.shape,
                            net->inputs.items[i].pinned_to);
    return tz_error_in(tz_session_run(&c->source, NULL),
                       "the source does not run on made-up inputs");
}

static tazza_status run_copy(comparison *c) {
    tz_session_request request = {&c->net};
    TZ_TRY(tz_translate(&c->definition, &c->request, &c->net));
    TZ_TRY(tz_natural_outputs(&c->arena, &c->net, &request.blobs));
    TZ_TRY(tz_session_open(&c->copy, &c->model->machine, &request));
    TZ_EACH (i, c->net.inputs) {
        const tz_given *given = tz_given_for(c->request.given, c->net.graph.inputs.items[i]->name);
        if (given)
            tz_session_give(&c->copy, i, &given->tensor.shape, given->tensor.data);
    }
    return tz_session_run(&c->copy, NULL);
}

static tazza_status compare(const tazza_score *source, const tazza_score *copy, double *worst) {
    const tazza_tensor *a = &source->tensor, *b = &copy->tensor;
    if (!tz_shape_equal(&a->shape, &b->shape))
        return TZ_FAIL(TAZZA_ERROR_NUMERIC, "'%s' is %s in the source and %s in the result",
                       source->name, TZ_SHAPE(&a->shape), TZ_SHAPE(&b->shape));
    double largest = 0, difference = 0;
    for (int64_t i = 0, count = tz_shape_count(&a->shape); i < count; i++) {
        const double x = a->data[i], y = b->data[i];
        largest = isfinite(x) ? fmax(largest, fabs(x)) : largest;
        if (x != y && !(isnan(x) && isnan(y)))
            difference = fmax(difference, isnan(x - y) ? INFINITY : fabs(x - y));
    }
    const double share = difference == 0 ? 0 : difference / largest;
    *worst = fmax(*worst, share);
    return share <= TOLERANCE
               ? TAZZA_OK
               : TZ_FAIL(TAZZA_ERROR_NUMERIC, "'%s' differs by %g, among values of up to %g",
                         source->name, difference, largest);
}

static tazza_status compare_at(comparison *c, bool other, tazza_export_report *report) {
    tazza_status status = run_source(c, other);
    if (status == TAZZA_OK)
        status = run_copy(c);
    for (int i = 0; status == TAZZA_OK && i < c->outputs.count; i++)
        status = compare(&c->source.scores[i], &c->copy.scores[i], &report->difference);
    report->shapes_checked++;
    tz_session_close(&c->source);
    tz_session_close(&c->copy);
    tz_net_free(&c->net);
    tz_arena_free(&c->arena);
    c->request = (tz_translation_request){0};
    return status;
}

tazza_status tz_check_export(const tazza_model *model, tz_blobs outputs,
                             const tz_onnx_written *written, tazza_export_report *report) {
    comparison c = {model, outputs, written};
    bool varies = false;
    TZ_EACH (i, written->inputs)
        varies |= !tz_shape_equal(&written->inputs.items[i].shape, &written->inputs.items[i].other);
    tazza_status status = tz_definition_read(&c.definition, written->path);
    for (int other = 0; status == TAZZA_OK && other <= varies; other++)
        status = compare_at(&c, other, report);
    tz_definition_free(&c.definition);
    if (status != TAZZA_OK)
        tz_error_set("nothing was written, since the check failed (--no_check skips it): %s",
                     tz_error_message());
    return status;
}

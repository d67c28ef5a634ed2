#include <float.h>
#include <math.h>

#include "api/export.h"
#include "base/random.h"
#include "ops/anchors.h"
#include "ops/compare.h"
#include "ops/decode.h"
#include "ops/detect.h"
#include "ops/recurrent.h"
#include "ops/suppress.h"
#include "ops/unary.h"

// Of an output's largest value. The two graphs are fused differently, so their roundings differ.
static const double TOLERANCE = 2e-4;

// In a net that rounds, compares or ranks, such a difference can tip a close call. Then a few
// values may be far off, or all the rows of a list move up, which other inputs will not repeat.
static const double MOST_TIPPED = 0.001; // as a share of an output's values
enum { SEEDS_FOR_CLOSE_CALLS = 3 };

// Starts zeroed but for its first four fields.
typedef struct comparison {
    const tazza_model *model;
    tz_blobs outputs;
    const tz_onnx_written *written;
    bool has_close_calls;
    uint64_t seed;
    tz_definition definition;

    tz_arena arena; // these last for one set of inputs
    tz_translation_request request;
    tz_net net;
    tz_session source, copy;
} comparison;

static bool has_close_calls(const tz_net *net) {
    static const tz_op *const ops[] = {
        &tz_op_floor, &tz_op_round,      &tz_op_sign,     &tz_op_exceeds,   &tz_op_greater,
        &tz_op_top,   &tz_op_ctc_decode, &tz_op_suppress, &tz_op_proposals, &tz_op_detect};
    TZ_EACH (n, net->graph.nodes)
        for (int i = 0; i < TZ_COUNT(ops); i++)
            if (net->graph.nodes.items[n]->op == ops[i])
                return true;
    return false;
}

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

static void make_up(const comparison *c, int input, const tazza_tensor *tensor) {
    const tz_net *net = &c->model->net;
    const tazza_shape *picture = &c->request.given.items[0].tensor.shape;
    const tz_net_input *about = &net->inputs.items[input];
    const bool resets = holds_reset_flags(net, net->graph.inputs.items[input]);
    const uint32_t choices = (uint32_t)(about->valid.end - about->valid.begin);
    const uint64_t key = tz_random_key(c->seed, (uint64_t)input);
    const int64_t row = tensor->shape.rank ? tensor->shape.dims[tensor->shape.rank - 1] : 1;
    float *numbers = (float *)tensor->data;
    for (uint32_t i = 0, count = (uint32_t)tz_shape_count(&tensor->shape); i < count; i++) {
        if (about->is_image_size)
            numbers[i] = i % row < 2 && picture->rank == 4 ? (float)picture->dims[2 + i % row] : 1;
        else if (resets)
            numbers[i] = tz_random_below(key, i, 4) > 0 ? 1 : 0;
        else
            numbers[i] = choices ? (float)(about->valid.begin + tz_random_below(key, i, choices))
                                 : tz_random_uniform(key, i);
    }
}

// An input may hold indices without the net's knowing. So with `zeros` set, those that are not
// images and have no known range get zeros.
static tazza_status run_source(comparison *c, bool other, bool zeros) {
    const tz_net *net = &c->model->net;
    const tz_onnx_port *ports = c->written->inputs.items;
    c->request.given.count = 0;
    for (int i = 0; i < c->written->inputs.count && !ports[i].is_state; i++) {
        const tz_net_input *about = &net->inputs.items[ports[i].input];
        const tazza_shape *shape = other ? &ports[i].other : &ports[i].shape;
        const tazza_tensor tensor = {*shape, TZ_NEW(&c->arena, float, tz_shape_count(shape))};
        TZ_PUSH(&c->arena, c->request.given, (tz_given){ports[i].name, tensor});
        TZ_TRY(tz_arena_status(&c->arena));
        if (!zeros || about->is_image_size || about->valid.end || shape->rank >= 4)
            make_up(c, ports[i].input, &tensor);
        tz_session_give(&c->source, ports[i].input, shape, tensor.data);
    }
    TZ_EACH (i, net->inputs)
        if (net->inputs.items[i].pinned_to)
            tz_session_give(&c->source, i, &net->graph.inputs.items[i]->declared.shape,
                            net->inputs.items[i].pinned_to);
    return tz_session_run(&c->source, NULL);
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

static double distance(double x, double y) {
    return x == y || (isnan(x) && isnan(y)) ? 0 : isnan(x - y) ? INFINITY : fabs(x - y);
}

static tazza_status compare(const comparison *c, int output, tazza_export_report *report) {
    const char *name = c->source.scores[output].name;
    const tazza_tensor *a = &c->source.scores[output].tensor, *b = &c->copy.scores[output].tensor;
    if (!tz_shape_equal(&a->shape, &b->shape))
        return TZ_FAIL(TAZZA_ERROR_NUMERIC, "'%s' is %s in the source and %s in the result", name,
                       TZ_SHAPE(&a->shape), TZ_SHAPE(&b->shape));
    const int64_t count = tz_shape_count(&a->shape);
    double largest = FLT_MIN, worst = 0;
    for (int64_t i = 0; i < count; i++)
        largest = isfinite(a->data[i]) ? fmax(largest, fabsf(a->data[i])) : largest;
    int64_t off = 0;
    for (int64_t i = 0; i < count; i++) {
        const double share = distance(a->data[i], b->data[i]) / largest;
        worst = fmax(worst, share);
        off += share > TOLERANCE;
    }
    if ((double)off > (c->has_close_calls ? MOST_TIPPED * (double)count : 0))
        return TZ_FAIL(TAZZA_ERROR_NUMERIC, "'%s' differs by %g, among values of up to %g", name,
                       worst * largest, largest);
    report->difference = fmax(report->difference, worst);
    return TAZZA_OK;
}

static tazza_status compare_outputs(comparison *c, bool other, tazza_export_report *report) {
    const tazza_model *model = c->model;
    TZ_TRY(tz_session_open(&c->source, &model->machine,
                           &(tz_session_request){&model->net, c->outputs}));
    tazza_status status = run_source(c, other, false);
    if (status == TAZZA_ERROR_INVALID)
        status = run_source(c, other, true);
    if (status == TAZZA_ERROR_INVALID && other) {
        tz_note(&model->context->notes,
                "the check was made at one size, since the source refuses made-up inputs of "
                "another: %s",
                tz_error_message());
        return TAZZA_OK;
    }
    TZ_TRY(tz_error_in(status, "the source does not run on made-up inputs"));
    TZ_TRY(run_copy(c));
    TZ_EACH (i, c->outputs)
        TZ_TRY(compare(c, i, report));
    report->shapes_checked++;
    return TAZZA_OK;
}

static tazza_status compare_at(comparison *c, bool other, tazza_export_report *report) {
    const tazza_status status = compare_outputs(c, other, report);
    tz_session_close(&c->source);
    tz_session_close(&c->copy);
    tz_net_free(&c->net);
    tz_arena_free(&c->arena);
    c->request = (tz_translation_request){0};
    return status;
}

tazza_status tz_check_export(const tazza_model *model, tz_blobs outputs,
                             const tz_onnx_written *written, tazza_export_report *report) {
    comparison c = {model, outputs, written, has_close_calls(&model->net)};
    bool varies = false;
    TZ_EACH (i, written->inputs)
        varies |= !tz_shape_equal(&written->inputs.items[i].shape, &written->inputs.items[i].other);
    tazza_status status = tz_definition_read(&c.definition, written->path);
    for (int other = 0; status == TAZZA_OK && other <= varies; other++) {
        c.seed = 0;
        do
            status = compare_at(&c, other, report);
        while (status == TAZZA_ERROR_NUMERIC && c.has_close_calls &&
               ++c.seed < SEEDS_FOR_CLOSE_CALLS);
    }
    tz_definition_free(&c.definition);
    if (status != TAZZA_OK)
        tz_error_set("nothing was written, since the check failed (--no_check skips it): %s",
                     tz_error_message());
    return status;
}

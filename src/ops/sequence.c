#include "ops/sequence.h"

#include <inttypes.h>
#include <math.h>

#include "ops/common.h"

tazza_status tz_check_lengths_shape(const tz_tensor *lengths, int64_t samples) {
    if (lengths && tz_count(lengths) != samples)
        return TZ_INVALID("there are %" PRId64 " sequences, but their lengths are %s", samples,
                          TZ_SHAPE(&lengths->shape));
    return TAZZA_OK;
}

tazza_status tz_check_lengths(const tz_tensor *lengths, int64_t steps) {
    for (int64_t n = 0; lengths && n < tz_count(lengths); n++) {
        const double length = tz_floats(lengths)[n];
        if (!(length >= 0 && length <= (double)steps && length == floor(length)))
            return TZ_INVALID("the length of sequence %" PRId64
                              " is %g, which is not a whole number "
                              "from 0 to %" PRId64,
                              n, length, steps);
    }
    return TAZZA_OK;
}

static tazza_status check_sequences(const tz_call *call, const tz_tensor *x,
                                    const tz_tensor *lengths) {
    const tz_sequence_attributes *axes = call->attributes;
    TZ_TRY(tz_check_axis(x, axes->time_axis));
    if (axes->batch_axis != TZ_NO_AXIS)
        TZ_TRY(tz_check_axis(x, axes->batch_axis));
    return tz_check_lengths_shape(lengths, tz_samples_of(axes, x).size);
}

static tazza_status mask_infer(const tz_call *call) {
    call->outputs[0]->shape = call->inputs[0]->shape;
    return check_sequences(call, call->inputs[0], call->inputs[1]);
}

static tazza_status mask_reference(const tz_call *call) {
    const tz_sequence_attributes *mask = call->attributes;
    const tz_tensor *x = call->inputs[0];
    const tz_around time = tz_shape_around(&x->shape, mask->time_axis);
    const tz_around batch = tz_samples_of(mask, x);
    TZ_TRY(tz_check_lengths(call->inputs[1], time.size));
    for (int64_t i = 0, count = tz_count(x); i < count; i++) {
        const int64_t length = tz_length_of(call->inputs[1], i / batch.inner % batch.size, 0);
        tz_floats(call->outputs[0])[i] =
            i / time.inner % time.size < length ? tz_floats(x)[i] : mask->fill;
    }
    return TAZZA_OK;
}

static void mask_gradient(const tz_backward *b) {
    tz_sequence_attributes zeroing = *(const tz_sequence_attributes *)b->attributes;
    zeroing.fill = 0;
    b->input_gradients[0] =
        TZ_APPLY(b->graph, &tz_op_sequence_mask, &zeroing, b->output_gradients[0], b->inputs[1]);
}

const tz_op tz_op_sequence_mask = {
    .name = "SequenceMask",
    .attributes_size = sizeof(tz_sequence_attributes),
    .inputs = 2,
    .outputs = 1,
    .no_gradient = TZ_OPERAND(1),
    .overwritable = TZ_OPERAND(0),
    .infer = mask_infer,
    .reference = mask_reference,
    .gradient = mask_gradient,
};

static tazza_status share_infer(const tz_call *call) {
    call->outputs[0]->shape = (tazza_shape){0};
    return check_sequences(call, call->inputs[1], call->inputs[0]);
}

static tazza_status share_reference(const tz_call *call) {
    const tz_sequence_attributes *axes = call->attributes;
    const int64_t samples = tz_count(call->inputs[0]);
    int64_t total = 0;
    for (int64_t n = 0; n < samples; n++)
        total += tz_length_of(call->inputs[0], n, 0);
    const int64_t room = samples * call->inputs[1]->shape.dims[axes->time_axis];
    *tz_floats(call->outputs[0]) = (float)((double)tz_max(total, 1) / (double)room);
    return TAZZA_OK;
}

const tz_op tz_op_sequence_share = {
    .name = "SequenceShare",
    .attributes_size = sizeof(tz_sequence_attributes),
    .inputs = 2,
    .outputs = 1,
    .shape_only = TZ_OPERAND(1),
    .no_gradient = TZ_OPERAND(0),
    .infer = share_infer,
    .reference = share_reference,
};

static tazza_status window_reference(const tz_call *call) {
    for (int64_t n = 0; n < tz_count(call->inputs[0]); n++) {
        const int64_t length = tz_length_of(call->inputs[0], n, 0);
        tz_floats(call->outputs[0])[n] =
            length ? (float)tz_pooled_size(call->attributes, 0, length) : 0;
    }
    return TAZZA_OK;
}

const tz_op tz_op_window_lengths = {
    .name = "WindowLengths",
    .attributes_size = sizeof(tz_pool_attributes),
    .inputs = 1,
    .outputs = 1,
    .no_gradient = TZ_OPERAND(0),
    .infer = tz_infer_elementwise,
    .reference = window_reference,
};

static tazza_status same_infer(const tz_call *call) {
    call->outputs[0]->shape = call->inputs[0]->shape;
    return tz_check_lengths_shape(call->inputs[1], tz_count(call->inputs[0]));
}

static tazza_status same_reference(const tz_call *call) {
    const float *first = call->inputs[0]->data, *second = call->inputs[1]->data;
    for (int64_t n = 0; n < tz_count(call->inputs[0]); n++) {
        if (first[n] != second[n])
            return TZ_INVALID("sample %" PRId64 " has %g steps in one bottom and %g in another", n,
                              (double)first[n], (double)second[n]);
        tz_floats(call->outputs[0])[n] = first[n];
    }
    return TAZZA_OK;
}

const tz_op tz_op_same_lengths = {
    .name = "SameLengths",
    .inputs = 2,
    .outputs = 1,
    .no_gradient = TZ_OPERANDS_FROM(0),
    .can_refuse = true,
    .infer = same_infer,
    .reference = same_reference,
};

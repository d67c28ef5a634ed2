// How each forward operator is written in ONNX. Those that only training has are not here.
#include "formats/onnx/export/exporters.h"
#include "ops/anchors.h"
#include "ops/arithmetic.h"
#include "ops/batch_norm.h"
#include "ops/channel.h"
#include "ops/classify.h"
#include "ops/collapse.h"
#include "ops/compare.h"
#include "ops/conv.h"
#include "ops/decode.h"
#include "ops/detect.h"
#include "ops/gather.h"
#include "ops/gemm.h"
#include "ops/losses.h"
#include "ops/normalise.h"
#include "ops/pool.h"
#include "ops/recurrent.h"
#include "ops/reduce.h"
#include "ops/resize.h"
#include "ops/roi.h"
#include "ops/sample.h"
#include "ops/shape.h"
#include "ops/slice.h"
#include "ops/softmax.h"
#include "ops/stretch.h"
#include "ops/suppress.h"
#include "ops/transpose.h"
#include "ops/unary.h"
#include "ops/unfold.h"

typedef struct line {
    const tz_op *op;
    tz_exporter *export;
    const char *type; // for exporters that serve several
} line;

static const line table[] = {
    {&tz_op_abs, tz_export_as_is, "Abs"},
    {&tz_op_accuracy, tz_export_accuracy},
    {&tz_op_add, tz_export_add, "Add"},
    {&tz_op_average_pool, tz_export_pool, "AveragePool"},
    {&tz_op_batch_norm, tz_export_batch_norm},
    {&tz_op_channel_affine, tz_export_channel_affine},
    {&tz_op_clip, tz_export_clip},
    {&tz_op_collapse, tz_export_collapse},
    {&tz_op_concat, tz_export_concat},
    {&tz_op_contrastive, tz_export_contrastive},
    {&tz_op_conv, tz_export_conv, "Conv"},
    {&tz_op_conv_transpose, tz_export_conv, "ConvTranspose"},
    {&tz_op_cos, tz_export_as_is, "Cos"},
    {&tz_op_count_ratio, tz_export_count_ratio},
    {&tz_op_ctc_decode, tz_export_ctc_decode},
    {&tz_op_detect, tz_export_detect},
    {&tz_op_detect_in_regions, tz_export_detect},
    {&tz_op_div, tz_export_as_is, "Div"},
    {&tz_op_elu, tz_export_elu},
    {&tz_op_equal, tz_export_comparison, "Equal"},
    {&tz_op_erf, tz_export_as_is, "Erf"},
    {&tz_op_exceeds, tz_export_exceeds},
    {&tz_op_exp, tz_export_as_is, "Exp"},
    {&tz_op_expand, tz_export_expand},
    {&tz_op_fill, tz_export_fill},
    {&tz_op_fit_state, tz_export_fit_state},
    {&tz_op_floor, tz_export_as_is, "Floor"},
    {&tz_op_fold, tz_export_unfold, "ConvTranspose"},
    {&tz_op_gather, tz_export_gather, "Gather"},
    {&tz_op_gather_elements, tz_export_gather, "GatherElements"},
    {&tz_op_gemm, tz_export_gemm},
    {&tz_op_greater, tz_export_comparison, "Greater"},
    {&tz_op_grid_sample, tz_export_grid_sample},
    {&tz_op_hinge, tz_export_hinge},
    {&tz_op_huber, tz_export_huber},
    {&tz_op_infogain, tz_export_infogain},
    {&tz_op_iota, tz_export_iota},
    {&tz_op_log, tz_export_as_is, "Log"},
    {&tz_op_log_loss, tz_export_log_loss},
    {&tz_op_lrn, tz_export_lrn},
    {&tz_op_max, tz_export_as_is, "Max"},
    {&tz_op_max_pool, tz_export_pool, "MaxPool"},
    {&tz_op_moments, tz_export_moments},
    {&tz_op_mul, tz_export_as_is, "Mul"},
    {&tz_op_nonzero, tz_export_nonzero},
    {&tz_op_pad, tz_export_pad},
    {&tz_op_plus, tz_export_by_number, "Add"},
    {&tz_op_power, tz_export_power},
    {&tz_op_prelu, tz_export_as_is, "PRelu"},
    {&tz_op_priors, tz_export_priors},
    {&tz_op_proposals, tz_export_proposals},
    {&tz_op_raise, tz_export_as_is, "Pow"},
    {&tz_op_reciprocal_or_zero, tz_export_reciprocal_or_zero},
    {&tz_op_recurrence, tz_export_recurrence},
    {&tz_op_reduce_sum, tz_export_reduce_sum},
    {&tz_op_relu, tz_export_relu},
    {&tz_op_reorg, tz_export_reorg},
    {&tz_op_reshape, tz_export_reshape},
    {&tz_op_reshape_like, tz_export_reshape},
    {&tz_op_resize, tz_export_resize},
    {&tz_op_roi_align, tz_export_roi_align},
    {&tz_op_roi_pool, tz_export_roi_pool},
    {&tz_op_round, tz_export_as_is, "Round"},
    {&tz_op_running_sum, tz_export_running_sum},
    {&tz_op_same_lengths, tz_export_nothing},
    {&tz_op_scatter_elements, tz_export_scatter},
    {&tz_op_sequence_mask, tz_export_sequence_mask},
    {&tz_op_sequence_share, tz_export_sequence_share},
    {&tz_op_sigmoid, tz_export_as_is, "Sigmoid"},
    {&tz_op_sigmoid_cross_entropy, tz_export_sigmoid_loss},
    {&tz_op_sign, tz_export_as_is, "Sign"},
    {&tz_op_sin, tz_export_as_is, "Sin"},
    {&tz_op_size_values, tz_export_size_values},
    {&tz_op_sizes, tz_export_sizes},
    {&tz_op_slice, tz_export_slice},
    {&tz_op_softmax, tz_export_softmax},
    {&tz_op_softmax_cross_entropy, tz_export_cross_entropy},
    {&tz_op_softplus, tz_export_as_is, "Softplus"},
    {&tz_op_squared_hinge, tz_export_hinge},
    {&tz_op_standardise, tz_export_standardise},
    {&tz_op_stop_gradient, tz_export_nothing},
    {&tz_op_stride, tz_export_stride},
    {&tz_op_sum_to, tz_export_sum_to},
    {&tz_op_suppress, tz_export_suppress},
    {&tz_op_tanh, tz_export_as_is, "Tanh"},
    {&tz_op_tile, tz_export_tile},
    {&tz_op_times, tz_export_by_number, "Mul"},
    {&tz_op_to_float, tz_export_nothing},
    {&tz_op_top, tz_export_top},
    {&tz_op_transpose, tz_export_transpose},
    {&tz_op_unfold, tz_export_unfold, "Conv"},
    {&tz_op_unpad_moments, tz_export_unpad_moments},
    {&tz_op_unpool, tz_export_unpool},
    {&tz_op_unsqueeze, tz_export_unsqueeze},
    {&tz_op_where, tz_export_where},
    {&tz_op_window_lengths, tz_export_window_lengths},
};

static const line *line_of(const tz_op *op) {
    for (int i = 0; i < TZ_COUNT(table); i++)
        if (table[i].op == op)
            return &table[i];
    return NULL;
}

bool tz_export_knows(const tz_op *op) {
    return line_of(op) != NULL;
}

tz_edge *tz_export_node(tz_export *e) {
    const line *found = line_of(e->node->op);
    if (!found)
        return tz_export_refuse(e, "%s has no ONNX form", e->node->op->name);
    e->type = found->type;
    return found->export(e);
}

// The exporters that table.c lists, by file.
#ifndef TAZZA_FORMATS_ONNX_EXPORT_EXPORTERS_H
#define TAZZA_FORMATS_ONNX_EXPORT_EXPORTERS_H

#include "formats/onnx/export/exporter.h"

// arithmetic.c
tz_exporter tz_export_as_is, tz_export_by_number, tz_export_add, tz_export_comparison,
    tz_export_where, tz_export_relu, tz_export_elu, tz_export_power, tz_export_huber,
    tz_export_clip, tz_export_exceeds, tz_export_reciprocal_or_zero, tz_export_sum_to,
    tz_export_collapse, tz_export_reduce_sum, tz_export_count_ratio, tz_export_running_sum;

// shapes.c
tz_exporter tz_export_nothing, tz_export_reshape, tz_export_unsqueeze, tz_export_transpose,
    tz_export_concat, tz_export_slice, tz_export_tile, tz_export_stride, tz_export_pad,
    tz_export_expand, tz_export_fill, tz_export_gather, tz_export_scatter, tz_export_sizes,
    tz_export_size_values, tz_export_iota;

// layers.c
tz_exporter tz_export_conv, tz_export_unfold, tz_export_gemm, tz_export_channel_affine,
    tz_export_moments, tz_export_batch_norm, tz_export_standardise, tz_export_lrn,
    tz_export_softmax;

// pooling.c and images.c
tz_exporter tz_export_pool, tz_export_resize, tz_export_unpool, tz_export_reorg,
    tz_export_grid_sample, tz_export_roi_pool, tz_export_roi_align;

// recurrent.c and sequences.c
tz_exporter tz_export_recurrence, tz_export_fit_state, tz_export_sequence_mask,
    tz_export_sequence_share, tz_export_unpad_moments, tz_export_window_lengths, tz_export_top,
    tz_export_nonzero, tz_export_ctc_decode;

// Whether each step comes before its sample's length, as a tensor of `rank` axes.
tz_edge *tz_emit_active(tz_draft *d, tz_edge *steps, tz_edge *lengths, int time_axis,
                        int batch_axis, int rank);

// losses.c
tz_exporter tz_export_cross_entropy, tz_export_accuracy, tz_export_hinge, tz_export_log_loss,
    tz_export_sigmoid_loss, tz_export_infogain, tz_export_contrastive;

// anchors.c and detections.c
tz_exporter tz_export_priors, tz_export_proposals, tz_export_suppress, tz_export_detect;

#endif

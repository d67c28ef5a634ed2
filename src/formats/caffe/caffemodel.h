// What a .caffemodel holds, whichever of its forms it has.
#ifndef TAZZA_FORMATS_CAFFE_CAFFEMODEL_H
#define TAZZA_FORMATS_CAFFE_CAFFEMODEL_H

#include "formats/caffe/caffe.h"

typedef struct tz_stored_layer {
    const char *name;
    const char *type; // "" if the file does not say
    tz_caffe_blobs blobs;
    bool taken, has_old_order; // for whoever loads it
} tz_stored_layer;

typedef TZ_LIST(tz_stored_layer) tz_stored_layers;

// Those layers that have blobs.
tazza_status tz_caffemodel_read(tz_arena *arena, const char *path, tz_stored_layers *layers);

// NVCaffe 0.15 keeps a BatchNorm's blobs as gain, bias, mean, variance and a scalar. This puts five
// such blobs in the order of all later versions: mean, variance, scalar, gain, bias.
void tz_caffe_reorder_norm(tz_caffe_blob *blobs);
// Whether five blobs have that old order, by their sizes. Those of one channel do not show it.
bool tz_caffe_is_old_norm(const tz_caffe_blob *blobs);

#endif

#include "train/sinks.h"

#include <string.h>

#include "formats/hdf5.h"

tazza_status tz_sinks_gather(tz_sunk *sunk, const tz_session *session) {
    for (int64_t i = session->sink_outputs.begin; i < session->sink_outputs.end; i++) {
        tz_tensor copy = *tz_executor_output(session->executor, (int)i);
        copy.data = tz_arena_copy(&sunk->arena, copy.data, (size_t)tz_bytes_of(&copy));
        TZ_PUSH(&sunk->arena, sunk->tensors, copy);
    }
    return tz_arena_status(&sunk->arena);
}

// The batches of one field, with four axes as Caffe writes them.
static tazza_status join(tz_sunk *sunk, int first, int step, tz_tensor *whole) {
    *whole = (tz_tensor){.shape = {4, {0, 1, 1, 1}}};
    const tz_tensor *model = &sunk->tensors.items[first];
    for (int axis = 1; axis < model->shape.rank; axis++)
        whole->shape.dims[axis] = model->shape.dims[axis];
    for (int i = first; i < sunk->tensors.count; i += step) {
        tazza_shape shape = sunk->tensors.items[i].shape;
        whole->shape.dims[0] += shape.dims[0];
        shape.dims[0] = model->shape.dims[0];
        if (!tz_shape_equal(&shape, &model->shape))
            return TZ_INVALID("batches of %s and %s cannot go into one data set",
                              TZ_SHAPE(&model->shape), TZ_SHAPE(&sunk->tensors.items[i].shape));
    }
    float *next = whole->data = TZ_NEW(&sunk->arena, float, tz_count(whole));
    for (int i = first; next && i < sunk->tensors.count; i += step) {
        memcpy(next, sunk->tensors.items[i].data, (size_t)tz_bytes_of(&sunk->tensors.items[i]));
        next += tz_count(&sunk->tensors.items[i]);
    }
    return tz_arena_status(&sunk->arena);
}

tazza_status tz_sinks_write(tz_sunk *sunk, const tz_session *session) {
    const int step = (int)(session->sink_outputs.end - session->sink_outputs.begin);
    for (int s = 0; sunk->tensors.count && s < session->net->sinks.count; s++) {
        const tz_sink *sink = &session->net->sinks.items[s];
        tz_hdf5_entry fields[TZ_COUNT(sink->names)] = {{sink->names[0]}, {sink->names[1]}};
        for (int i = 0; i < TZ_COUNT(fields); i++)
            TZ_TRY(tz_error_in(join(sunk, s * TZ_COUNT(fields) + i, step, &fields[i].tensor),
                               sink->path));
        TZ_TRY(tz_hdf5_save(sink->path, (tz_hdf5_entries){fields, TZ_COUNT(fields)}));
    }
    return TAZZA_OK;
}

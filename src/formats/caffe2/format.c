#include "formats/caffe2/caffe2.h"
#include "formats/caffe2/checkpoint.h"
#include "formats/caffe2/minidb.h"
#include "formats/caffe2/operators/operators.h"
#include "formats/caffe2/parts.h"

static bool recognises(tz_bytes contents) {
    return tz_is_netdef(contents) || tz_is_minidb(contents);
}

static tazza_status add_records(tz_checkpoint *checkpoint, tz_bytes minidb) {
    for (size_t offset = 0; offset < minidb.size;) {
        tz_bytes key, value;
        TZ_TRY(tz_error_in(tz_minidb_take(minidb, &offset, &key, &value), checkpoint->path));
        TZ_TRY(tz_checkpoint_add(checkpoint, value));
    }
    return TAZZA_OK;
}

static tazza_status read_model(tz_definition *definition, tz_arena *scratch, tz_bytes contents) {
    if (!tz_is_netdef(contents)) {
        tz_checkpoint checkpoint = {scratch, definition->path};
        TZ_TRY(add_records(&checkpoint, contents));
        return tz_checkpoint_read_model(definition, &checkpoint);
    }
    tz_proto *net = NULL;
    tz_externals externals;
    TZ_TRY(tz_netdef_parse(scratch, definition->path, contents, &net));
    return tz_caffe2_read_predict_net(definition, scratch, net, &externals);
}

static tazza_status read_weights(tz_definition *definition, tz_arena *scratch, const char *path) {
    tz_bytes contents;
    TZ_TRY(tz_file_read(scratch, path, TZ_WIRE_LIMIT, &contents));
    if (!recognises(contents))
        return TZ_INVALID("%s is cut short, or is neither an init net nor a checkpoint, in which a "
                          "Caffe2 model has its weights",
                          path);
    if (!tz_is_netdef(contents)) {
        tz_checkpoint checkpoint = {scratch, path};
        TZ_TRY(add_records(&checkpoint, contents));
        return tz_checkpoint_read_weights(definition, &checkpoint);
    }
    tz_proto *net = NULL;
    tz_externals externals;
    TZ_TRY(tz_externals_list(definition, scratch, &externals));
    TZ_TRY(tz_netdef_parse(scratch, path, contents, &net));
    TZ_TRY(tz_caffe2_read_init_net(&externals, net));
    return tz_externals_settle(&externals, path);
}

// Caffe2's helpers give `order` and `is_test` to operators that have no use for them. The rest
// choose among kernels.
const tz_format tz_caffe2_format = {
    "Caffe2",
    recognises,
    read_model,
    read_weights,
    tz_caffe2_write,
    tz_caffe2_operators,
    "order is_test use_cudnn cudnn_exhaustive_search exhaustive_search ws_nbytes_limit "
    "shared_buffer deterministic cudnn_state enable_tensor_core float16_compute force_algo "
    "force_algo_fwd force_algo_dgrad force_algo_wgrad algo convolution_transform_strategy "
    "no_gradient_to_input"};

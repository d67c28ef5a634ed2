#include <string.h>

#include "formats/caffe2/given.h"
#include "formats/caffe2/operators/operators.h"
#include "formats/caffe2/parts.h"

static tazza_status add_operation(tz_definition *d, tz_netdef_operator *op) {
    tz_operation *operation = &op->operation;
    if (strcmp(operation->type, "TensorProtosDBInput") == 0) {
        TZ_PUSH(&d->arena, d->notes,
                "TensorProtosDBInput is left out, and its outputs are the model's inputs");
        return TAZZA_OK;
    }
    if (tz_caffe2_given_type(operation->type)) {
        tz_setting values = {"values"};
        const tazza_status status = tz_caffe2_store_given(d, op, NULL, &values.tensor);
        if (status != TAZZA_OK)
            return tz_proto_fail(op->message->file, operation->line, status, "%s: %s",
                                 operation->type, tz_error_message());
        values.tensor->rate_scale = values.tensor->decay_scale = 0;
        TZ_PUSH(&d->arena, operation->settings, values);
    }
    TZ_PUSH(&d->arena, d->operations, *operation);
    return op->message->file->status;
}

// Whether all its outputs but the first are there only for its gradient.
static bool has_side_outputs(const tz_operation *operation) {
    static const char *const types[] = {"Concat",    "DepthConcat", "Reshape",      "Dropout",
                                        "LRN",       "SpatialBN",   "InstanceNorm", "GroupNorm",
                                        "LayerNorm", "RoIPool"};
    for (int i = 0; i < TZ_COUNT(types); i++)
        if (strcmp(types[i], operation->type) == 0)
            return true;
    return false;
}

// Caffe2's exporter lists every name that nothing reads, side outputs too.
static void list_outputs(tz_definition *d, tz_arena *scratch, tz_proto *net) {
    tz_map is_result = {0};
    TZ_EACH (n, d->operations) {
        const tz_operation *operation = &d->operations.items[n];
        TZ_EACH (i, operation->outputs)
            tz_map_put(scratch, &is_result, operation->outputs.items[i],
                       i == 0 || !has_side_outputs(operation));
    }
    TZ_PROTO_EACH (field, net, "external_output", TZ_NET_OUTPUT) {
        const char *name = tz_definition_keep(d, tz_field_string(net, field, ""));
        if (tz_map_get(&is_result, name) != 0)
            TZ_PUSH(&d->arena, d->outputs, (tz_port){name});
    }
}

static void list_inputs(tz_definition *d, const tz_externals *externals) {
    TZ_EACH (i, externals->list) {
        const tz_external *external = &externals->list.items[i];
        const bool is_packed = strcmp(external->reader, TZ_CAFFE2_UNPACK_PIXELS) == 0;
        if (external->reading == TZ_READ_AS_DATA || external->reading == TZ_READ_AS_EITHER)
            TZ_PUSH(&d->arena, d->inputs,
                    is_packed ? (tz_port){external->name, true, {4, {0, 0, 0, 4}}}
                              : (tz_port){external->name});
    }
}

// Caffe2 wants a declared input to be fed although nothing reads it, so users' programs feed it.
static void list_unread_inputs(tz_externals *externals, tz_arena *scratch, tz_proto *net) {
    tz_definition *d = externals->definition;
    TZ_PROTO_EACH (field, net, "external_input", TZ_NET_INPUT) {
        const char *name = tz_definition_keep(d, tz_field_string(net, field, ""));
        if (*name && !tz_externals_find(externals, name))
            TZ_PUSH(&d->arena, d->inputs, (tz_port){name, true, {1, {1}}});
        tz_externals_add(externals, scratch, (tz_external){name, TZ_READ_AS_EITHER, ""});
    }
}

tazza_status tz_caffe2_read_predict_net(tz_definition *definition, tz_arena *scratch, tz_proto *net,
                                        tz_externals *externals) {
    definition->name =
        tz_definition_keep(definition, tz_proto_string(net, "name", TZ_NET_NAME, ""));
    TZ_PROTO_EACH (field, net, "op", TZ_NET_OP) {
        tz_netdef_operator op = tz_netdef_read_operator(&definition->arena, net, field);
        if (add_operation(definition, &op) != TAZZA_OK)
            break;
    }
    list_outputs(definition, scratch, net);
    TZ_TRY(tz_netdef_finish(net));
    TZ_TRY(tz_externals_list(definition, scratch, externals));
    if (!externals->list.count)
        return TZ_INVALID("%s reads no input, so it is an init net; give the predict net first, "
                          "and this file after it",
                          definition->path);
    list_inputs(definition, externals);
    list_unread_inputs(externals, scratch, net);
    return net->file->status;
}

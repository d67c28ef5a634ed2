// An init net is not run. Each filler in it is read as a tensor, or as a rule for drawing one.
#include <math.h>
#include <string.h>

#include "formats/caffe2/given.h"
#include "formats/caffe2/parts.h"

static bool find_filler(const tz_operation *fill, const tazza_shape *shape, tz_filler *filler) {
    double count = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        count *= (double)shape->dims[axis];
    const double fan_in = count / (double)(shape->rank > 0 ? shape->dims[0] : 1);
    const double fan_out = count / (double)(shape->rank > 1 ? shape->dims[1] : 1);
    const double least = tz_caffe2_argument(fill, "min", 0),
                 most = tz_caffe2_argument(fill, "max", 1);
    const struct {
        const char *type;
        tz_fill_kind kind;
        double center, spread;
    } fillers[] = {{"ConstantFill", TZ_FILL_CONSTANT, tz_caffe2_argument(fill, "value", 0)},
                   {"UniformFill", TZ_FILL_UNIFORM, (least + most) / 2, (most - least) / 2},
                   {"GaussianFill", TZ_FILL_NORMAL, tz_caffe2_argument(fill, "mean", 0),
                    tz_caffe2_argument(fill, "std", 1)},
                   {"XavierFill", TZ_FILL_UNIFORM, 0, sqrt(3 / fan_in)},
                   {"MSRAFill", TZ_FILL_NORMAL, 0, sqrt(2 / fan_out)}};
    for (int i = 0; i < TZ_COUNT(fillers); i++) {
        *filler = (tz_filler){fillers[i].kind, (float)fillers[i].center, (float)fillers[i].spread};
        if (strcmp(fillers[i].type, fill->type) == 0)
            return true;
    }
    return false;
}

static tazza_status store(tz_definition *d, const tz_netdef_operator *op, const char *name) {
    const tz_operation *fill = &op->operation;
    tz_stored *stored = NULL;
    if (tz_caffe2_given_type(fill->type))
        return tz_caffe2_store_given(d, op, name, &stored);
    tazza_shape shape;
    tz_filler filler;
    TZ_TRY(tz_caffe2_filled_shape(fill, &shape));
    if (!find_filler(fill, &shape, &filler) || fill->inputs.count)
        return TZ_UNSUPPORTED("the operator '%s' is not supported in an init net%s", fill->type,
                              fill->inputs.count ? " with an input" : "");
    TZ_TRY(tz_definition_store(d, name, &shape, &stored));
    stored->filler = filler;
    if (filler.kind == TZ_FILL_CONSTANT) {
        tz_fill(&filler, 0, &stored->weight.variable.tensor);
        tz_caffe2_mark_loaded(stored, tz_caffe2_filled_type(fill, TZ_CAFFE2_FLOAT));
    }
    return TAZZA_OK;
}

static void note_random_weights(const tz_externals *externals, const char *path) {
    tz_definition *d = externals->definition;
    TZ_EACH (i, externals->list) {
        const tz_external *external = &externals->list.items[i];
        if (external->is_in_file &&
            tz_definition_find(d, external->name)->weight.state == TZ_UNSET) {
            TZ_PUSH(&d->arena, d->notes,
                    tz_arena_format(
                        &d->arena,
                        "%s has random numbers, and not trained ones, for weights such as '%s'",
                        path, external->name));
            return;
        }
    }
}

tazza_status tz_caffe2_read_init_net(const tz_externals *externals, tz_proto *net) {
    TZ_PROTO_EACH (field, net, "op", TZ_NET_OP) {
        const tz_netdef_operator op = tz_netdef_read_operator(net->file->arena, net, field);
        for (int i = 0; i < op.operation.outputs.count && net->file->status == TAZZA_OK; i++) {
            tz_external *external = tz_externals_find(externals, op.operation.outputs.items[i]);
            const tazza_status status =
                external ? store(externals->definition, &op, external->name) : TAZZA_OK;
            if (status != TAZZA_OK)
                tz_proto_fail(net->file, field->line, status, "'%s': %s", external->name,
                              tz_error_message());
            if (external)
                external->is_in_file = true;
        }
    }
    TZ_TRY(tz_netdef_finish(net));
    note_random_weights(externals, net->file->path);
    return TAZZA_OK;
}

#include "api/export.h"

#include <inttypes.h>
#include <string.h>

typedef struct job {
    tazza_model *model;
    tz_blobs outputs;
    bool checks;
    tazza_export_report report;
} job;

static const tazza_export_port *described(tz_arena *arena, tz_onnx_ports ports) {
    static const char *const types[] = {
        [TZ_REAL] = "float32", [TZ_WHOLE] = "int64", [TZ_TRUTH] = "bool"};
    tazza_export_port *all = TZ_NEW(arena, tazza_export_port, ports.count);
    for (int i = 0; all && i < ports.count; i++) {
        const tz_onnx_port *port = &ports.items[i];
        tz_message shape = {0};
        for (int axis = 0; axis < port->shape.rank; axis++) {
            const char *open = port->open[axis], *joint = axis ? " x " : "";
            if (open)
                tz_message_add(&shape, "%s%s", joint, *open ? open : "?");
            else
                tz_message_add(&shape, "%s%" PRId64, joint, port->shape.dims[axis]);
        }
        all[i] = (tazza_export_port){
            tz_arena_format(arena, "%s", port->name), types[port->kind],
            tz_arena_format(arena, "%s", shape.length ? shape.text : "scalar"), port->is_state};
    }
    return all;
}

static void note_preprocessing(const tazza_model *model, tz_onnx_ports inputs) {
    TZ_EACH (i, inputs) {
        const tz_transform *t = model->net.inputs.items[inputs.items[i].input].transform;
        if (t && (t->mean.data || t->scale != 1))
            tz_note(&model->context->notes,
                    "'%s' is what its data layer gives, so the mean and the scale (%g) of that "
                    "layer are for the model's caller to apply",
                    inputs.items[i].name, (double)t->scale);
    }
}

static void note_loss(const job *j) {
    for (int i = j->outputs.count - 1; i >= 0 && !j->model->choice.names.count; i--) {
        const tz_blob *blob = j->outputs.items[i];
        const tz_names *read =
            blob->loss_weight != 0 ? &j->model->net.layers.items[blob->layer].bottoms : NULL;
        if (read && read->count) {
            tz_note(&j->model->context->notes,
                    "the output '%s' is a loss; for the predictions, say --output %s", blob->name,
                    read->items[0]);
            return;
        }
    }
}

static tazza_status review(void *user, const tz_onnx_written *written) {
    job *j = user;
    tz_arena *arena = &j->model->export_arena;
    j->report = (tazza_export_report){described(arena, written->inputs),
                                      described(arena, written->outputs),
                                      written->inputs.count,
                                      written->outputs.count,
                                      TZ_ONNX_OPSET,
                                      written->nodes,
                                      written->bytes,
                                      written->has_data_file};
    TZ_TRY(tz_arena_status(arena));
    note_preprocessing(j->model, written->inputs);
    note_loss(j);
    return j->checks ? tz_check_export(j->model, j->outputs, written, &j->report) : TAZZA_OK;
}

// An input that nothing reads, such as a label, is an output only if it is asked for.
static tz_blobs outputs_of(tazza_model *model) {
    tz_blobs blobs = {0};
    TZ_EACH (i, model->session.blobs) {
        const tz_blob *blob = model->session.blobs.items[i];
        const tz_value *value = blob->value;
        bool is_idle = !value->producer && !value->variable && !blob->consumed &&
                       !model->choice.names.count && strcmp(blob->name, value->name) == 0;
        TZ_EACH (earlier, blobs)
            is_idle |= blobs.items[earlier] == blob;
        if (!is_idle)
            TZ_PUSH(&model->export_arena, blobs, blob);
    }
    return blobs.count ? blobs : model->session.blobs;
}

static tazza_status ready(job *j, tz_onnx_request *request) {
    TZ_TRY(tz_model_prepare(j->model));
    j->outputs = outputs_of(j->model);
    request->outputs = j->outputs.items;
    request->output_count = j->outputs.count;
    return tz_arena_status(&j->model->export_arena);
}

static tazza_status remake(job *j, tz_givens given, tz_onnx_request *request) {
    j->model->wanted.given = given;
    TZ_TRY(tz_model_translate(j->model));
    return ready(j, request);
}

// The inputs' shapes, with two samples in the place of one.
static tz_givens pairs_of(tazza_model *model) {
    tz_givens pairs = {0};
    TZ_EACH (i, model->net.inputs) {
        const tz_net_input *about = &model->net.inputs.items[i];
        const tz_value *input = model->net.graph.inputs.items[i];
        tz_given given = {input->name, {input->declared.shape}};
        if (!tz_input_is_named(about) || about->lacks_shape)
            continue;
        given.tensor.shape.dims[0] +=
            given.tensor.shape.rank > 0 && given.tensor.shape.dims[0] == 1;
        TZ_PUSH(&model->export_arena, pairs, given);
    }
    return pairs;
}

// A definition's net that was made for one sample cannot tell a batch from an axis that broadcasts,
// so one that is made for two may take any number where it does not.
static tazza_status export_net(job *j, tz_onnx_request *request, const char *path) {
    tazza_model *model = j->model;
    TZ_TRY(ready(j, request));
    if (!model->definition.format || request->fixed_shapes || model->net.pins_batch ||
        tz_onnx_opens_batch(&model->net, request, 1))
        return tz_onnx_write(&model->net, request, path);
    const tz_givens given = model->wanted.given;
    const bool is_better = remake(j, pairs_of(model), request) == TAZZA_OK &&
                           tz_onnx_opens_batch(&model->net, request, 2);
    const tazza_status status = is_better ? tz_onnx_write(&model->net, request, path) : TAZZA_OK;
    const char *cause = tz_arena_format(&model->export_arena, "%s", tz_error_message());
    TZ_TRY(remake(j, given, request));
    if (status != TAZZA_OK)
        return TZ_FAIL(status, "%s", cause);
    return is_better ? TAZZA_OK : tz_onnx_write(&model->net, request, path);
}

tazza_status tazza_model_export(tazza_model *model, const char *path,
                                const tazza_export_options *options, tazza_export_report *report) {
    const tazza_export_options chosen = options ? *options : (tazza_export_options){0};
    if (model->wanted.training)
        return TZ_INVALID("only a model that is loaded for the TEST phase can be exported");
    tz_arena_free(&model->export_arena);
    job j = {model, .checks = !chosen.skip_check};
    tz_onnx_request request = {
        .fixed_shapes = chosen.fixed_shapes, chosen.external_data, review, &j};
    TZ_TRY(export_net(&j, &request, path));
    if (report)
        *report = j.report;
    return TAZZA_OK;
}

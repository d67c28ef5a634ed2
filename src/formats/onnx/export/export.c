// The model is written in a folder of its own, and moves into place once it has been reviewed.
#include "base/folder.h"
#include "compile/compile.h"
#include "formats/onnx/export/exporter.h"

typedef TZ_LIST(const tz_blob *) blob_list;

static tazza_status list_outputs(tz_arena *arena, const tz_net *net, const tz_onnx_request *request,
                                 blob_list *blobs) {
    for (int i = 0; i < request->output_count; i++)
        TZ_PUSH(arena, *blobs, request->outputs[i]);
    if (request->output_count == 0) {
        TZ_TRY(tz_net_check(net));
        TZ_EACH (i, net->outputs)
            TZ_PUSH(arena, *blobs, &net->blobs.items[net->outputs.items[i]]);
    }
    TZ_TRY(tz_arena_status(arena));
    return blobs->count ? TAZZA_OK : TZ_INVALID("%s has no outputs", net->path);
}

// Carried state is an output too.
static const bool *needed_for(tz_arena *arena, const tz_net *net, blob_list blobs) {
    tz_values values = {0};
    TZ_EACH (i, blobs) {
        TZ_PUSH(arena, values, blobs.items[i]->value);
        if (blobs.items[i]->padding.batch_axis == TZ_NO_AXIS)
            TZ_PUSH(arena, values, blobs.items[i]->padding.lengths);
    }
    bool *needed = tz_needed_values(arena, &net->graph, values);
    for (int i = 0; needed && i < net->inputs.count; i++)
        if (net->inputs.items[i].next && needed[net->graph.inputs.items[i]->id])
            needed[net->inputs.items[i].next->id] = true;
    return needed;
}

static tazza_status make_draft(tz_arena *arena, const tz_net *net, const tz_onnx_request *request,
                               tz_draft *draft) {
    blob_list blobs = {0};
    TZ_TRY(list_outputs(arena, net, request, &blobs));
    tz_survey survey = {net, needed_for(arena, net, blobs)};
    TZ_TRY(tz_arena_status(arena));
    TZ_TRY(tz_survey_net(arena, &survey, !net->pins_batch && !request->fixed_shapes));
    for (tz_symbols open = UINT32_MAX;;) {
        tz_export e = {draft, &survey, open};
        TZ_TRY(tz_export_net(&e, blobs.items, blobs.count));
        if (!e.pinned)
            return TAZZA_OK;
        open &= ~e.pinned;
        tz_arena_free(&draft->arena);
        *draft = (tz_draft){0};
    }
}

bool tz_onnx_opens_batch(const tz_net *net, const tz_onnx_request *request, int64_t size) {
    tz_arena arena = {0};
    tz_draft draft = {0};
    bool opens = make_draft(&arena, net, request, &draft) == TAZZA_OK;
    TZ_EACH (i, draft.inputs) {
        const tz_onnx_port *port = &draft.inputs.items[i];
        opens &= port->shape.rank == 0 || port->shape.dims[0] != size || port->open[0];
    }
    tz_arena_free(&draft.arena);
    tz_arena_free(&arena);
    return opens;
}

static tazza_status publish(tz_draft *draft, const tz_onnx_request *request, const char *folder,
                            const char *path) {
    tz_onnx_written written;
    TZ_TRY(tz_folder_prepare(folder));
    TZ_TRY(tz_draft_save(draft, folder, tz_path_name(path), request->external_data, &written));
    if (request->review)
        TZ_TRY(request->review(request->user, &written));
    const char *data = tz_arena_format(&draft->arena, "%s" TZ_DATA_FILE_ENDING, written.path);
    const char *data_path = tz_arena_format(&draft->arena, "%s" TZ_DATA_FILE_ENDING, path);
    TZ_TRY(tz_arena_status(&draft->arena));
    if (written.has_data_file)
        TZ_TRY(tz_path_publish(data, data_path));
    return tz_path_publish(written.path, path);
}

tazza_status tz_onnx_write(const tz_net *net, const tz_onnx_request *request, const char *path) {
    if (!*tz_path_name(path) || tz_path_probe(path, NULL) == TZ_PATH_FOLDER)
        return TZ_INVALID("'%s' is a folder, and the model needs a file's name", path);
    tz_arena arena = {0};
    tz_draft draft = {0};
    const char *folder = tz_path_temporary(&arena, path);
    tazza_status status = make_draft(&arena, net, request, &draft);
    if (status == TAZZA_OK) {
        status = publish(&draft, request, folder, path);
        tz_folder_remove(folder);
    }
    tz_arena_free(&draft.arena);
    tz_arena_free(&arena);
    return status;
}

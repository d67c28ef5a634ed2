#include "formats/net.h"

#include <string.h>

#include "base/random.h"
#include "base/text.h"
#include "ops/decode.h"
#include "ops/detect.h"
#include "ops/softmax.h"
#include "ops/transpose.h"

enum { MOST_PROBLEMS_LISTED = 12 };

void tz_net_free(tz_net *net) {
    TZ_EACH (i, net->parameters)
        if (net->parameters.items[i]->owned)
            tz_variable_release(&net->parameters.items[i]->weight->variable);
    tz_graph_free(&net->graph);
    tz_arena_free(&net->arena);
    *net = (tz_net){0};
}

void tz_net_note(tz_net *net, const char *note) {
    TZ_EACH (i, net->notes)
        if (strcmp(net->notes.items[i], note) == 0)
            return;
    TZ_PUSH(&net->arena, net->notes, note);
}

tazza_status tz_net_add_parameter(tz_net *net, const char *name, const tazza_shape *shape,
                                  tz_weight *shared, tz_parameter **parameter) {
    tz_parameter *added = TZ_NEW(&net->arena, tz_parameter, 1);
    tz_weight *weight = shared ? shared : TZ_NEW(&net->arena, tz_weight, 1);
    if (!added || !weight)
        return TAZZA_ERROR_MEMORY;
    if (!shared)
        TZ_TRY(tz_variable_init(&weight->variable, shape));
    *added = (tz_parameter){name,
                            net->parameters.count,
                            net->layers.count,
                            weight,
                            !shared,
                            tz_graph_variable(&net->graph, &weight->variable),
                            .rate_scale = 1,
                            .decay_scale = 1};
    TZ_PUSH(&net->arena, net->parameters, added);
    *parameter = added;
    TZ_TRY(tz_graph_status(&net->graph));
    return tz_arena_status(&net->arena);
}

void tz_net_publish(tz_net *net, tz_blob blob) {
    const int known = tz_map_get(&net->blob_index, blob.name);
    if (known >= 0) {
        net->blobs.items[known] = blob;
        return;
    }
    TZ_PUSH(&net->arena, net->blobs, blob);
    if (!net->arena.exhausted)
        tz_map_put(&net->arena, &net->blob_index, blob.name, net->blobs.count - 1);
}

tz_net_input *tz_net_input_behind(const tz_net *net, const tz_value *value) {
    TZ_EACH (i, net->inputs)
        if (net->graph.inputs.items[i] == tz_viewed(value))
            return &net->inputs.items[i];
    return NULL;
}

void tz_net_limit_input(const tz_net *net, const tz_value *value, tz_range whole_numbers) {
    tz_net_input *input = tz_net_input_behind(net, value);
    if (input && (input->valid.end == 0 || whole_numbers.end < input->valid.end))
        input->valid = whole_numbers;
}

tazza_status tz_net_check(const tz_net *net) {
    tz_message all = {0};
    tazza_status status = TAZZA_ERROR_UNSUPPORTED;
    int count = net->problem != NULL;
    tz_message_add(&all, "%s", net->problem ? net->problem : "");
    TZ_EACH (i, net->layers) {
        const tz_layer *layer = &net->layers.items[i];
        if (!layer->problem || ++count > MOST_PROBLEMS_LISTED)
            continue;
        tz_message_add(&all, "%s%s", count > 1 ? "\n" : "", layer->problem);
        status = count == 1 ? layer->status : status;
    }
    if (count > MOST_PROBLEMS_LISTED)
        tz_message_add(&all, "\nand %d more, which 'tazza inspect' lists",
                       count - MOST_PROBLEMS_LISTED);
    if (count == 0 && net->lacks)
        return TZ_INVALID("%s", net->lacks);
    return count ? TZ_FAIL(status, "%s", all.text) : TAZZA_OK;
}

tazza_status tz_net_find_blob(const tz_net *net, const char *name, const tz_blob **blob) {
    const int index = tz_map_get(&net->blob_index, name);
    if (index < 0 || net->problem) {
        TZ_TRY(tz_net_check(net));
        tz_speller speller = {.typed = name};
        TZ_EACH (i, net->blobs)
            tz_speller_offer(&speller, net->blobs.items[i].name);
        return TZ_INVALID("%s has no blob '%s'%s", net->path, name, tz_speller_hint(&speller));
    }
    *blob = &net->blobs.items[index];
    if ((*blob)->value)
        return TAZZA_OK;
    const tz_layer *cause = &net->layers.items[(*blob)->blocked_by];
    if (cause->problem)
        return TZ_FAIL(cause->status, "%s", cause->problem);
    return net->lacks ? TZ_INVALID("%s", net->lacks)
                      : TZ_UNSUPPORTED("%s: the blob '%s' cannot be had", cause->place, name);
}

bool tz_blob_is_probability(const tz_blob *blob) {
    const tz_node *maker = tz_viewed(blob->value)->producer;
    while (maker && maker->op == &tz_op_transpose)
        maker = tz_viewed(maker->inputs[0])->producer;
    return maker && maker->op == &tz_op_softmax;
}

bool tz_blob_is_transcript(const tz_blob *blob) {
    return blob->value->producer && blob->value->producer->op == &tz_op_ctc_decode;
}

bool tz_blob_is_detections(const tz_blob *blob) {
    const tz_node *maker = blob->value->producer;
    return maker && (maker->op == &tz_op_detect || maker->op == &tz_op_detect_in_regions);
}

static bool has_statistics(const tz_layer *layer) {
    const tz_tensor *variances = &layer->parameters.items[1]->weight->variable.tensor;
    for (int64_t c = 0; c < tz_count(variances); c++)
        if (tz_floats(variances)[c] != 0)
            return true;
    return false;
}

void tz_net_report_statistics(const tz_net *net, const tz_notes *notes) {
    tz_message unmeasured = {0};
    TZ_EACH (i, net->layers) {
        const tz_layer *layer = &net->layers.items[i];
        if (layer->needs_statistics && layer->parameters.items[0]->owned && !has_statistics(layer))
            tz_message_add(&unmeasured, "%s%s", unmeasured.length ? ", " : "", layer->name);
    }
    if (unmeasured.length)
        tz_note(notes,
                "these layers have use_global_stats but no statistics, so they will divide by a "
                "variance of 0: %s",
                unmeasured.text);
}

void tz_net_fill(const tz_net *net, uint64_t seed) {
    TZ_EACH (i, net->parameters) {
        const tz_parameter *parameter = net->parameters.items[i];
        tz_weight *weight = parameter->weight;
        if (weight->state != TZ_UNSET)
            continue;
        tz_fill(&parameter->filler, tz_random_key_of_name(seed, parameter->name),
                &weight->variable.tensor);
        weight->variable.version++;
        weight->state = TZ_FILLED;
    }
}

void tz_net_make_up_weights(const tz_net *net) {
    TZ_EACH (i, net->parameters) {
        const tz_parameter *parameter = net->parameters.items[i];
        if (parameter->neutral != 0 && parameter->weight->state != TZ_LOADED) {
            tz_fill(&(tz_filler){.center = parameter->neutral}, 0,
                    &parameter->weight->variable.tensor);
            parameter->weight->variable.version++;
            parameter->weight->state = TZ_FILLED;
        }
    }
    tz_net_fill(net, 0);
}

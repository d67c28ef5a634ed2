#include "api/handles.h"

const char *tazza_model_name(const tazza_model *model) {
    return model->net.name;
}

const char *tazza_model_problem(const tazza_model *model) {
    return model->net.problem;
}

const char *tazza_model_lacks(const tazza_model *model) {
    return model->net.lacks;
}

tazza_status tazza_model_check(const tazza_model *model) {
    return tz_net_check(&model->net);
}

static double flops_of(const tz_net *net, const tz_layer *layer) {
    tz_arena arena = {0};
    double flops = 0;
    for (int n = layer->first_node; n < layer->end_node; n++) {
        const tz_node *node = net->graph.nodes.items[n];
        tz_call call;
        if (node->op->flops && tz_call_of(&arena, node, NULL, &call) == TAZZA_OK)
            flops += node->op->flops(&call);
    }
    tz_arena_free(&arena);
    return flops;
}

bool tazza_model_layer_at(const tazza_model *model, int index, tazza_layer *layer) {
    const tz_net *net = &model->net;
    if (index < 0 || index >= net->layers.count)
        return false;
    const tz_layer *own = &net->layers.items[index];
    *layer = (tazza_layer){.name = own->name,
                           .type = own->type,
                           .top = own->tops.count ? own->tops.items[0] : NULL,
                           .built = own->built,
                           .problem = own->problem,
                           .shape = own->shape,
                           .loaded = true,
                           .flops = flops_of(net, own)};
    TZ_EACH (i, own->parameters) {
        const tz_parameter *parameter = own->parameters.items[i];
        layer->loaded &= parameter->weight->state == TZ_LOADED;
        if (parameter->layer == index)
            layer->parameters += tz_count(&parameter->weight->variable.tensor);
    }
    return true;
}

#include "graph/print.h"

void tz_print_operation(tz_message *text, const tz_node *node) {
    const tz_epilogue *epilogue = node->epilogue;
    if (tz_epilogue_operand(node, TZ_SOURCE_SCALE))
        tz_message_add(text, "affine+%s", epilogue->source_relu ? "relu+" : "");
    tz_message_add(text, "%s", node->op->name);
    if (!epilogue)
        return;
    static const char *const rectifiers[] = {"",       "+relu",   "+relu", "+relu",
                                             "+swish", "+hswish", "+gelu"};
    static const char *const reductions[] = {"", "+moments", "+sums"};
    tz_value *const *inputs = node->inputs + tz_own_inputs(node);
    tz_message_add(text, "%s%s%s%s%s%s", inputs[TZ_BIAS] ? "+bias" : "",
                   inputs[TZ_SCALE] || inputs[TZ_SHIFT] ? "+affine" : "",
                   inputs[TZ_ADDEND] ? "+add" : "", rectifiers[epilogue->rectifier],
                   inputs[TZ_GATE] ? "+gate" : "", reductions[epilogue->reduction]);
}

void tz_print_node(tz_message *text, const tz_node *node) {
    for (int i = 0; i < node->output_count; i++) {
        const tz_value *output = node->outputs[i];
        if (output)
            tz_message_add(text, "%%%d %s%s ", output->id, TZ_SHAPE(&output->declared.shape),
                           output->declared.layout == TZ_PLAIN ? "" : " channels-last");
    }
    tz_message_add(text, "= ");
    tz_print_operation(text, node);
    const char *separator = "(";
    for (int i = 0; i < node->input_count; i++) {
        if (node->inputs[i]) {
            tz_message_add(text, "%s%%%d", separator, node->inputs[i]->id);
            separator = ", ";
        }
    }
    tz_message_add(text, ")");
}

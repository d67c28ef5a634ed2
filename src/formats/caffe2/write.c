// A predict net and an init net, as Caffe2's exporter for mobile devices makes them.
#include "formats/caffe2/given.h"
#include "formats/caffe2/parts.h"

static void put_texts(tz_wire_writer *writer, uint32_t number, tz_names texts) {
    TZ_EACH (i, texts)
        tz_wire_put_string(writer, number, texts.items[i]);
}

static void put_setting(tz_wire_writer *writer, const tz_setting *setting) {
    const tz_wire_mark mark = tz_wire_begin(writer, TZ_OP_ARG);
    tz_wire_put_string(writer, TZ_ARG_NAME, setting->name);
    TZ_EACH (i, setting->numbers) {
        if (setting->field == TZ_ARG_FLOAT || setting->field == TZ_ARG_FLOATS)
            tz_wire_put_float(writer, setting->field, (float)setting->numbers.items[i]);
        else
            tz_wire_put_varint(writer, setting->field,
                               tz_netdef_integer(setting->numbers.items[i]));
    }
    put_texts(writer, setting->field, setting->texts);
    tz_wire_end(writer, mark);
}

static void put_operation(tz_wire_writer *writer, const tz_operation *operation) {
    const tz_setting *values = tz_operation_setting(operation, "values");
    if (values && values->tensor && operation->outputs.count) {
        tz_caffe2_put_given(writer, operation->outputs.items[0], values->tensor);
        return;
    }
    const tz_wire_mark mark = tz_wire_begin(writer, TZ_NET_OP);
    put_texts(writer, TZ_OP_INPUT, operation->inputs);
    put_texts(writer, TZ_OP_OUTPUT, operation->outputs);
    tz_wire_put_string(writer, TZ_OP_NAME, operation->name);
    tz_wire_put_string(writer, TZ_OP_TYPE, operation->type);
    TZ_EACH (i, operation->settings)
        put_setting(writer, &operation->settings.items[i]);
    tz_wire_end(writer, mark);
}

static void put_nets(const tz_externals *externals, tz_wire_writer *predict, tz_wire_writer *init) {
    static const float zero = 0;
    static const tz_stored placeholder = {
        .weight.variable.tensor = {.shape = {2, {1, 1}}, .data = (void *)&zero}};
    const tz_definition *d = externals->definition;
    tz_wire_put_string(predict, TZ_NET_NAME, d->name);
    TZ_EACH (i, d->operations)
        put_operation(predict, &d->operations.items[i]);
    // Caffe2's Predictor feeds the first of the external inputs, and needs all to exist.
    for (int is_weight = 0; is_weight < 2; is_weight++) {
        TZ_EACH (i, externals->list) {
            const char *name = externals->list.items[i].name;
            const tz_stored *stored = tz_definition_find(d, name);
            if ((stored != NULL) != is_weight)
                continue;
            tz_wire_put_string(predict, TZ_NET_INPUT, name);
            tz_caffe2_put_given(init, name, stored ? stored : &placeholder);
        }
    }
    TZ_EACH (i, d->outputs)
        tz_wire_put_string(predict, TZ_NET_OUTPUT, d->outputs.items[i].name);
}

tazza_status tz_caffe2_write(const tz_definition *definition, tz_arena *arena, const char *prefix,
                             tz_names *paths) {
    const char *predict_path = tz_arena_format(arena, "%s_predict_net.pb", prefix);
    const char *init_path = tz_arena_format(arena, "%s_init_net.pb", prefix);
    tz_wire_writer predict = {arena}, init = {arena};
    tz_externals externals;
    TZ_PUSH(arena, *paths, predict_path);
    TZ_PUSH(arena, *paths, init_path);
    TZ_TRY(tz_externals_list((tz_definition *)definition, arena, &externals));
    put_nets(&externals, &predict, &init);
    TZ_TRY(tz_wire_save(&init, init_path));
    return tz_wire_save(&predict, predict_path);
}

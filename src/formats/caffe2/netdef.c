#include "formats/caffe2/netdef.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

// Caffe's old layers are in the same field as these operators, but their type is a number, in the
// field of the arguments.
static bool is_operator(tz_bytes message) {
    bool has_type = false;
    for (tz_wire_field field; tz_wire_take_field(&message, &field);) {
        if (field.number <= TZ_OP_ARG && field.type != TZ_WIRE_BYTES)
            return false;
        has_type |= field.number == TZ_OP_TYPE;
    }
    return has_type && message.size == 0;
}

static bool is_binary(tz_bytes contents) {
    for (tz_wire_field field;
         tz_wire_take_field(&contents, &field) && field.number <= TZ_NET_OUTPUT;)
        if (field.number == TZ_NET_OP)
            return field.type == TZ_WIRE_BYTES && is_operator(field.bytes);
    return false;
}

// Goes by the name of the first block.
static bool is_text(tz_bytes contents) {
    char word[sizeof "device_option" + 1] = "", closer = 0;
    size_t length = 0;
    for (size_t i = 0; i < contents.size && contents.data[i]; i++) {
        const char c = (char)contents.data[i];
        const bool is_letter = c == '_' || ((c | ' ') >= 'a' && (c | ' ') <= 'z');
        if (closer) {
            i += c == '\\' && closer != '\n';
            closer = (char)(c == closer || c == '\n' || c == '\r' ? 0 : closer);
        } else if (c == '{' || c == '<') {
            return tz_same_ignoring_case(word, "op") || tz_same_ignoring_case(word, "arg") ||
                   tz_same_ignoring_case(word, "device_option");
        } else if (c == '#' || c == '"' || c == '\'') {
            closer = (char)(c == '#' ? '\n' : c);
        } else if (is_letter && length + 1 < sizeof word) {
            word[length++] = c;
            word[length] = '\0';
        }
        length = is_letter ? length : 0;
    }
    return false;
}

bool tz_is_netdef(tz_bytes contents) {
    return is_binary(contents) || is_text(contents);
}

tazza_status tz_netdef_parse(tz_arena *arena, const char *path, tz_bytes contents, tz_proto **net) {
    return (is_binary(contents) ? tz_proto_parse_binary : tz_proto_parse_text)(arena, path,
                                                                               contents, net);
}

static bool is_in_text(const tz_proto *message) {
    return message->fields.count && message->fields.items[0].name;
}

// These say where and how fast things run. Only text is checked, so no numbers are needed.
static void ignore_placement(tz_proto *message) {
    static const char *const idle[] = {"device_option", "engine",        "num_workers",
                                       "control_input", "debug_info",    "is_gradient_op",
                                       "op_version",    "partition_info"};
    for (int i = 0; is_in_text(message) && i < TZ_COUNT(idle); i++)
        tz_proto_ignore(message, idle[i], 0);
}

tazza_status tz_netdef_finish(tz_proto *net) {
    static const char *const idle[] = {"name", "type", "arg", "external_input", "external_output"};
    if (!is_in_text(net))
        return net->file->status;
    for (int i = 0; i < TZ_COUNT(idle); i++)
        tz_proto_ignore(net, idle[i], 0);
    ignore_placement(net);
    return tz_proto_check_used(net);
}

static const char *kept(tz_arena *arena, const char *text) {
    return tz_arena_text(arena, text, strlen(text));
}

static void add_texts(tz_arena *arena, tz_proto *message, const char *name, uint32_t number,
                      tz_names *texts) {
    TZ_PROTO_EACH (field, message, name, number)
        TZ_PUSH(arena, *texts, kept(arena, tz_field_string(message, field, "")));
}

static tz_setting read_setting(tz_arena *arena, tz_proto *argument) {
    static const char *const forms[] = {
        [TZ_ARG_FLOAT] = "f", "i", "s", "floats", "ints", "strings"};
    tz_setting setting = {kept(arena, tz_proto_string(argument, "name", TZ_ARG_NAME, ""))};
    for (uint32_t form = TZ_ARG_FLOAT; form <= TZ_ARG_STRINGS; form++) {
        if (!tz_proto_next(argument, forms[form], form, NULL))
            continue;
        setting.field = form;
        if (form == TZ_ARG_STRING || form == TZ_ARG_STRINGS) {
            add_texts(arena, argument, forms[form], form, &setting.texts);
        } else if (form == TZ_ARG_INT || form == TZ_ARG_INTS) {
            const tz_integers wholes =
                tz_proto_integers(argument, forms[form], form, INT64_MIN, INT64_MAX);
            TZ_EACH (i, wholes)
                TZ_PUSH(arena, setting.numbers, (double)wholes.items[i]);
        } else {
            const tz_float_array reals = tz_proto_floats(argument, forms[form], form);
            for (int64_t i = 0; i < reals.count; i++)
                TZ_PUSH(arena, setting.numbers, reals.items[i]);
        }
    }
    return setting;
}

// If and its kin do not list what their inner nets write, which must not pass for untouched.
// NOLINTNEXTLINE(misc-no-recursion): bounded by `depth`
static void add_inner_outputs(tz_arena *arena, tz_proto *argument, tz_names *outputs, int depth) {
    tz_proto_field *inner = tz_proto_one(argument, "n", TZ_ARG_NET);
    if (!inner)
        return;
    if (depth == TZ_PROTO_MOST_DEPTH) {
        tz_proto_fail(argument->file, 0, TAZZA_ERROR_INVALID,
                      "nets are nested deeper than the limit of %d", TZ_PROTO_MOST_DEPTH);
        return;
    }
    tz_proto *net = tz_proto_open(argument, inner);
    TZ_PROTO_EACH (field, net, "op", TZ_NET_OP) {
        tz_proto *op = tz_proto_open(net, field);
        add_texts(arena, op, "output", TZ_OP_OUTPUT, outputs);
        TZ_PROTO_EACH (own, op, "arg", TZ_OP_ARG)
            add_inner_outputs(arena, tz_proto_open(op, own), outputs, depth + 1);
    }
    if (inner->name)
        tz_proto_ignore(argument, "n", TZ_ARG_NET);
}

static bool holds_values(tz_proto *op, tz_proto_field *argument) {
    if (argument->name)
        return strcmp(tz_proto_string(tz_proto_open(op, argument), "name", 0, ""), "values") == 0;
    tz_bytes rest = argument->wire.bytes;
    for (tz_wire_field field; tz_wire_take_field(&rest, &field);)
        if (field.number == TZ_ARG_NAME)
            return field.bytes.size == strlen("values") &&
                   memcmp(field.bytes.data, "values", field.bytes.size) == 0;
    return false;
}

tz_netdef_operator tz_netdef_read_operator(tz_arena *arena, tz_proto *net, tz_proto_field *field) {
    tz_proto *message = tz_proto_open(net, field);
    tz_netdef_operator op = {{kept(arena, tz_proto_string(message, "name", TZ_OP_NAME, "")),
                              kept(arena, tz_proto_string(message, "type", TZ_OP_TYPE, "")),
                              field->line},
                             message};
    add_texts(arena, message, "input", TZ_OP_INPUT, &op.operation.inputs);
    add_texts(arena, message, "output", TZ_OP_OUTPUT, &op.operation.outputs);
    const bool gives = strstr(op.operation.type, "Given") != NULL;
    TZ_PROTO_EACH (own, message, "arg", TZ_OP_ARG) {
        if (gives && holds_values(message, own)) {
            op.values = own;
            if (own->message)
                tz_proto_mark_all(own->message, true);
            continue;
        }
        tz_proto *argument = tz_proto_open(message, own);
        TZ_PUSH(arena, op.operation.settings, read_setting(arena, argument));
        add_inner_outputs(arena, argument, &op.operation.outputs, 0);
    }
    ignore_placement(message);
    return op;
}

uint64_t tz_netdef_integer(double number) {
    return (uint64_t)(number >= 0x1p63 ? INT64_MAX : (int64_t)fmax(number, -0x1p63));
}

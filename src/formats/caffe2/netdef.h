// NetDef, in which Caffe2 keeps both a model's operators and, as operators that fill tensors, its
// weights.
#ifndef TAZZA_FORMATS_CAFFE2_NETDEF_H
#define TAZZA_FORMATS_CAFFE2_NETDEF_H

#include "formats/definition.h"
#include "formats/proto/values.h"

enum { TZ_NET_NAME = 1, TZ_NET_OP, TZ_NET_INPUT = 7, TZ_NET_OUTPUT };
enum { TZ_OP_INPUT = 1, TZ_OP_OUTPUT, TZ_OP_NAME, TZ_OP_TYPE, TZ_OP_ARG };
enum {
    TZ_ARG_NAME = 1,
    TZ_ARG_FLOAT,
    TZ_ARG_INT,
    TZ_ARG_STRING,
    TZ_ARG_FLOATS,
    TZ_ARG_INTS,
    TZ_ARG_STRINGS,
    TZ_ARG_NET
};

// In binary or in text. It goes by the first operator, so it is quick.
bool tz_is_netdef(tz_bytes contents);
tazza_status tz_netdef_parse(tz_arena *arena, const char *path, tz_bytes contents, tz_proto **net);

// Fails if a net in text has a field that nobody asked for and that may change a result.
tazza_status tz_netdef_finish(tz_proto *net);

typedef struct tz_netdef_operator {
    tz_operation operation;
    tz_proto *message;
    tz_proto_field *values; // the argument of a GivenTensorFill, which is no setting
} tz_netdef_operator;

// What it reads is copied to `arena`. A failure is left in the net's file.
tz_netdef_operator tz_netdef_read_operator(tz_arena *arena, tz_proto *net, tz_proto_field *field);

// A number as an integer argument has it on the wire.
uint64_t tz_netdef_integer(double number);

#endif

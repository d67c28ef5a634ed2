// What format.c puts together.
#ifndef TAZZA_FORMATS_CAFFE2_PARTS_H
#define TAZZA_FORMATS_CAFFE2_PARTS_H

#include "formats/caffe2/externals.h"
#include "formats/caffe2/netdef.h"

// Lists the operations, the inputs and the outputs, and then the externals, in `scratch`.
tazza_status tz_caffe2_read_predict_net(tz_definition *definition, tz_arena *scratch, tz_proto *net,
                                        tz_externals *externals);

// Stores what it has for the externals.
tazza_status tz_caffe2_read_init_net(const tz_externals *externals, tz_proto *net);

tazza_status tz_caffe2_write(const tz_definition *definition, tz_arena *arena, const char *prefix,
                             tz_names *paths);

#endif

// The tensors that fillers make, above all those that GivenTensorFill and its kin spell out.
#ifndef TAZZA_FORMATS_CAFFE2_GIVEN_H
#define TAZZA_FORMATS_CAFFE2_GIVEN_H

#include "formats/caffe2/netdef.h"
#include "formats/caffe2/tensor.h"

// Types are those of tz_caffe2_type.
tz_number_kind tz_caffe2_kind_of(int type);
void tz_caffe2_mark_loaded(tz_stored *stored, int type);

// What an operator of that name gives, or 0 if it is none of that kin.
int tz_caffe2_given_type(const char *filler);

// The first number of an argument.
double tz_caffe2_argument(const tz_operation *operation, const char *name, double fallback);

// From the arguments of any filler.
int tz_caffe2_filled_type(const tz_operation *fill, int fallback);
tazza_status tz_caffe2_filled_shape(const tz_operation *fill, tazza_shape *shape);

// `name` may be NULL, as for tz_definition_store.
tazza_status tz_caffe2_store_given(tz_definition *definition, const tz_netdef_operator *fill,
                                   const char *name, tz_stored **stored);

// Adds such an operator to a net. The tensor's data is borrowed.
void tz_caffe2_put_given(tz_wire_writer *writer, const char *name, const tz_stored *stored);

#endif

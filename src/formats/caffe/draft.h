// A prototxt that is changed for training: given a new head, and cut down for deployment.
#ifndef TAZZA_FORMATS_CAFFE_DRAFT_H
#define TAZZA_FORMATS_CAFFE_DRAFT_H

#include "formats/caffe/caffe.h"

// Sets the num_output of the layers of that name, in a prototxt that has been imported.
void tz_caffe_set_outputs(tz_proto *net, const char *layer, int64_t count);
// Removes the Accuracy layers whose top_k is beyond so many classes.
void tz_caffe_drop_rankings(tz_proto *net, int64_t classes);

// The TEST layers that lead to the results, after one Input layer, in the prototxt's own arena.
// `whole` is the prototxt's training net. If that has a loss, the result is what the loss is given,
// after the softmax or the sigmoid that is in it.
tazza_status tz_caffe_deploy(tz_proto *net, const tz_net *whole, const tz_caffe_options *options,
                             tz_proto **deployed);

tazza_status tz_caffe_write_net(const tz_proto *net, const char *path);

#endif

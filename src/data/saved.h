// Models and weights, wherever they were saved: Caffe2 also keeps them in LMDB and LevelDB, which
// the formats cannot read for themselves.
#ifndef TAZZA_DATA_SAVED_H
#define TAZZA_DATA_SAVED_H

#include "formats/definition.h"

// As tz_definition_read and tz_definition_read_weights.
tazza_status tz_saved_read_model(tz_definition *definition, const char *path);
tazza_status tz_saved_read_weights(tz_definition *definition, const char *path);

#endif

#include <tazza/tazza.h>

#include "graph/tensor.h"

const char *tazza_version(void) {
    return TZ_VERSION;
}

const char *tazza_last_error(void) {
    return tz_error_message();
}

int64_t tazza_shape_count(const tazza_shape *shape) {
    return tz_shape_count(shape);
}

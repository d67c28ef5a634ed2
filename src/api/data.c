#include <tazza/data.h>

#include "data/idx.h"

tazza_status tazza_import_idx(const char *images, const char *labels, const char *database,
                              tazza_import_callback *callback, void *user) {
    return tz_import_idx(images, labels, database, callback, user);
}

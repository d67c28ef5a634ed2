// Takes the place of LMDB in a build configured without it.
#include "data/store/backend.h"

const tz_store_backend tz_lmdb_backend = {0};

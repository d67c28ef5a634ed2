// Takes the place of LevelDB in a build configured without it.
#include "data/store/backend.h"

const tz_store_backend tz_leveldb_backend = {0};

#ifndef TAZZA_BASE_POSIX_REFUSED_H
#define TAZZA_BASE_POSIX_REFUSED_H

#include <errno.h>
#include <string.h>

#include "base/error.h"

// Fails with the reason that errno gives.
static inline tazza_status refused(const char *action, const char *path) {
    return TZ_FAIL(TAZZA_ERROR_IO, "cannot %s '%s': %s", action, path, strerror(errno));
}

#endif

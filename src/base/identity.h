// Telling whether two names are of one file.
#ifndef TAZZA_BASE_IDENTITY_H
#define TAZZA_BASE_IDENTITY_H

#include <stdbool.h>

// False if either is missing.
bool tz_path_is_same(const char *a, const char *b);

#endif

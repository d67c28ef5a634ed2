// Tazza's C API. Calls that can fail return a tazza_status; tazza_last_error() gives the cause.
#ifndef TAZZA_TAZZA_H
#define TAZZA_TAZZA_H

#include <tazza/array.h>
#include <tazza/context.h>
#include <tazza/core.h>
#include <tazza/data.h>
#include <tazza/export.h>
#include <tazza/model.h>
#include <tazza/sequence.h>
#include <tazza/solver.h>

#endif

// The optimiser and the schedule of training without a solver file.
#ifndef TAZZA_TRAIN_TUNE_METHOD_H
#define TAZZA_TRAIN_TUNE_METHOD_H

#include <tazza/solver.h>

#include "base/text.h"
#include "formats/recipe.h"

// For a recipe whose net has its weights and whose epoch is known. Adds lines to `text`.
tazza_status tz_choose_method(const tazza_training *training, tz_recipe *recipe, tz_message *text);

#endif

#include <stdlib.h>

#include "api/handles.h"
#include "train/scalars.h"
#include "train/snapshot.h"
#include "train/tune/tuning.h"

struct tazza_solver {
    tz_machine machine;
    tz_tuning tuning; // under a solver file, just its trainer is used
    tz_scalar_paths scalars;
    bool spent; // it has run, or a failed resume has left its state half read
};

static tazza_status load(tazza_solver *solver, const tazza_context *context, const char *path,
                         const tazza_selection *selection) {
    tz_recipe *recipe = &solver->tuning.trainer.recipe;
    const tz_caffe_options options = tz_options_of(&recipe->arena, selection);
    TZ_TRY(tz_caffe_read_solver(path, &options, recipe));
    return tz_trainer_open(&solver->tuning.trainer, &tz_caffe_keeper, &context->notes);
}

static tazza_status conclude(tazza_solver **solver, const tazza_context *context,
                             tazza_status status) {
    status = status == TAZZA_OK ? tz_context_machine(context, &(*solver)->machine) : status;
    if (status != TAZZA_OK) {
        tazza_solver_free(*solver);
        *solver = NULL;
    }
    return status;
}

tazza_status tazza_solver_load(tazza_solver **solver, tazza_context *context, const char *path,
                               const tazza_selection *selection) {
    *solver = calloc(1, sizeof **solver);
    if (!*solver)
        return TZ_OUT_OF_MEMORY();
    return conclude(solver, context, load(*solver, context, path, selection));
}

tazza_training tazza_training_defaults(void) {
    return (tazza_training){.holdout = -1,
                            .blank = -1,
                            .rate = -1,
                            .head_rate = -1,
                            .momentum = -1,
                            .decay = -1,
                            .clip = -1,
                            .warm_up = -1,
                            .step = -1,
                            .gamma = -1,
                            .epochs = -1,
                            .batch = -1,
                            .seed = -1,
                            .classes = -1};
}

static tazza_status settle(tazza_solver *solver, const tazza_context *context,
                           const tazza_training *training) {
    tz_tuning *tuning = &solver->tuning;
    tz_arena *arena = &tuning->trainer.recipe.arena;
    TZ_TRY(tz_tuning_open(tuning, training, &context->notes));
    solver->scalars =
        (tz_scalar_paths){tz_arena_format(arena, "%s.csv", tuning->results.prefix),
                          tz_arena_format(arena, "%s.tensorboard", tuning->results.prefix)};
    return tz_arena_status(arena);
}

tazza_status tazza_solver_new(tazza_solver **solver, tazza_context *context,
                              const tazza_training *training) {
    *solver = calloc(1, sizeof **solver);
    if (!*solver)
        return TZ_OUT_OF_MEMORY();
    return conclude(solver, context, settle(*solver, context, training));
}

const char *tazza_solver_describe(const tazza_solver *solver) {
    return solver->tuning.description.text;
}

void tazza_solver_free(tazza_solver *solver) {
    if (!solver)
        return;
    tz_tuning_close(&solver->tuning);
    tz_workers_free(solver->machine.workers);
    free(solver);
}

static tazza_status check_fresh(const tazza_solver *solver) {
    return solver->spent ? TZ_INVALID("this solver has been used; load it again") : TAZZA_OK;
}

void tazza_solver_set_weight_options(tazza_solver *solver, const tazza_weight_options *options) {
    solver->tuning.trainer.weight_options = *options;
}

tazza_status tazza_solver_load_weights(tazza_solver *solver, const char *path) {
    TZ_TRY(check_fresh(solver));
    if (solver->tuning.trainer.keeper != &tz_caffe_keeper)
        return TZ_INVALID("without a solver file, the weights are given with the model");
    return tz_snapshot_load_weights(&solver->tuning.trainer, path,
                                    &solver->tuning.trainer.weight_options);
}

tazza_status tazza_solver_resume(tazza_solver *solver, const char *state_path) {
    TZ_TRY(check_fresh(solver));
    tz_trainer *trainer = &solver->tuning.trainer;
    tz_arena scratch = {0};
    const tazza_status status = trainer->keeper->resume(trainer, &scratch, state_path);
    tz_arena_free(&scratch);
    solver->spent = status != TAZZA_OK;
    return status;
}

tazza_status tazza_solver_log_scalars(tazza_solver *solver, const char *csv,
                                      const char *tensorboard) {
    tz_arena *arena = &solver->tuning.trainer.recipe.arena;
    tz_scalar_paths *paths = &solver->scalars;
    paths->csv = csv ? tz_arena_format(arena, "%s", csv) : paths->csv;
    paths->tensorboard =
        tensorboard ? tz_arena_format(arena, "%s", tensorboard) : paths->tensorboard;
    return tz_arena_status(arena);
}

tazza_status tazza_solver_run(tazza_solver *solver, tazza_event_callback *callback, void *user) {
    TZ_TRY(check_fresh(solver));
    solver->spent = true;
    return tz_train_logging(&solver->tuning.trainer, &solver->machine, &solver->scalars,
                            &(tz_listener){callback, user});
}

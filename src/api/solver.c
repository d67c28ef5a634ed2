#include <stdlib.h>

#include "api/handles.h"
#include "train/scalars.h"
#include "train/snapshot.h"

struct tazza_solver {
    tz_machine machine;
    tz_trainer trainer;
    tz_scalar_paths scalars;
    bool spent; // it has run, or a failed resume has left its state half read
};

static tazza_status load(tazza_solver *solver, const tazza_context *context, const char *path,
                         const tazza_selection *selection) {
    tz_recipe *recipe = &solver->trainer.recipe;
    const tz_caffe_options options = tz_options_of(&recipe->arena, selection);
    TZ_TRY(tz_caffe_read_solver(path, &options, recipe));
    TZ_TRY(tz_trainer_open(&solver->trainer, &tz_caffe_keeper, &context->notes));
    return tz_context_machine(context, &solver->machine);
}

tazza_status tazza_solver_load(tazza_solver **solver, tazza_context *context, const char *path,
                               const tazza_selection *selection) {
    *solver = calloc(1, sizeof **solver);
    if (!*solver)
        return TZ_OUT_OF_MEMORY();
    const tazza_status status = load(*solver, context, path, selection);
    if (status != TAZZA_OK) {
        tazza_solver_free(*solver);
        *solver = NULL;
    }
    return status;
}

void tazza_solver_free(tazza_solver *solver) {
    if (!solver)
        return;
    tz_trainer_close(&solver->trainer);
    tz_workers_free(solver->machine.workers);
    free(solver);
}

static tazza_status check_fresh(const tazza_solver *solver) {
    return solver->spent ? TZ_INVALID("this solver has been used; load it again") : TAZZA_OK;
}

void tazza_solver_set_weight_options(tazza_solver *solver, const tazza_weight_options *options) {
    solver->trainer.weight_options = *options;
}

tazza_status tazza_solver_load_weights(tazza_solver *solver, const char *path) {
    TZ_TRY(check_fresh(solver));
    return tz_snapshot_load_weights(&solver->trainer, path, &solver->trainer.weight_options);
}

tazza_status tazza_solver_resume(tazza_solver *solver, const char *state_path) {
    TZ_TRY(check_fresh(solver));
    const tazza_status status = solver->trainer.keeper->resume(&solver->trainer, state_path);
    solver->spent = status != TAZZA_OK;
    return status;
}

tazza_status tazza_solver_log_scalars(tazza_solver *solver, const char *csv, const char *tensorboard) {
    tz_arena *arena = &solver->trainer.recipe.arena;
    tz_scalar_paths *paths = &solver->scalars;
    paths->csv = csv ? tz_arena_format(arena, "%s", csv) : paths->csv;
    paths->tensorboard = tensorboard ? tz_arena_format(arena, "%s", tensorboard) : paths->tensorboard;
    return tz_arena_status(arena);
}

tazza_status tazza_solver_run(tazza_solver *solver, tazza_event_callback *callback, void *user) {
    TZ_TRY(check_fresh(solver));
    solver->spent = true;
    return tz_train_logging(&solver->trainer, &solver->machine, &solver->scalars, &(tz_listener){callback, user});
}

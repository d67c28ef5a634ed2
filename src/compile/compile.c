#include "compile/compile.h"

#include "compile/passes.h"

tazza_status tz_compile_forward(const tz_device *device, const tz_graph *source, tz_values outputs,
                                bool training, tz_graph *graph) {
    const tz_compiler_pass *prune = training ? &tz_pass_prune_keeping_writes : &tz_pass_prune;
    TZ_TRY(tz_rewrite_graph(prune, device, source, outputs, graph));
    const tz_compiler_pass *const passes[] = {&tz_pass_transposes, &tz_pass_activations, prune,
                                              &tz_pass_simplify};
    for (int i = 0; device->optimises && i < TZ_COUNT(passes); i++)
        TZ_TRY(tz_run_pass(passes[i], device, graph));
    return TAZZA_OK;
}

tazza_status tz_compile_finish(const tz_device *device, tz_graph *graph) {
    static const tz_compiler_pass *const passes[] = {
        &tz_pass_lower,     &tz_pass_fuse,   &tz_pass_absorb,  &tz_pass_join,
        &tz_pass_recompute, &tz_pass_layout, &tz_pass_schedule};
    TZ_TRY(tz_graph_status(graph));
    for (int i = 0; device->optimises && i < TZ_COUNT(passes); i++)
        TZ_TRY(tz_run_pass(passes[i], device, graph));
    return TAZZA_OK;
}

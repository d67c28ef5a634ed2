#include "support/recorded.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/folder.h"
#include "base/text.h"
#include "compile/autodiff.h"
#include "cpu/device.h"
#include "formats/npy.h"
#include "formats/translate/translate.h"
#include "ops/arithmetic.h"
#include "support/check.h"
#include "train/learner.h"

// Expected values that are all smaller than this are rounding errors.
static const double NEGLIGIBLE = 1e-2;

typedef struct entry {
    const char *folder, *name; // the folder is "" for a file directly in its case
    tz_bytes contents;
    tz_tensor array;
} entry;

typedef struct recorded_case {
    const char *name;
    TZ_LIST(entry) entries;
} recorded_case;

// One check of one case on one device.
typedef struct replay {
    const recorded_case *recorded;
    const char *folder;
    tz_machine machine;
    double tolerance;
    tz_arena arena;
    tz_definition definition;
    tz_net net;
    tz_graph graph;
    tz_learner learner; // only steps use more than its session
    tz_variable *histories;
} replay;

// NOLINTBEGIN(bugprone-macro-parentheses): it declares the name
#define EACH(e, r, its_folder)                                                                     \
    for (const entry *e = next_in(r, its_folder, NULL); e; e = next_in(r, its_folder, e))
// NOLINTEND(bugprone-macro-parentheses)

static const entry *next_in(const replay *r, const char *folder, const entry *after) {
    const entry *first = r->recorded->entries.items;
    for (const entry *e = after ? after + 1 : first; e < first + r->recorded->entries.count; e++)
        if (strcmp(e->folder, folder) == 0)
            return e;
    return NULL;
}

static const entry *find(const replay *r, const char *folder, const char *name) {
    EACH (e, r, folder)
        if (strcmp(e->name, name) == 0)
            return e;
    return NULL;
}

static tazza_status compare(const replay *r, const entry *expected, const tazza_shape *shape,
                            const float *got) {
    if (!tz_shape_equal(shape, &expected->array.shape))
        return TZ_INVALID("%s/%s is %s, not %s", expected->folder, expected->name, TZ_SHAPE(shape),
                          TZ_SHAPE(&expected->array.shape));
    const double error =
        relative_error(got, expected->array.data, tz_shape_count(shape), NEGLIGIBLE);
    return error <= r->tolerance
               ? TAZZA_OK
               : TZ_INVALID("%s/%s is off by %g", expected->folder, expected->name, error);
}

// With a `step`, the array is that part of the entry's first axis.
static tazza_tensor array_of(const entry *e, int step) {
    tazza_tensor array = {e->array.shape, e->array.data};
    if (step < 0)
        return array;
    memmove(array.shape.dims, array.shape.dims + 1, (size_t)--array.shape.rank * sizeof(int64_t));
    array.data = tz_floats(&e->array) + step * tz_row_size(&e->array);
    return array;
}

static tazza_status open_net(replay *r, bool training, const char *inputs, int step) {
    EACH (e, r, "")
        if (!e->array.data)
            TZ_TRY(tz_file_write(tz_path_under(&r->arena, r->folder, e->name), &e->contents, 1));
    TZ_TRY(tz_definition_read(&r->definition, tz_path_under(&r->arena, r->folder, "model")));
    if (!r->definition.format)
        return TZ_INVALID("the model is in no known format");
    if (find(r, "", "weights"))
        TZ_TRY(tz_definition_read_weights(&r->definition,
                                          tz_path_under(&r->arena, r->folder, "weights")));
    tz_translation_request request = {.training = training};
    EACH (e, r, inputs)
        TZ_PUSH(&r->arena, request.given, (tz_given){e->name, array_of(e, step)});
    TZ_TRY(tz_translate(&r->definition, &request, &r->net));
    tz_net_fill(&r->net, 0);
    return tz_net_check(&r->net);
}

static void give(replay *r, const tz_graph *graph, const char *folder, int step) {
    TZ_EACH (i, graph->inputs) {
        const entry *e = find(r, folder, graph->inputs.items[i]->name);
        const tazza_tensor array = e ? array_of(e, step) : (tazza_tensor){0};
        if (e)
            tz_session_give(&r->learner.session, i, &array.shape, array.data);
    }
}

static tazza_status find_blobs(replay *r, const char *folder, tz_blobs *blobs) {
    EACH (e, r, folder) {
        const tz_blob *blob = NULL;
        TZ_TRY(tz_net_find_blob(&r->net, e->name, &blob));
        TZ_PUSH(&r->arena, *blobs, blob);
    }
    return TAZZA_OK;
}

static tazza_status run_and_compare(replay *r, const char *inputs, const char *outputs) {
    tz_session *session = &r->learner.session;
    give(r, &r->net.graph, inputs, -1);
    TZ_TRY(tz_session_run(session, NULL));
    TZ_EACH (i, session->blobs) {
        const tazza_score *score = &session->scores[i];
        const entry *expected = find(r, outputs, score->name);
        if (!expected)
            return TZ_INVALID("%s/%s is missing", outputs, score->name);
        TZ_TRY(compare(r, expected, &score->tensor.shape, score->tensor.data));
    }
    return TAZZA_OK;
}

static tazza_status check_outputs(replay *r) {
    TZ_TRY(open_net(r, false, "input", -1));
    tz_session_request request = {&r->net};
    TZ_TRY(find_blobs(r, "output", &request.blobs));
    TZ_TRY(tz_session_open(&r->learner.session, &r->machine, &request));
    TZ_TRY(run_and_compare(r, "input", "output"));
    if (!next_in(r, "other_input", NULL))
        return TAZZA_OK;
    if (r->net.is_pinned)
        return TZ_INVALID("the net is pinned to its first shapes");
    return run_and_compare(r, "other_input", "other_output");
}

static tz_parameter *find_parameter(const replay *r, const char *name) {
    TZ_EACH (i, r->net.parameters)
        if (strcmp(r->net.parameters.items[i]->name, name) == 0)
            return r->net.parameters.items[i];
    return NULL;
}

static tz_value *find_source(const replay *r, const char *name) {
    TZ_EACH (i, r->net.inputs)
        if (strcmp(r->graph.inputs.items[i]->name, name) == 0)
            return r->graph.inputs.items[i];
    const tz_parameter *parameter = find_parameter(r, name);
    return parameter ? r->graph.variables.items[parameter->index] : NULL;
}

// The seeds become the graph's last inputs.
static tz_value *add_seeded_loss(replay *r) {
    const tz_session *session = &r->learner.session;
    tz_graph *graph = &r->graph;
    tz_value *loss = session->has_loss ? graph->outputs.items[session->blobs.count] : NULL;
    TZ_EACH (i, session->blobs) {
        tz_value *output = graph->outputs.items[i];
        tz_value *seeded = tz_multiplied(
            graph, output,
            tz_graph_input(graph, "(seed)", &(tz_tensor){.shape = output->declared.shape}));
        loss = tz_add_to(graph, loss, TZ_APPLY(graph, &tz_op_sum_to, NULL, seeded));
    }
    return loss;
}

static tazza_status check_gradients(replay *r) {
    tz_session *session = &r->learner.session;
    tz_graph *graph = &r->graph;
    TZ_TRY(open_net(r, true, "input", -1));
    tz_session_request request = {&r->net, .with_loss = true, .training = true};
    TZ_TRY(find_blobs(r, "seed", &request.blobs));
    TZ_TRY(tz_session_begin(session, &r->machine, &request, graph));
    tz_values sources = {0};
    EACH (e, r, "gradient") {
        if (!find_source(r, e->name))
            return TZ_INVALID("the net has no input or weight '%s'", e->name);
        TZ_PUSH(&r->arena, sources, find_source(r, e->name));
    }
    tz_value **gradients = TZ_NEW(&r->arena, tz_value *, sources.count), *loss = add_seeded_loss(r);
    if (!loss)
        return TZ_INVALID("there is neither a loss nor a seed");
    TZ_TRY(tz_differentiate(graph, loss, sources.items, sources.count, gradients));
    int output = graph->outputs.count, input = r->net.inputs.count;
    TZ_EACH (i, sources)
        tz_graph_output(graph, gradients[i]
                                   ? gradients[i]
                                   : TZ_APPLY(graph, &tz_op_fill, &(float){0}, sources.items[i]));
    TZ_TRY(tz_session_compile(session, &r->machine, graph));
    give(r, &r->net.graph, "input", -1);
    EACH (e, r, "seed")
        tz_session_give(session, input++, &e->array.shape, e->array.data);
    TZ_TRY(tz_session_run(session, NULL));
    EACH (e, r, "gradient") {
        const tz_tensor *gradient = tz_executor_output(session->executor, output++);
        TZ_TRY(compare(r, e, &gradient->shape, gradient->data));
    }
    return TAZZA_OK;
}

static tazza_status check_steps(replay *r) {
    const entry *steps = find(r, "", "steps");
    TZ_TRY(open_net(r, true, "step_input", 0));
    TZ_TRY(tz_parameter_states_new(&r->arena, &r->net, r->net.parameters.count, &r->histories));
    TZ_TRY(tz_learner_open(&r->learner, &r->machine, &r->net,
                           &(tz_optimiser){TZ_SGD, .clip = -1, .batches = 1}, r->histories));
    for (int step = 0; step < steps->array.shape.dims[0]; step++) {
        give(r, &r->net.graph, "step_input", step);
        float settings[TZ_STEP_SETTINGS] = {0};
        memcpy(settings, array_of(steps, step).data, TZ_EPSILON * sizeof(float));
        TZ_TRY(tz_learner_step(&r->learner, step, settings, NULL, &(float){0}));
    }
    EACH (e, r, "trained") {
        const tz_stored *stored = tz_definition_find(&r->definition, e->name);
        if (!stored)
            return TZ_INVALID("the model has no weight '%s'", e->name);
        const tz_tensor *trained = &stored->weight.variable.tensor;
        TZ_TRY(compare(r, e, &trained->shape, trained->data));
    }
    return TAZZA_OK;
}

// Gives how many of its checks fail.
static int check_case(const replay *setting) {
    static const struct {
        const char *folder;
        tazza_status (*run)(replay *r);
    } checks[] = {
        {"output", check_outputs}, {"gradient", check_gradients}, {"trained", check_steps}};
    int tried = 0, failed = 0;
    for (int i = 0; i < TZ_COUNT(checks); i++) {
        replay r = *setting;
        if (!next_in(&r, checks[i].folder, NULL))
            continue;
        tried++;
        describe_case("%s", r.recorded->name);
        if (checks[i].run(&r) != TAZZA_OK) {
            print_error("%s, %s on %s: %s\n", r.recorded->name, checks[i].folder,
                        r.machine.device->name, tz_error_message());
            failed++;
        }
        tz_learner_close(&r.learner);
        tz_parameter_states_free(r.net.parameters.count, r.histories);
        tz_graph_free(&r.graph);
        tz_net_free(&r.net);
        tz_definition_free(&r.definition);
        tz_arena_free(&r.arena);
    }
    if (!tried)
        FAIL_TEST("the case %s expects nothing", setting->recorded->name);
    return failed;
}

typedef TZ_LIST(recorded_case) recorded_cases;

// Cuts the text at its first slash, and gives the rest; NULL if it has none.
static char *after_slash(char *text) {
    char *slash = strchr(text, '/');
    if (slash)
        *slash++ = 0;
    return slash;
}

static recorded_cases read_cases(tz_arena *arena, const char *path) {
    enum { BLOCK = 512, NAME_SIZE = 100, SIZE_AT = 124 };
    gzFile file = gzopen(path, "rb");
    if (!file)
        FAIL_TEST("cannot open %s", path);
    recorded_cases cases = {0};
    for (char header[BLOCK]; gzread(file, header, BLOCK) == BLOCK && *header;) {
        const int64_t size = strtol(header + SIZE_AT, NULL, 8), padded = tz_round_up(size, BLOCK);
        uint8_t *data = TZ_NEW(arena, uint8_t, padded + 1);
        assert_int_equal(gzread(file, data, (unsigned)padded), padded);
        char *name = tz_arena_copy(arena, header, NAME_SIZE);
        entry e = {.contents = {data, (size_t)size}};
        if (tz_ends_with(name, ".npy")) {
            *strrchr(name, '.') = 0;
            OK(tz_npy_parse(arena, e.contents, &e.array));
        }
        char *within = after_slash(name), *last = within ? after_slash(within) : NULL;
        e.folder = last ? within : "";
        e.name = last ? last : within;
        if (!cases.count || strcmp(cases.items[cases.count - 1].name, name) != 0)
            TZ_PUSH(arena, cases, (recorded_case){name});
        TZ_PUSH(arena, cases.items[cases.count - 1].entries, e);
    }
    gzclose(file);
    return cases;
}

void check_recording(const char *path, double tolerance) {
    tz_arena arena = {0};
    const recorded_cases cases = read_cases(&arena, tz_path_under(&arena, FIXTURES, path));
    tz_private_folder folder = {0};
    OK(tz_private_folder_open(&arena, &folder));
    tz_cpu cpu;
    OK(tz_cpu_describe(&cpu));
    const tz_device devices[] = {tz_reference_device, tz_cpu_device(&cpu)};
    replay setting = {.folder = folder.path, .tolerance = tolerance};
    OK(tz_workers_new(&setting.machine.workers, 1));
    int failed = 0;
    for (int i = 0; i < cases.count * TZ_COUNT(devices); i++) {
        setting.recorded = &cases.items[i / TZ_COUNT(devices)];
        setting.machine.device = &devices[i % TZ_COUNT(devices)];
        failed += check_case(&setting);
    }
    tz_workers_free(setting.machine.workers);
    tz_private_folder_close(&folder);
    tz_arena_free(&arena);
    if (failed || !cases.count)
        FAIL_TEST("%d checks of the %d cases in %s fail", failed, cases.count, path);
}

// SolverParameter.
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "formats/caffe/rules.h"
#include "formats/hdf5.h"

#define FAIL(message, status, ...) tz_proto_fail((message)->file, 0, status, __VA_ARGS__)
#define INVALID(message, ...) FAIL(message, TAZZA_ERROR_INVALID, __VA_ARGS__)

static void read_schedule(tz_proto *m, tz_schedule *s) {
    static const char *const policies[] = {"fixed",     "step", "exp",     "inv",
                                           "multistep", "poly", "sigmoid", NULL};
    const int policy = tz_proto_choice(m, "lr_policy", 8, policies, -1);
    s->policy = policy < 0 ? TZ_RATE_FIXED : (tz_rate_policy)policy;
    s->name = policies[s->policy];
    s->base = tz_proto_float(m, "base_lr", 5, 0);
    s->gamma = tz_proto_float(m, "gamma", 9, 0);
    s->power = tz_proto_float(m, "power", 10, 0);
    s->step_size = tz_proto_int(m, "stepsize", 13, 0, 0);
    s->last_iteration = tz_proto_int(m, "max_iter", 7, 0, 0);
    const tz_integers milestones = tz_proto_integers(m, "stepvalue", 34, 0, INT32_MAX);
    s->milestones = milestones.items;
    s->milestone_count = milestones.count;
    if (policy < 0)
        INVALID(m, "lr_policy must be given; \"fixed\" keeps the rate constant");
    if (s->policy == TZ_RATE_STEP && s->step_size == 0)
        INVALID(m, "the step policy needs a stepsize above 0");
}

// NVCaffe's warm-up and floor of the rate, and its policies for momentum and decay.
static void read_ramps(tz_proto *m, tz_schedule *s) {
    static const char *const momentum_policies[] = {"fixed", "poly", "opt", NULL};
    static const char *const decay_policies[] = {"fixed", "poly", NULL};
    s->warm_up = tz_proto_int(m, "rampup_interval", 41, 0, 0);
    s->first_rate = tz_proto_float(m, "rampup_lr", 42, 0);
    s->least_rate = tz_proto_float(m, "min_lr", 43, 0);
    const int policy = tz_proto_choice(m, "momentum_policy", 46, momentum_policies, 0);
    s->momentum_follows_rate = policy == 2;
    s->momentum = (tz_ramp){tz_proto_float(m, "momentum", 11, 0),
                            tz_proto_float(m, "max_momentum", 47, policy == 2 ? INFINITY : 0.99F),
                            tz_proto_float(m, "momentum_power", 48, 1)};
    s->decay = (tz_ramp){tz_proto_float(m, "weight_decay", 12, 0),
                         tz_proto_float(m, "max_weight_decay", 56, 0),
                         tz_proto_float(m, "weight_decay_power", 53, 1)};
    s->momentum.power = policy == 1 ? s->momentum.power : 0;
    s->decay.power =
        tz_proto_choice(m, "weight_decay_policy", 52, decay_policies, 0) ? s->decay.power : 0;
}

static void read_larc(tz_proto *m, tz_optimiser *o) {
    static const char *const policies[] = {"scale", "clip", NULL};
    const float trust = tz_proto_float(m, "larc_eta", 51, 0.001F);
    o->trust = tz_proto_bool(m, "larc", 49, false) ? trust : 0;
    o->trust_caps = tz_proto_choice(m, "larc_policy", 50, policies, 0) == 1;
    if (tz_proto_bool(m, "larc_turbo", 55, false))
        FAIL(m, TAZZA_ERROR_UNSUPPORTED, "larc_turbo is not supported");
    if (o->trust != 0 && o->rule != TZ_SGD)
        INVALID(m, "larc goes with the SGD solver only");
}

static void read_optimiser(tz_proto *m, const tz_schedule *s, tz_optimiser *o) {
    // In the order of tz_update_rule.
    static const char *const types[] = {"SGD",      "Nesterov", "AdaGrad", "RMSProp",
                                        "AdaDelta", "Adam",     NULL};
    static const char *const penalties[] = {"L2", "L1", NULL};
    const int old_type = tz_proto_choice(m, "solver_type", 30, types, -1);
    const int type = tz_proto_choice(m, "type", 40, types, (int)tz_max(old_type, TZ_SGD));
    const float momentum = s->momentum.start,
                second_momentum = tz_proto_float(m, "momentum2", 39, 0.999F);
    const float rms_decay = tz_proto_float(m, "rms_decay", 38, 0.99F);
    o->rule = (tz_update_rule)type;
    o->keep = type == TZ_ADAM ? second_momentum : type == TZ_RMSPROP ? rms_decay : momentum;
    o->epsilon = tz_proto_float(m, "delta", 31, 1e-8F);
    o->l1 = tz_proto_choice(m, "regularization_type", 29, penalties, 0) == 1;
    o->clip = tz_proto_float(m, "clip_gradients", 35, -1);
    o->batches = tz_proto_int(m, "iter_size", 36, 1, 1);
    read_larc(m, o);
    if (old_type >= 0 && old_type != type)
        INVALID(m, "type and solver_type disagree");
    if ((type == TZ_ADAGRAD || type == TZ_RMSPROP) && momentum != 0)
        INVALID(m, "the %s solver takes no momentum", types[type]);
    if (type >= TZ_RMSPROP && !(o->keep >= 0 && o->keep < 1 && momentum < 1))
        INVALID(m, "momentum, momentum2 and rms_decay must be at least 0 and below 1");
    if (type >= TZ_ADAGRAD && (s->momentum.power != 0 || s->momentum_follows_rate))
        INVALID(m, "momentum_policy goes with the SGD and Nesterov solvers only");
}

// A solver is NVCaffe's if it or its net has one of that fork's fields.
static void follow_nvcaffe(tz_proto *m, tz_recipe *r) {
    static const char *const own[] = {"rampup_interval",          "min_lr", "momentum_policy",
                                      "weight_decay_policy",      "larc",   "solver_data_type",
                                      "store_blobs_in_old_format"};
    bool found = r->net.dialect != NULL;
    for (int i = 0; i < TZ_COUNT(own); i++)
        found |= tz_proto_find(m, own[i]) != NULL;
    if (found && !tz_proto_find(m, "test_initialization"))
        r->test_first = false;
    if (found && r->optimiser.rule == TZ_ADAM && r->optimiser.epsilon < 1e-4F) {
        r->optimiser.epsilon = 1e-4F;
        tz_net_note(&r->net, "as in NVCaffe, Adam's delta is at least 0.0001");
    }
}

// A missing prefix, or one that names a folder, takes the solver file's stem.
static const char *snapshot_prefix(tz_proto *m, tz_arena *arena) {
    const char *path = m->file->path, *name = tz_path_name(path), *dot = strrchr(name, '.');
    const int stem = (int)(dot ? dot - name : (ptrdiff_t)strlen(name));
    const char *prefix = tz_proto_path(m, "snapshot_prefix", 15, "");
    if (!*prefix)
        return tz_arena_text(arena, path, (size_t)(name - path + stem));
    const bool has_separator = !*tz_path_name(prefix);
    if (!has_separator &&
        (m->file->status != TAZZA_OK || tz_path_probe(prefix, NULL) != TZ_PATH_FOLDER))
        return prefix;
    return tz_arena_format(arena, "%s%s%.*s", prefix, has_separator ? "" : "/", stem, name);
}

static void read_reporting(tz_proto *m, tz_recipe *r) {
    static const char *const formats[] = {"HDF5", "BINARYPROTO", NULL};
    static const char *const modes[] = {"CPU", "GPU", NULL};
    static const char *const precisions[] = {"DOUBLE", "FLOAT", "FLOAT16", NULL};
    // The last three score detectors, whose layers say for themselves that they are not supported.
    static const char *const idle[] = {
        "device_id", "debug_info", "layer_wise_reduce",    "store_blobs_in_old_format",
        "eval_type", "ap_version", "show_per_class_result"};
    r->display_interval = tz_proto_int(m, "display", 6, 0, 0);
    r->smoothed_losses = tz_proto_int(m, "average_loss", 33, 1, 1);
    r->test_interval = tz_proto_int(m, "test_interval", 4, 0, 0);
    r->test_first = tz_proto_bool(m, "test_initialization", 32, true);
    r->report_test_loss = tz_proto_bool(m, "test_compute_loss", 19, false);
    r->snapshot_interval = tz_proto_int(m, "snapshot", 14, 0, INT32_MIN);
    r->snapshot_last = tz_proto_bool(m, "snapshot_after_train", 28, true);
    r->snapshot_prefix = snapshot_prefix(m, &r->arena);
    r->snapshot_as_hdf5 = tz_proto_choice(m, "snapshot_format", 37, formats, 1) == 0;
    if (r->snapshot_as_hdf5 && !tz_hdf5_version())
        FAIL(m, TAZZA_ERROR_UNSUPPORTED,
             "snapshot_format is HDF5, which this build lacks; see 'tazza doctor'");
    if (tz_proto_bool(m, "snapshot_diff", 16, false))
        tz_net_note(&r->net, "snapshot_diff has no effect: snapshots hold no gradients");
    if (tz_proto_int(m, "test_and_snapshot_last_epochs", 54, 0, 0))
        tz_net_note(
            &r->net,
            "test_and_snapshot_last_epochs has no effect: test_interval and snapshot decide");
    if (tz_proto_choice(m, "solver_data_type", 44, precisions, 1) != 1)
        tz_net_note(&r->net, "the solver asks for NVCaffe's FLOAT16 or DOUBLE, and runs in fp32");
    r->wants_gpu = tz_proto_choice(m, "solver_mode", 17, modes, 0) == 1;
    r->seed = tz_field_integer(m, tz_proto_one(m, "random_seed", 20), -1, INT64_MIN, INT64_MAX);
    TZ_PROTO_EACH (field, m, "weights", 42)
        TZ_PUSH(&r->arena, r->weights, tz_field_path(m, field, ""));
    for (int i = 0; i < TZ_COUNT(idle); i++)
        tz_proto_ignore(m, idle[i], 0);
}

// A net is a field of the solver that holds either its path or its whole text.
typedef TZ_LIST(tz_proto_field *) net_fields;

static void add_nets(tz_proto *m, net_fields *nets, const char *name, uint32_t number) {
    TZ_PROTO_EACH (field, m, name, number)
        TZ_PUSH(m->file->arena, *nets, field);
    tz_proto_ignore(m, name, number); // the net's own import checks it
}

// Paths are relative to the working folder, as in Caffe.
static tazza_status import_net(tz_proto *solver, tz_proto_field *field,
                               const tz_caffe_options *options, tz_net *net) {
    if (field->message) {
        tz_proto_mark_all(field->message, false);
        return tz_caffe_import_net(field->message, options, net);
    }
    const char *path = tz_field_path(solver, field, "");
    if (tz_path_probe(path, NULL) == TZ_PATH_MISSING)
        return tz_proto_fail(solver->file, field->line, TAZZA_ERROR_IO,
                             "%s (paths are relative to the working folder)", tz_error_message());
    return tz_caffe_read_net(path, options, net);
}

// The problems of all nets. A layer that several of them have is listed once.
typedef struct problems {
    tazza_status status;
    tz_message text;
} problems;

static void gather_problems(problems *all, tz_arena *arena, tazza_status status,
                            const tz_net *net) {
    status = status == TAZZA_OK ? tz_net_check(net) : status;
    const tz_names lines = tz_split(arena, status == TAZZA_OK ? "" : tz_error_message(), '\n');
    TZ_EACH (i, lines)
        if (!strstr(all->text.text, lines.items[i]))
            tz_message_add(&all->text, "%s%s", all->text.length ? "\n" : "", lines.items[i]);
    all->status = all->status == TAZZA_OK ? status : all->status;
}

static const tz_caffe_state TESTING = {.phase_is_default = true};

typedef struct net_plan {
    net_fields training, testing;
    tz_integers test_batches;
    tz_caffe_state train_state;
    TZ_LIST(tz_caffe_state) test_states;
} net_plan;

static net_plan read_net_plan(tz_proto *m, tz_caffe_state asked) {
    net_plan plan = {.test_batches = tz_proto_integers(m, "test_iter", 3, 0, INT32_MAX)};
    add_nets(m, &plan.training, "net_param", 25);
    add_nets(m, &plan.training, "net", 24);
    tz_proto_field *generic = plan.training.count ? plan.training.items[0] : NULL;
    add_nets(m, &plan.training, "train_net_param", 21);
    add_nets(m, &plan.training, "train_net", 1);
    add_nets(m, &plan.testing, "test_net_param", 22);
    add_nets(m, &plan.testing, "test_net", 2);
    for (int i = plan.testing.count; generic && i < plan.test_batches.count; i++)
        TZ_PUSH(m->file->arena, plan.testing, generic);

    asked.training = asked.phase_is_default = true;
    plan.train_state = tz_caffe_merge_state(asked, tz_proto_child(m, "train_state", 26));
    plan.train_state.level = asked.has_level ? asked.level : plan.train_state.level;

    TZ_PROTO_EACH (field, m, "test_state", 27)
        TZ_PUSH(m->file->arena, plan.test_states,
                tz_caffe_merge_state(TESTING, tz_proto_open(m, field)));

    if (plan.training.count != 1)
        INVALID(m, "exactly one of net, net_param, train_net and train_net_param must be given");
    if (plan.testing.count != plan.test_batches.count)
        INVALID(m, "there are %d test nets, but test_iter is given %d times", plan.testing.count,
                plan.test_batches.count);
    if (plan.test_states.count && plan.test_states.count != plan.testing.count)
        INVALID(m, "test_state must be given once for each test net, or not at all");
    return plan;
}

tazza_status tz_caffe_read_solver(const char *path, const tz_caffe_options *options,
                                  tz_recipe *recipe) {
    tz_proto *m = NULL;
    TZ_TRY(tz_proto_read_text(&recipe->arena, path, &m));
    if (tz_proto_find(m, "layer") || tz_proto_find(m, "layers"))
        return INVALID(m, "this is a net, and a solver file was expected");
    const net_plan plan = read_net_plan(m, options->state);
    read_schedule(m, &recipe->schedule);
    read_ramps(m, &recipe->schedule);
    read_optimiser(m, &recipe->schedule, &recipe->optimiser);
    read_reporting(m, recipe);
    if (plan.testing.count && recipe->test_interval == 0)
        INVALID(m, "test_iter is given, so test_interval must be above 0");
    TZ_TRY(tz_proto_check_used(m));
    recipe->tests = TZ_NEW(&recipe->arena, tz_test_plan, plan.testing.count);
    TZ_TRY(tz_arena_status(&recipe->arena));

    tz_caffe_options each = {.state = plan.train_state, .probe = options->probe};
    TZ_EACH (i, plan.training)
        TZ_TRY(import_net(m, plan.training.items[i], &each, &recipe->net));
    problems all = {0};
    gather_problems(&all, &recipe->arena, TAZZA_OK, &recipe->net);
    follow_nvcaffe(m, recipe);
    each.share_with = &recipe->net;
    for (int i = 0;
         i < tz_min(plan.testing.count, plan.test_batches.count) && m->file->status == TAZZA_OK;
         i++) {
        tz_test_plan *test = &recipe->tests[recipe->test_count++];
        test->batches = (int)plan.test_batches.items[i];
        each.state = plan.test_states.count ? plan.test_states.items[i] : TESTING;
        gather_problems(&all, &recipe->arena,
                        import_net(m, plan.testing.items[i], &each, &test->net), &test->net);
    }
    return all.status == TAZZA_OK ? TAZZA_OK : TZ_FAIL(all.status, "%s", all.text.text);
}

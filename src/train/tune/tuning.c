#include "train/tune/tuning.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "formats/mxnet/mxnet.h"
#include "formats/translate/layers.h"
#include "ops/arithmetic.h"
#include "ops/batch_norm.h"
#include "train/tune/freeze.h"
#include "train/tune/method.h"
#include "train/tune/objective.h"

// In the order of tz_loss_kind, and then the model's.
static const char *const LOSSES[] = {"cross_entropy", "squared", "sigmoid", "ctc", "own", NULL};
enum { OWN_LOSS = TZ_CTC_LOSS + 1 };

// What is settled on the way.
typedef struct choices {
    tz_tuning *tuning;
    const tazza_training *training;
    const tz_notes *notes;
    int loss;
    tz_objective objective;
    int64_t old_classes, classes;
    bool has_new_head;
    tz_head head;
    tz_map frozen;
} choices;

static tazza_status choose_loss(choices *c, tz_scores scores) {
    const tz_net *whole = &c->tuning->subject.whole;
    scores.classes = c->classes;
    c->objective = tz_usual_objective(&scores, &c->tuning->diet.training.source, whole);
    c->loss = whole->loss ? OWN_LOSS : (int)c->objective.kind;
    if (c->training->loss)
        TZ_TRY(tz_choose("loss", c->training->loss, LOSSES, &c->loss));
    if (c->loss == OWN_LOSS && !whole->loss)
        return TZ_INVALID("%s has no loss of its own", whole->path);
    if (c->training->blank >= 0 && c->loss != TZ_CTC_LOSS)
        return TZ_INVALID("a blank goes with the loss 'ctc' only");
    c->objective.kind = c->loss == OWN_LOSS ? c->objective.kind : (tz_loss_kind)c->loss;
    c->objective.blank = c->training->blank < 0 ? c->objective.blank : c->training->blank;
    return TAZZA_OK;
}

// Classes that have names are all that there are. Numbers alone may be a few of the model's, and
// one score may be for a quantity, or for two classes.
static int64_t classes_for(const tz_diet *diet, int64_t own) {
    const bool are_named = diet->training.source.classes.count > 0;
    if (diet->classes == 0 || (own == 1 && (!are_named || diet->classes == 2)))
        return own;
    return are_named ? diet->classes : tz_max(diet->classes, own);
}

// Only a model that Tazza has trained says what its classes are.
static bool has_other_names(tz_subject *subject, tz_names names) {
    tz_lines own = {0};
    if (!subject->companion.labels ||
        tz_file_read_lines(&subject->arena, subject->companion.labels, &own) != TAZZA_OK)
        return false;
    for (int i = 0; i < tz_min(own.count, names.count); i++)
        if (strcmp(own.items[i].text, names.items[i]) != 0)
            return true;
    return false;
}

static tazza_status choose_head(choices *c, const tz_scores *scores) {
    tz_subject *subject = &c->tuning->subject;
    const tz_diet *diet = &c->tuning->diet;
    const int asked = c->training->classes;
    c->old_classes = scores->classes;
    c->classes = asked < 0 ? classes_for(diet, scores->classes) : asked;
    c->has_new_head = asked >= 0 || c->classes != c->old_classes ||
                      (diet->classes && has_other_names(subject, diet->training.source.classes));
    if (c->classes == 0 || (c->classes > 1 && c->classes < diet->classes))
        return TZ_INVALID("the data has %" PRId64 " classes, which is more than %" PRId64,
                          diet->classes, c->classes);
    if (c->classes == 1 && diet->training.source.classes.count == 1)
        return TZ_INVALID("'%s' has just one class, so there is nothing to tell apart",
                          diet->training.source.path);
    TZ_TRY(tz_head_find(subject, scores->result->name, c->old_classes, &c->head));
    if (c->has_new_head && !c->head.parts.count)
        return TZ_INVALID("%s gives %" PRId64 " scores where %" PRId64
                          " are needed, and they come from no product or "
                          "convolution that a new one could replace",
                          subject->path, c->old_classes, c->classes);
    return TAZZA_OK;
}

// From the model as it is.
static tazza_status study(choices *c, tz_net *net) {
    tz_subject *subject = &c->tuning->subject;
    tz_diet *diet = &c->tuning->diet;
    tz_scores scores;
    TZ_TRY(tz_subject_build(subject, TZ_FOR_VALIDATION, NULL, net));
    TZ_TRY(tz_diet_fit(diet, subject, c->training, net));
    TZ_TRY(tz_scores_of(net, &diet->training.source, &scores));
    TZ_TRY(choose_head(c, &scores));
    TZ_TRY(choose_loss(c, scores));
    tz_subject_deploy(subject, scores.result->name);
    if (c->has_new_head)
        TZ_TRY(tz_head_replace(subject, &c->head, c->old_classes, c->classes));
    return tz_choose_frozen(subject, c->training, &c->head, &c->frozen);
}

static tazza_status build_fed(choices *c, tz_net_use use, const tz_source *source, tz_net *net) {
    tz_tuning *t = c->tuning;
    tz_net *first = &t->trainer.recipe.net;
    t->subject.options.source = source;
    tz_diet_give_shapes(&t->diet, source, source->batch, &t->subject);
    TZ_TRY(tz_subject_build(&t->subject, use, net == first ? NULL : first, net));
    TZ_TRY(tz_diet_attach(&t->diet, source, net));
    return use == TZ_WITH_OWN_LOSS ? TAZZA_OK : tz_add_objective(net, &c->objective);
}

static tazza_status build_training_net(choices *c) {
    const tz_portion *data = &c->tuning->diet.training;
    tz_recipe *recipe = &c->tuning->trainer.recipe;
    tz_net *net = &recipe->net;
    TZ_TRY(build_fed(c, c->loss == OWN_LOSS ? TZ_WITH_OWN_LOSS : TZ_FOR_ANOTHER_LOSS, &data->source,
                     net));
    // MXNet's losses are sums, and its optimisers divide by the batch's size.
    if (c->loss == OWN_LOSS && tz_subject_is(&c->tuning->subject, &tz_mxnet_format))
        net->loss = tz_scaled(&net->graph, net->loss, 1.F / (float)data->source.batch);
    if (!c->tuning->subject.prototxt && c->loss == OWN_LOSS)
        net->outputs.count = 0; // they are no figures
    tz_freeze(net, &c->frozen);
    recipe->epoch_iterations = (int)((data->samples - 1) / data->source.batch + 1);
    return tz_graph_status(&net->graph);
}

static tazza_status build_validation_net(choices *c) {
    tz_portion *data = &c->tuning->diet.validation;
    tz_recipe *recipe = &c->tuning->trainer.recipe;
    recipe->tests = TZ_NEW(&recipe->arena, tz_test_plan, 1);
    if (!data->samples || !recipe->tests)
        return tz_arena_status(&recipe->arena);
    tz_test_plan *test = &recipe->tests[recipe->test_count++];
    TZ_TRY(build_fed(c, TZ_FOR_VALIDATION, &data->source, &test->net));
    if (test->net.pins_batch) { // it takes no short batch
        int batch = data->source.batch;
        while (data->samples % batch != 0)
            batch--;
        tz_net_free(&test->net);
        TZ_TRY(tz_portion_set_batch(&c->tuning->diet, data, batch));
        TZ_TRY(build_fed(c, TZ_FOR_VALIDATION, &data->source, &test->net));
    }
    test->samples = data->samples;
    test->batches = (int)((data->samples - 1) / data->source.batch + 1);
    return TAZZA_OK;
}

// Caffe's running sums count as one batch from here on, so that they follow the new data soon.
static void lighten_statistics(const tz_graph *graph) {
    TZ_EACH (n, graph->nodes) {
        const tz_node *node = graph->nodes.items[n];
        const tz_value *third = node->op == &tz_op_running_moments ? node->inputs[2] : NULL;
        const float weight = third ? *tz_floats(&third->variable->tensor) : 0;
        for (int i = 0; third && weight > 1 && i < 3; i++) {
            tz_variable *sums = node->inputs[i]->variable;
            for (int64_t at = 0; at < tz_count(&sums->tensor); at++)
                tz_floats(&sums->tensor)[at] /= weight;
            sums->version++;
        }
    }
}

// A deployed model names no fillers, and products of zeros would never learn.
static void choose_fillers(const choices *c, const tz_net *net) {
    tz_message missing = {0};
    TZ_EACH (n, net->layers) {
        const tz_layer *layer = &net->layers.items[n];
        bool lacks = false;
        TZ_EACH (i, layer->parameters) {
            tz_parameter *parameter = layer->parameters.items[i];
            const tazza_shape *shape = &parameter->value->declared.shape;
            lacks |= parameter->weight->state != TZ_LOADED;
            if (shape->rank > 1 && parameter->filler.kind == TZ_FILL_CONSTANT &&
                parameter->filler.center == 0)
                parameter->filler = tz_usual_filler(shape);
        }
        if (lacks && tz_map_get(&c->tuning->subject.afresh, layer->name) < 0)
            tz_message_add(&missing, "%s%s", missing.length ? ", " : "", layer->name);
    }
    if (!c->tuning->subject.has_weights)
        return;
    if (missing.length)
        tz_note(c->notes, "these layers got no weights, and start afresh: %s", missing.text);
    if (c->has_new_head)
        tz_head_set_fillers(&c->head, net);
}

static tazza_status build_nets(choices *c) {
    tz_tuning *t = c->tuning;
    tz_recipe *recipe = &t->trainer.recipe;
    TZ_TRY(build_training_net(c));
    TZ_TRY(build_validation_net(c));
    tz_diet_give_shapes(&t->diet, &t->diet.training.source, 1, &t->subject);
    TZ_TRY(tz_subject_build(&t->subject, TZ_FOR_SAVING, &recipe->net, &t->results.net));
    tz_net *nets[] = {&recipe->net, &t->results.net, &recipe->tests[0].net};
    TZ_TRY(tz_subject_load(&t->subject, (tz_nets){nets, 2 + recipe->test_count},
                           &c->training->weight_options, c->notes));
    lighten_statistics(&recipe->net.graph);
    choose_fillers(c, &recipe->net);
    tz_net_report_statistics(&recipe->net, c->notes);
    return TAZZA_OK;
}

// All that a state must agree with.
static void describe_task(const choices *c, tz_message *text) {
    const tz_subject *subject = &c->tuning->subject;
    const tz_diet *diet = &c->tuning->diet;
    const tz_net *net = &c->tuning->trainer.recipe.net;
    int64_t all = 0, trained = 0;
    TZ_EACH (i, net->parameters) {
        const tz_parameter *parameter = net->parameters.items[i];
        const int64_t count = parameter->is_statistic ? 0 : tz_count(&parameter->value->declared);
        all += count;
        trained += parameter->rate_scale != 0 ? count : 0;
    }
    tz_message_add(text, "model:     %s, %" PRId64 " weights", tz_subject_format(subject), all);
    if (trained < all)
        tz_message_add(text, " of which %" PRId64 " are frozen", all - trained);
    if (!subject->has_weights)
        tz_message_add(text, ", from scratch");
    if (c->has_new_head)
        tz_message_add(text, ", with a new head of %" PRId64 " scores for its %" PRId64, c->classes,
                       c->old_classes);
    else if (subject->has_weights && diet->classes && c->classes > 1 && !subject->companion.labels)
        tz_message_add(
            text, ", with its own head (if its classes are others, give --classes %" PRId64 ")",
            diet->classes);
    tz_message_add(text, "\ndata:      %" PRId64 " samples", diet->training.samples);
    if (diet->classes && c->classes > 1)
        tz_message_add(text, " of %" PRId64 " classes", diet->classes);
    tz_message_add(text, " in batches of %d, and %" PRId64 " %s\n", diet->training.source.batch,
                   diet->validation.samples,
                   diet->validation.source.split.is_held_out ? "held out to validate"
                                                             : "to validate");
    if (diet->training.source.is_image)
        tz_describe_preparation(&diet->preparation, text);
    tz_message_add(text, "loss:      %s",
                   c->loss == OWN_LOSS ? "the model's own" : LOSSES[c->loss]);
    tz_message_add(text, c->loss == TZ_CTC_LOSS ? ", with the blank %d\n" : "\n",
                   c->objective.blank);
}

// The state goes first, as it alone is enough to go on from.
static tazza_status save(tz_trainer *trainer, tz_arena *arena, tazza_event *event) {
    const tz_results *results = &((tz_tuning *)trainer)->results;
    event->state_path = tz_arena_format(arena, "%s.solverstate", results->prefix);
    TZ_TRY(tz_arena_status(arena));
    TZ_TRY(tz_caffe_write_state(event->state_path, &trainer->recipe.net, &trainer->state, NULL,
                                false));
    return tz_results_write(results, false, arena, event);
}

static tazza_status check_same_task(tz_arena *arena, const tz_caffe_snapshot *stored,
                                    const char *settings) {
    if (!stored->settings)
        return TZ_INVALID("%s comes from training under a solver file, and goes with that",
                          stored->path);
    const tz_names then = tz_split(arena, stored->settings, '\n'),
                   now = tz_split(arena, settings, '\n');
    for (int i = 0; i < tz_min(then.count, now.count); i++)
        if (strcmp(then.items[i], now.items[i]) != 0)
            return TZ_INVALID("%s is of another run; repeat that run's command to resume it\n  "
                              "then: %s\n  now:  %s",
                              stored->path, then.items[i], now.items[i]);
    return tz_arena_status(arena);
}

static tazza_status restore(tz_trainer *trainer, tz_arena *arena, const char *path) {
    tz_caffe_snapshot stored;
    TZ_TRY(tz_caffe_read_state(arena, path, &trainer->state, &stored));
    TZ_TRY(check_same_task(arena, &stored, trainer->state.settings));
    TZ_TRY(tz_caffe_restore_weights(&stored, &trainer->recipe.net));
    TZ_TRY(tz_trainer_add_histories(trainer));
    return tz_caffe_restore_histories(arena, &stored, &trainer->recipe.net, &trainer->state);
}

static tazza_status settle(choices *c) {
    static const tz_keeper keeper = {tz_trainer_add_histories, save, restore};
    tz_tuning *t = c->tuning;
    tz_trainer *trainer = &t->trainer;
    tz_arena *arena = &trainer->recipe.arena;
    TZ_TRY(build_nets(c));
    describe_task(c, &t->description);
    const char *task = tz_arena_format(arena, "%s", t->description.text);
    TZ_TRY(tz_choose_method(c->training, &trainer->recipe, &t->description));
    TZ_TRY(tz_trainer_open(trainer, &keeper, c->notes));
    trainer->state.settings = tz_arena_format(
        arena, "%s%.*s\nseed %" PRId64, task, (int)strcspn(t->description.text + strlen(task), ","),
        t->description.text + strlen(task), trainer->recipe.seed);
    for (int n = 0; n < trainer->state.net_count; n++)
        tz_net_fill(trainer->nets[n], trainer->state.seed);
    tz_net_fill(&t->results.net, trainer->state.seed);

    const tz_source *source = &t->diet.training.source;
    const tz_names *names = &source->classes; // spare scores go by their numbers
    for (int i = 0; names->count && i < tz_max(names->count, c->classes) && !arena->exhausted; i++)
        TZ_PUSH(arena, t->results.classes,
                i < names->count ? names->items[i] : tz_arena_format(arena, "%d", i));
    t->results.pictures = source->is_image ? &t->diet.preparation.plain : NULL;
    tazza_event saved = {0};
    TZ_TRY(tz_results_write(&t->results, true, arena, &saved)); // rather than fail after the work
    tz_message_add(&t->description, "result:    %s%s%s\n", saved.model_path,
                   saved.weights_path ? " and " : "", saved.weights_path ? saved.weights_path : "");
    return tz_arena_status(arena);
}

tazza_status tz_tuning_open(tz_tuning *t, const tazza_training *training, const tz_notes *notes) {
    if (!training->model || !training->data || training->batch == 0)
        return TZ_INVALID("training needs a model, data, and batches of at least one sample");
    if (tz_path_probe(training->model, NULL) ==
        TZ_PATH_MISSING) // before going through all the data
        return TAZZA_ERROR_IO;
    TZ_TRY(tz_diet_open(&t->diet, training, notes));
    TZ_TRY(tz_subject_open(&t->subject, training, &t->diet.training.source));
    t->results.subject = &t->subject;
    TZ_TRY(tz_results_name(&t->results, &t->trainer.recipe.arena, training));
    choices c = {t, training, notes};
    tz_net as_it_is = {0};
    const tazza_status status = study(&c, &as_it_is);
    tz_net_free(&as_it_is);
    TZ_TRY(status);
    return settle(&c);
}

void tz_tuning_close(tz_tuning *t) {
    tz_net_free(&t->results.net);
    tz_trainer_close(&t->trainer);
    tz_subject_close(&t->subject);
    tz_arena_free(&t->diet.arena);
}

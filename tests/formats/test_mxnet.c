// MXNet's operators against what MXNet itself gave. fixtures/mxnet/record.py has the cases.
#include <string.h>

#include "base/folder.h"
#include "formats/mxnet/params.h"
#include "formats/translate/translate.h"
#include "support/check.h"
#include "support/recorded.h"

static const double TOLERANCE = 2e-5;

TEST(outputs_and_gradients_are_those_of_mxnet) {
    check_recording("mxnet/operators.tar.gz", TOLERANCE);
}

TEST(five_training_steps_are_those_of_mxnet) {
    check_recording("mxnet/training.tar.gz", TOLERANCE);
}

static const char SYMBOL[] =
    "{\"heads\": [[6, 0]], \"nodes\": ["
    "{\"op\": \"null\", \"name\": \"data\", \"attr\": {\"__shape__\": \"(1, 4)\"}},"
    "{\"op\": \"null\", \"name\": \"bn_gamma\"}, {\"op\": \"null\", \"name\": \"bn_beta\"},"
    "{\"op\": \"BatchNorm\", \"name\": \"bn\", \"inputs\": [[0, 0], [1, 0], [2, 0]]},"
    "{\"op\": \"null\", \"name\": \"fc_weight\", \"attr\": {\"__shape__\": \"(9, 4)\"}},"
    "{\"op\": \"null\", \"name\": \"fc_bias\"},"
    "{\"op\": \"FullyConnected\", \"name\": \"fc\", \"inputs\": [[3, 0], [4, 0], [5, 0]],"
    " \"param\": {\"num_hidden\": \"9\"}, \"attr\": {\"weight_lr_mult\": \"3\"}}]}";

static void fill_weights(tz_definition *definition) {
    tz_net net = {0};
    OK(tz_translate(definition, &(tz_translation_request){0}, &net));
    OK(tz_net_check(&net));
    tz_net_fill(&net, 1);
    tz_net_free(&net);
}

TEST(a_model_with_fewer_classes_is_written_whole) {
    static const char *const NAMES[] = {"arg:bn_gamma",      "arg:bn_beta",   "aux:bn_moving_mean",
                                        "aux:bn_moving_var", "arg:fc_weight", "arg:fc_bias"};
    tz_arena arena = {0};
    tz_private_folder folder = {0};
    OK(tz_private_folder_open(&arena, &folder));
    const char *prefix = tz_path_under(&arena, folder.path, "net");
    OK(tz_file_write(prefix, &(tz_bytes){(const uint8_t *)SYMBOL, strlen(SYMBOL)}, 1));
    tz_definition first = {0}, second = {0};
    OK(tz_definition_read(&first, prefix));
    tz_operation_setting(&first.operations.items[1], "num_hidden")->numbers.items[0] = 2;
    OK(tz_definition_store(&first, "fc_weight", &(tazza_shape){2, {2, 4}}, &(tz_stored *){0}));
    fill_weights(&first);
    tz_names paths = {0};
    OK(first.format->write(&first, &arena, prefix, &paths));

    OK(tz_definition_read(&second, paths.items[0]));
    fill_weights(&second); // the symbol alone has the new sizes
    assert_true(tz_definition_find(&second, "fc_weight")->rate_scale == 3);
    tz_bytes contents;
    tz_mxnet_arrays arrays = {0};
    OK(tz_file_read(&arena, paths.items[1], SIZE_MAX / 2, &contents));
    OK(tz_mxnet_parse_params(&arena, contents, &arrays));
    assert_int_equal(arrays.count, TZ_COUNT(NAMES));
    for (int i = 0; i < TZ_COUNT(NAMES); i++) {
        const char *name = strchr(NAMES[i], ':') + 1;
        const tz_tensor *own = &tz_definition_find(&first, name)->weight.variable.tensor,
                        *read = &arrays.items[i].tensor;
        assert_string_equal(arrays.items[i].name, NAMES[i]);
        assert_true(tz_shape_equal(
            &read->shape, &tz_definition_find(&second, name)->weight.variable.tensor.shape));
        assert_memory_equal(read->data, own->data, (size_t)tz_bytes_of(own));
    }
    tz_definition_free(&first);
    tz_definition_free(&second);
    tz_private_folder_close(&folder);
    tz_arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(outputs_and_gradients_are_those_of_mxnet),
        cmocka_unit_test(five_training_steps_are_those_of_mxnet),
        cmocka_unit_test(a_model_with_fewer_classes_is_written_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "data/saved.h"

#include "data/store/store.h"
#include "formats/caffe2/caffe2.h"
#include "formats/caffe2/checkpoint.h"

typedef tazza_status checkpoint_reader(tz_definition *definition, const tz_checkpoint *checkpoint);

static tazza_status add_records(tz_checkpoint *checkpoint, tz_reader *reader) {
    for (tz_record record;;) {
        TZ_TRY(tz_reader_next(reader, checkpoint->arena, &record));
        if (!record.key.data)
            return TAZZA_OK;
        TZ_TRY(tz_checkpoint_add(checkpoint, record.value));
    }
}

static tazza_status read_database(tz_definition *definition, const char *path,
                                  checkpoint_reader *read) {
    tz_reader *reader = NULL;
    TZ_TRY(tz_reader_open(&reader, path));
    tz_arena scratch = {0};
    tz_checkpoint checkpoint = {&scratch, path};
    tazza_status status = add_records(&checkpoint, reader);
    status = status == TAZZA_OK ? read(definition, &checkpoint) : status;
    tz_arena_free(&scratch);
    tz_reader_close(reader);
    return status == TAZZA_OK ? tz_arena_status(&definition->arena) : status;
}

static bool is_database(const char *path) {
    tz_arena scratch = {0};
    const bool found = tz_is_database_folder(&scratch, path);
    tz_arena_free(&scratch);
    return found;
}

tazza_status tz_saved_read_model(tz_definition *definition, const char *path) {
    return is_database(path) ? read_database(definition, path, tz_checkpoint_read_model)
                             : tz_definition_read(definition, path);
}

tazza_status tz_saved_read_weights(tz_definition *definition, const char *path) {
    return definition->format == &tz_caffe2_format && is_database(path)
               ? read_database(definition, path, tz_checkpoint_read_weights)
               : tz_definition_read_weights(definition, path);
}

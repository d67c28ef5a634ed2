#include <stdlib.h>

#include "api/handles.h"
#include "data/import/import.h"
#include "data/survey.h"

tazza_status tazza_import_idx(tazza_context *context, const tazza_new_database *database,
                              const char *images, const char *labels) {
    return tz_import_idx(&(tz_import_target){database, NULL, &context->notes}, images, labels);
}

tazza_status tazza_import_cifar(tazza_context *context, const tazza_new_database *database,
                                const char *const *paths, int count, bool coarse) {
    return tz_import_cifar(&(tz_import_target){database, NULL, &context->notes}, paths, count,
                           coarse);
}

tazza_status tazza_import_pictures(tazza_context *context, const tazza_new_database *database,
                                   const tazza_picture_import *import) {
    tz_import_target target = {database, NULL, &context->notes};
    TZ_TRY(tz_workers_new(&target.workers, context->threads));
    const tazza_status status = tz_import_pictures(&target, import);
    tz_workers_free(target.workers);
    return status;
}

tazza_status tazza_database_mean(tazza_array **mean, tazza_context *context, const char *path,
                                 const tazza_progress *progress, bool *one_size) {
    *mean = calloc(1, sizeof **mean);
    if (!*mean)
        return TZ_OUT_OF_MEMORY();
    tz_workers *workers = NULL;
    tazza_status status = tz_workers_new(&workers, context->threads);
    if (status == TAZZA_OK)
        status =
            tz_database_mean(&(*mean)->arena, path, workers, progress, &(*mean)->tensor, one_size);
    tz_workers_free(workers);
    if (status != TAZZA_OK) {
        tazza_array_free(*mean);
        *mean = NULL;
    }
    return status;
}

tazza_status tazza_database_describe(const char *path, const tazza_progress *progress,
                                     tazza_database *about) {
    return tz_database_describe(path, progress, about);
}

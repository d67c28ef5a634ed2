// The SSD fork's LabelMap.
#include "formats/caffe/caffe.h"

enum { LARGEST_LABEL = 1 << 20 };

tazza_status tz_caffe_read_label_map(tz_arena *arena, const char *path, tz_names *names) {
    tz_proto *root = NULL;
    TZ_TRY(tz_proto_read_text(arena, path, &root));
    TZ_PROTO_EACH (field, root, "item", 1) {
        tz_proto *item = tz_proto_open(root, field);
        const int64_t label =
            tz_field_integer(item, tz_proto_one(item, "label", 2), 0, 0, LARGEST_LABEL);
        const char *name =
            tz_proto_string(item, "display_name", 3, tz_proto_string(item, "name", 1, ""));
        while (names->count <= label && !arena->exhausted)
            TZ_PUSH(arena, *names, "");
        TZ_TRY(tz_arena_status(arena));
        names->items[label] = name;
    }
    return tz_proto_check_used(root);
}

#include <limits.h>
#include <math.h>

#include "base/text.h"
#include "formats/translate/translation.h"

static tz_value *fail(tz_translation *t, tazza_status status, const char *format, va_list values)
    TZ_PRINTF(3, 0);

static tz_value *fail(tz_translation *t, tazza_status status, const char *format, va_list values) {
    if (tz_ok(t)) {
        tz_error_set_va(format, values);
        t->graph->status = status;
    }
    return NULL;
}

tz_value *tz_refuse(tz_translation *t, const char *format, ...) {
    va_list values;
    va_start(values, format);
    fail(t, TAZZA_ERROR_INVALID, format, values);
    va_end(values);
    return NULL;
}

tz_value *tz_unsupported(tz_translation *t, const char *format, ...) {
    va_list values;
    va_start(values, format);
    fail(t, TAZZA_ERROR_UNSUPPORTED, format, values);
    va_end(values);
    return NULL;
}

bool tz_adopt(tz_translation *t, tazza_status status) {
    t->graph->status = tz_ok(t) ? status : t->graph->status;
    return tz_ok(t);
}

bool tz_has_setting(const tz_translation *t, const char *name) {
    return tz_operation_setting(t->operation, name) != NULL;
}

tz_numbers tz_list_setting(tz_translation *t, const char *name) {
    const tz_setting *setting = tz_operation_setting(t->operation, name);
    if (setting && !setting->numbers.count && setting->texts.count)
        tz_refuse(t, "'%s' must be numbers, not '%s'", name, setting->texts.items[0]);
    return setting ? setting->numbers : (tz_numbers){0};
}

double tz_number_setting(tz_translation *t, const char *name, double fallback) {
    const tz_numbers numbers = tz_list_setting(t, name);
    if (numbers.count > 1)
        tz_refuse(t, "'%s' must be one number, not %d", name, numbers.count);
    return numbers.count ? numbers.items[0] : fallback;
}

static int whole(tz_translation *t, const char *name, double number, int lowest) {
    if (number >= lowest && number <= INT_MAX && number == floor(number))
        return (int)number;
    tz_refuse(t, "'%s' must be a whole number from %d to %d, not %g", name, lowest, INT_MAX,
              number);
    return (int)tz_max(lowest, 0);
}

int tz_int_setting(tz_translation *t, const char *name, int fallback, int lowest) {
    return tz_list_setting(t, name).count ? whole(t, name, tz_number_setting(t, name, 0), lowest)
                                          : fallback;
}

void tz_ints_setting(tz_translation *t, const char *name, int count, int lowest, int *numbers) {
    const tz_numbers given = tz_list_setting(t, name);
    if (given.count > 1 && given.count != count)
        tz_refuse(t, "'%s' must have %d numbers, not %d", name, count, given.count);
    for (int i = 0; given.count && i < count; i++)
        numbers[i] = whole(t, name, given.items[i % given.count], lowest);
}

tz_sizes tz_sizes_setting(tz_translation *t, const char *name) {
    const tz_numbers given = tz_list_setting(t, name);
    tz_sizes sizes = {0};
    TZ_EACH (i, given)
        tz_sizes_add(t, &sizes, tz_size_near(t, given.items[i]));
    return sizes;
}

const char *tz_text_setting(tz_translation *t, const char *name, const char *fallback) {
    const tz_setting *setting = tz_operation_setting(t->operation, name);
    if (setting && setting->texts.count != 1)
        tz_refuse(t, "'%s' must be one string", name);
    return setting && setting->texts.count ? setting->texts.items[0] : fallback;
}

int tz_choice_setting(tz_translation *t, const char *name, const char *const *choices,
                      int fallback) {
    const char *text = tz_text_setting(t, name, NULL);
    int chosen = fallback;
    if (text && tz_ok(t) && tz_choose(name, text, choices, &chosen) != TAZZA_OK)
        tz_adopt(t, TAZZA_ERROR_UNSUPPORTED);
    return chosen;
}

int tz_axis(tz_translation *t, int64_t axis, int rank) {
    if (axis >= -rank && axis < rank)
        return (int)(axis < 0 ? axis + rank : axis);
    tz_refuse(t, "there is no axis %g among %d", (double)axis, rank);
    return 0;
}

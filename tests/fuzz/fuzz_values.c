/* Any text, as a size or any other value, is refused with a reason or lies within its range. */
#include "config/value.h"
#include "fuzzer.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    for (const struct setting *setting = settings; setting < settings + KEY_COUNT; setting++) {
        g_autoptr(GError) error = nullptr;
        struct value value;
        if (!parse_value(setting, text, &value, &error)) {
            g_assert_true(g_str_has_prefix(error->message, setting->name));
            continue;
        }
        if (value.form == FORM_PERCENT)
            g_assert_true(value.number >= 0 && value.number <= 100);
        else if (value.form == FORM_PLAIN && setting->most > 0)
            g_assert_true(value.number >= setting->least && value.number <= setting->most);
        g_free(value.text);
    }
    return 0;
}

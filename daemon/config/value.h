/* Turns the text of one setting into a checked value. */
#pragma once

#include "config/settings.h"

enum value_form {
    FORM_PLAIN,
    FORM_PERCENT,
    FORM_AUTO,
    FORM_OFF,
};

struct value {
    enum value_form form;
    double number; /* bytes, seconds, a percentage, a choice's index, or 1 for yes */
    char *text;    /* as written, without quotes; an address is spelt out. The caller frees it. */
};

/* The error starts with the key and the value. */
bool parse_value(const struct setting *setting, const char *written, struct value *ret_value,
                 GError **error);

/* Removes the blanks and quotes around `text`, in place, and returns it. */
char *unquote(char *text);

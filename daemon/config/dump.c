/* Writes the effective settings as a file that loads again. */
#include "config/sections.h"

#include <string.h>

#define LONG_VALUE_BYTES 180

static void dump_assignment(const struct assignment *assignment, FILE *out)
{
    const int comment_column = 40;
    const char *text = assignment->value.text;
    /* Blanks could take a long value past the limit of a line. */
    const char *equals = strlen(text) > LONG_VALUE_BYTES ? "=" : " = ";
    int width = fprintf(out, "%s%s%s", settings[assignment->key].name, equals, text);
    fprintf(out, "%*s # %s\n", MAX(comment_column - width, 0), "", assignment->origin);
}

void config_dump(const struct config *config, FILE *out)
{
    for (enum key key = 0; key < KEY_COUNT; key++) {
        if (key == 0)
            fputs("[daemon]\n", out);
        if (key == FIRST_VM_KEY)
            fputs("\n[defaults]\n", out);
        dump_assignment(config->common.of[key], out);
    }

    /* In the order of the files, which decides between sections that overlap. */
    const struct section *current = nullptr;
    for (unsigned i = 0; i < config->assignments->len; i++) {
        const struct assignment *assignment = config->assignments->pdata[i];
        const struct section *section = assignment->section;
        if (!section || section->choice.of[assignment->key] != assignment)
            continue;
        if (section != current)
            fprintf(out, "\n[vm %s]\n", section->glob);
        current = section;
        dump_assignment(assignment, out);
    }
}

#include "trace/records.h"

#include <string.h>

#define PARSER_GROWTH_BYTES 4096

void records_init(struct records *records, struct input *input, char separator)
{
    *records = (struct records){.input = input,
                                .text = g_string_new(nullptr),
                                .starts = g_array_new(FALSE, FALSE, sizeof(size_t))};
    csv_init(&records->parser, CSV_REPALL_NL);
    csv_set_delim(&records->parser, (unsigned char)separator);
    csv_set_blk_size(&records->parser, PARSER_GROWTH_BYTES);
}

void records_clear(struct records *records)
{
    csv_free(&records->parser);
    g_string_free(records->text, TRUE);
    g_array_unref(records->starts);
}

static void on_cell(void *data, size_t length, void *context)
{
    struct records *records = context;
    const char *cell = data;
    for (; length > 0 && g_ascii_isspace(*cell); length--)
        cell++;
    while (length > 0 && g_ascii_isspace(cell[length - 1]))
        length--;

    size_t start = records->text->len;
    g_array_append_val(records->starts, start);
    for (size_t i = 0; i < length; i++) /* A NUL would hide the rest of the cell. */
        g_string_append_c(records->text, cell[i] ? cell[i] : '?');
    g_string_append_c(records->text, '\0');
    records->width++;
    if (length > 0)
        records->cell_count = records->width;
}

static void on_record(int terminator, void *context)
{
    struct records *records = context;
    records->complete = true;
    records->unterminated = terminator < 0;
}

/* Up to and including the line break, be it LF, CRLF or CR. */
static size_t line_length(const struct input *input)
{
    const char *at = input->at;
    while (at < input->end && *at != '\n' && *at != '\r')
        at++;
    if (input->end - at >= 2 && at[0] == '\r' && at[1] == '\n')
        at++;
    return (size_t)(at - input->at) + (at < input->end);
}

/* Feeding libcsv a line at a time makes it stop at each record, and gives the line numbers. */
static bool read_record(struct records *records, GError **error)
{
    struct input *input = records->input;
    g_string_truncate(records->text, 0);
    g_array_set_size(records->starts, 0);
    records->cell_count = records->width = 0;
    records->complete = false;

    for (size_t record_bytes = 0; !records->complete;) {
        if (!input_fill(input, error))
            return false;
        size_t length = line_length(input);
        if (length == 0) {
            csv_fini(&records->parser, on_cell, on_record, records);
            return records->complete;
        }
        records->lines_read++;
        if (record_bytes == 0)
            records->line = records->lines_read;
        record_bytes += length;
        if (record_bytes >= INPUT_REACH_BYTES)
            return input_fail(error,
                              "line %zu: a row is longer than %zu KiB; is a quote left open?",
                              records->line, INPUT_REACH_BYTES / 1024);
        if (csv_parse(&records->parser, input->at, length, on_cell, on_record, records) < length)
            return input_fail(error, "line %zu: %s", records->line,
                              csv_strerror(csv_error(&records->parser)));
        input->at += length;
    }
    return true;
}

bool records_next(struct records *records, GError **error)
{
    do {
        if (!read_record(records, error))
            return false;
    } while (records->cell_count == 0);
    return records->cell_count <= MOST_CELLS ||
           input_fail(error, "line %zu: more than %d columns", records->line, MOST_CELLS);
}

const char *records_cell(const struct records *records, size_t index)
{
    if (index >= records->cell_count)
        return "";
    return records->text->str + g_array_index(records->starts, size_t, index);
}

char **records_copy(const struct records *records)
{
    char **cells = g_new0(char *, records->cell_count + 1);
    for (size_t i = 0; i < records->cell_count; i++)
        cells[i] = g_strdup(records_cell(records, i));
    return cells;
}

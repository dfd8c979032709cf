#include "trace/table_layout.h"

#include "trace/number.h"
#include "trace/timestamp.h"

#include <string.h>

#define ROWS_EXAMINED 100
/* The earlier wins a tie: a tab may pad a semicolon, and a comma is also a decimal mark. */
#define SEPARATORS ";\t|,"

bool table_row_is_comment(const struct records *row)
{
    const char *first = records_cell(row, 0);
    if (*first != '#')
        return false;
    bool is_spreadsheet_error = !strchr(first, ' ') && strpbrk(first, "!?"); /* as #DIV/0! */
    return !is_spreadsheet_error && !number_is_missing(first);
}

static char declared_separator(struct input *input)
{
    size_t quotes = input->at < input->end && *input->at == '"';
    const char *at = input->at + quotes;
    size_t length = strlen("sep=,") + quotes;
    if ((size_t)(input->end - at) < length || g_ascii_strncasecmp(at, "sep=", strlen("sep=")) != 0)
        return '\0';
    input->at = at + length;
    return at[strlen("sep=")];
}

/* The commonest width of the first rows; the wider on a tie. */
static size_t usual_width(const struct input *input, char separator, size_t *ret_row_count)
{
    struct input preview = input_preview(input);
    g_auto(Records) row;
    records_init(&row, &preview, separator);
    size_t widths[ROWS_EXAMINED];
    size_t usual = 0;
    *ret_row_count = 0;
    for (size_t count = 0; count < ROWS_EXAMINED && records_next(&row, nullptr); count++) {
        widths[count] = row.width;
        size_t alike = 0;
        for (size_t i = 0; i <= count; i++)
            alike += widths[i] == row.width;
        if (alike > *ret_row_count || (alike == *ret_row_count && row.width > usual)) {
            *ret_row_count = alike;
            usual = row.width;
        }
    }
    return usual;
}

static char likeliest_separator(const struct input *input)
{
    char best = ',';
    size_t most_rows = 0;
    for (const char *separator = SEPARATORS; *separator; separator++) {
        size_t rows;
        if (usual_width(input, *separator, &rows) > 1 && rows > most_rows) {
            most_rows = rows;
            best = *separator;
        }
    }
    const char *tab = memchr(input->at, '\t', (size_t)(input->end - input->at));
    bool tab_pads_comma = best == '\t' && tab && tab > input->at && tab[-1] == ',';
    if (tab_pads_comma)
        return ',';
    return best;
}

static bool is_value(const char *cell)
{
    struct number number;
    if (number_parse(cell, '.', &number) || number_parse(cell, ',', &number))
        return !*number.unit || unit_bytes(number.unit, false) != 0;
    return timestamp_is_valid(cell);
}

static bool is_unit(const char *cell)
{
    static const char *const others[] = {"s", "ms", "sec", "seconds", "UTC", nullptr};
    size_t length = strlen(cell);
    bool bracketed = length > 2 && strchr("([", *cell) && strchr(")]", cell[length - 1]);
    return bracketed || unit_bytes(cell, false) != 0 || g_strv_contains(others, cell);
}

struct row_contents {
    size_t names;
    size_t values;
    size_t units; /* among the names */
};

static struct row_contents row_contents(const struct records *row)
{
    struct row_contents contents = {};
    for (size_t i = 0; i < row->cell_count; i++) {
        const char *cell = records_cell(row, i);
        if (is_value(cell))
            contents.values++;
        else if (*cell)
            contents.names++;
        contents.units += is_unit(cell);
    }
    return contents;
}

/* The header is the fullest row of names above the data; of equals in a narrow table, where a title
 * can be as full, the one nearest to the data. */
static void find_header(const struct input *input, struct table_layout *layout)
{
    struct input preview = input_preview(input);
    g_auto(Records) row;
    records_init(&row, &preview, layout->separator);
    size_t most_names = 0;
    for (size_t count = 0; count < ROWS_EXAMINED && records_next(&row, nullptr); count++) {
        if (table_row_is_comment(&row) && (layout->header_line || row.width != layout->width))
            continue;
        struct row_contents contents = row_contents(&row);
        /* A title such as "Exported,2027-01-02" holds a value too, but opens with a word. */
        bool is_data = contents.values > 1 || is_value(records_cell(&row, 0)) ||
                       (contents.values > 0 && most_names + 1 >= layout->width && most_names > 1);
        if (is_data && (layout->header_line || contents.values + contents.names >= layout->width))
            break;
        if (contents.values > 0)
            continue;
        bool header_is_full = most_names >= layout->width;
        /* CloudWatch has rows of ids and status above its "Label" row. */
        bool is_label_row = strcmp(records_cell(&row, 0), "Label") == 0;
        if (header_is_full && (contents.units == contents.names || !*records_cell(&row, 0))) {
            layout->units_line = row.line;
        } else if (contents.names > most_names ||
                   (contents.names == most_names &&
                    (!header_is_full || layout->width <= 2 || is_label_row))) {
            layout->header_line = row.line;
            layout->units_line = 0;
            most_names = contents.names;
        }
    }
}

struct table_layout table_layout_find(struct input *input)
{
    struct table_layout layout = {.separator = declared_separator(input)};
    if (!layout.separator)
        layout.separator = likeliest_separator(input);
    size_t rows;
    layout.width = usual_width(input, layout.separator, &rows);
    find_header(input, &layout);
    return layout;
}

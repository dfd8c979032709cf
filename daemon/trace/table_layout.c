#include "trace/table_layout.h"

#include "trace/number.h"
#include "trace/timestamp.h"

#include <string.h>

#define ROWS_EXAMINED 100
#define SEPARATORS "\t;|," /* The comma loses ties: it is also a decimal mark. */

bool table_row_is_comment(const struct records *row)
{
    const char *first = records_cell(row, 0);
    return *first == '#' && !number_is_missing(first);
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
    for (size_t count = 0; count < ROWS_EXAMINED && records_next(&row, NULL); count++) {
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
    return best;
}

static bool is_value(const char *cell)
{
    struct number number;
    if (number_parse(cell, '.', &number) || number_parse(cell, ',', &number))
        return !*number.unit || unit_bytes(number.unit, false) != 0;
    return timestamp_is_valid(cell);
}

struct row_contents {
    size_t names;
    size_t values;
};

static struct row_contents row_contents(const struct records *row)
{
    struct row_contents contents = {0};
    for (size_t i = 0; i < row->cell_count; i++) {
        const char *cell = records_cell(row, i);
        if (is_value(cell))
            contents.values++;
        else if (*cell)
            contents.names++;
    }
    return contents;
}

/* The header is the fullest row of names above the data; of equals, the one nearest to it. */
static size_t find_header_line(const struct input *input, const struct table_layout *layout)
{
    struct input preview = input_preview(input);
    g_auto(Records) row;
    records_init(&row, &preview, layout->separator);
    size_t line = 0;
    size_t most_names = 0;
    for (size_t count = 0; count < ROWS_EXAMINED && records_next(&row, NULL); count++) {
        if (table_row_is_comment(&row) && (line || row.width != layout->width))
            continue;
        struct row_contents contents = row_contents(&row);
        /* A title such as "Exported,2027-01-02" holds a value too, but opens with a word. */
        bool is_data = contents.values > 1 || is_value(records_cell(&row, 0)) ||
                       (contents.values > 0 && most_names >= layout->width);
        if (is_data && (line || contents.values + contents.names >= layout->width))
            break;
        if (contents.values == 0 && contents.names >= most_names) {
            line = row.line;
            most_names = contents.names;
        }
    }
    return line;
}

struct table_layout table_layout_find(struct input *input)
{
    struct table_layout layout = {.separator = declared_separator(input)};
    if (!layout.separator)
        layout.separator = likeliest_separator(input);
    size_t rows;
    layout.width = usual_width(input, layout.separator, &rows);
    layout.header_line = find_header_line(input, &layout);
    return layout;
}

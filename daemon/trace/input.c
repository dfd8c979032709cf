#include "trace/input.h"

#include "text/text.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define WINDOW_BYTES (2 * INPUT_REACH_BYTES)
#define CHUNK_BYTES ((size_t)64 * 1024)
#define MAGIC_BYTES 16 /* archives, workbooks and sysstat's files have a NUL this early */
#define UTF8_MARK "\xef\xbb\xbf"

bool input_fail(GError **error, const char *format, ...)
{
    if (!error)
        return false;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = printable_text(message);
    g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, printable);
    return false;
}

static size_t read_bytes(struct input *input, char *into, size_t wanted)
{
    size_t count = fread(into, 1, wanted, input->file);
    input->read_bytes += (double)count;
    return count;
}

static bool append_chunk(struct input *input, GError **error)
{
    char *out = input->window + (input->end - input->window);
    if (input->from_utf16) {
        size_t left = input->raw_bytes;
        left += read_bytes(input, input->raw + left, CHUNK_BYTES - left);
        char *in = input->raw;
        size_t room = 2 * CHUNK_BYTES;
        if (g_iconv(input->from_utf16, &in, &left, &out, &room) == (size_t)-1 && errno != EINVAL)
            return input_fail(error, "starts as UTF-16 text, but does not go on so");
        memmove(input->raw, in, left);
        input->raw_bytes = left;
    } else {
        out += read_bytes(input, out, CHUNK_BYTES);
    }
    input->end = out;
    input->exhausted = feof(input->file);
    return !ferror(input->file) || input_fail(error, "cannot read it: %s", g_strerror(errno));
}

bool input_fill(struct input *input, GError **error)
{
    size_t kept = (size_t)(input->end - input->at);
    if (input->exhausted || kept >= INPUT_REACH_BYTES)
        return true;
    memmove(input->window, input->at, kept);
    input->at = input->window;
    input->end = input->window + kept;
    while (!input->exhausted && (size_t)(input->end - input->at) <= WINDOW_BYTES - 2 * CHUNK_BYTES)
        if (!append_chunk(input, error))
            return false;
    return true;
}

/* Grafana's "Download for Excel" and PowerShell write UTF-16, always with a byte order mark. */
static void read_encoding_mark(struct input *input)
{
    size_t count = read_bytes(input, input->window, 2);
    bool little_endian = count == 2 && memcmp(input->window, "\xff\xfe", 2) == 0;
    bool big_endian = count == 2 && memcmp(input->window, "\xfe\xff", 2) == 0;
    if (little_endian || big_endian) {
        input->from_utf16 = g_iconv_open("UTF-8", little_endian ? "UTF-16LE" : "UTF-16BE");
        input->raw = g_malloc(CHUNK_BYTES);
    } else {
        input->end += count;
    }
}

struct input *input_open(const char *path, GError **error)
{
    g_autoptr(Input) input = g_new0(struct input, 1);
    input->file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    struct stat status;
    if (!input->file || fstat(fileno(input->file), &status) < 0) {
        input_fail(error, "cannot open it: %s", g_strerror(errno));
        return nullptr;
    }
    input->file_bytes = (double)status.st_size;
    input->at = input->end = input->window = g_malloc(WINDOW_BYTES);
    read_encoding_mark(input);
    if (!input_fill(input, error))
        return nullptr;

    size_t length = (size_t)(input->end - input->at);
    if (length >= strlen(UTF8_MARK) && memcmp(input->at, UTF8_MARK, strlen(UTF8_MARK)) == 0)
        input->at += strlen(UTF8_MARK);
    if (memchr(input->window, '\0', MIN(length, MAGIC_BYTES))) {
        input_fail(error, "is not text: unpack an archive, save a workbook as CSV, or pass "
                          "sysstat's data through `sadf -d FILE -- -r ALL`");
        return nullptr;
    }
    return g_steal_pointer(&input);
}

void input_close(struct input *input)
{
    if (input->file && input->file != stdin)
        fclose(input->file);
    if (input->from_utf16)
        g_iconv_close(input->from_utf16);
    g_free(input->raw);
    g_free(input->window);
    g_free(input);
}

struct input input_preview(const struct input *input)
{
    const char *end = input->end;
    while (!input->exhausted && end > input->at && end[-1] != '\n' && end[-1] != '\r')
        end--;
    return (struct input){.at = input->at, .end = end, .exhausted = true};
}

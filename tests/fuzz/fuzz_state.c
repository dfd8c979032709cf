/* Whatever is salvaged from any state file is written back as a sound one. */
#include "fuzzer.h"
#include "service/state_format.h"

#include <string.h>

static char *rewrite(const void *text, size_t size, enum state_verdict *ret_verdict)
{
    struct state_snapshot *snapshot = state_snapshot_new(HOLD_NONE);
    FILE *in = fmemopen((void *)text, size, "r");
    *ret_verdict = state_parse(in, snapshot);
    fclose(in);

    char *written;
    FILE *out = open_memstream(&written, &size);
    g_assert_true(state_print(snapshot, out));
    fclose(out);
    state_snapshot_free(snapshot);
    return written;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum state_verdict verdict;
    g_autofree char *first = rewrite(data, size, &verdict);
    g_autofree char *second = rewrite(first, strlen(first), &verdict);
    g_assert_true(verdict == VERDICT_SOUND);
    g_assert_cmpstr(first, ==, second);
    return 0;
}

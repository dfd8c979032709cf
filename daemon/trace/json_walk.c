#include "trace/json_walk.h"

char json_walk_peek(struct json_walk *walk)
{
    struct input *input = walk->input;
    while (!walk->error && input_fill(input, &walk->error) && input->at < input->end) {
        if (!g_ascii_isspace(*input->at))
            return *input->at;
        walk->line += *input->at++ == '\n';
    }
    return '\0';
}

static bool take(struct json_walk *walk, char wanted)
{
    char found = json_walk_peek(walk);
    if (walk->error)
        return false;
    if (!found)
        return input_fail(&walk->error, "line %zu: the JSON is cut short", walk->line);
    if (found != wanted)
        return input_fail(&walk->error, "line %zu: expected '%c' in the JSON, not '%c'", walk->line,
                          wanted, found);
    walk->input->at++;
    return true;
}

bool json_walk_next(struct json_walk *walk, const char *brackets, size_t *count)
{
    bool first = (*count)++ == 0;
    if (first && !take(walk, brackets[0]))
        return false;
    if (json_walk_peek(walk) == brackets[1]) {
        walk->input->at++;
        return false;
    }
    return first ? !walk->error : take(walk, ',');
}

json_t *json_walk_value(struct json_walk *walk)
{
    struct input *input = walk->input;
    json_walk_peek(walk);
    if (walk->error)
        return nullptr;
    size_t length = MIN((size_t)(input->end - input->at), INPUT_REACH_BYTES);
    json_error_t outcome;
    json_t *value =
        json_loadb(input->at, length,
                   JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK | JSON_DECODE_INT_AS_REAL, &outcome);
    if (value) {
        const char *end = input->at + outcome.position;
        while (input->at < end)
            walk->line += *input->at++ == '\n';
    } else if ((size_t)outcome.position >= INPUT_REACH_BYTES) {
        input_fail(&walk->error, "line %zu: a JSON value is longer than %zu KiB", walk->line,
                   INPUT_REACH_BYTES / 1024);
    } else {
        input_fail(&walk->error, "line %zu: bad JSON: %s",
                   walk->line + (size_t)MAX(outcome.line - 1, 0), outcome.text);
    }
    return value;
}

json_t *json_walk_key(struct json_walk *walk)
{
    if (json_walk_peek(walk) != '"' && !take(walk, '"'))
        return nullptr;
    g_autoptr(json_t) key = json_walk_value(walk);
    return take(walk, ':') ? g_steal_pointer(&key) : nullptr;
}

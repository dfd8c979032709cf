#include "config/sections.h"

#include "config/error.h"

#include <fnmatch.h>
#include <string.h>

/* Each VM is matched against each of these. */
#define MOST_WILDCARD_SECTIONS 4096

struct assignment *assignment_new(enum key key, const char *value, const char *origin,
                                  GError **error)
{
    struct assignment assignment = {.key = key};
    if (!parse_value(&settings[key], value, &assignment.value, error))
        return nullptr;
    assignment.origin = g_strdup(origin);
    return g_memdup2(&assignment, sizeof assignment);
}

void assignment_free(void *assignment)
{
    struct assignment *doomed = assignment;
    g_free(doomed->value.text);
    g_free(doomed->origin);
    g_free(doomed);
}

struct section *section_for(struct config *config, const char *glob, GError **error)
{
    struct section *section = g_hash_table_lookup(config->sections, glob);
    if (section)
        return section;

    section = g_new0(struct section, 1);
    section->glob = g_strdup(glob);
    section->literal_length = strcspn(glob, "*?[\\");
    g_hash_table_insert(config->sections, section->glob, section);
    if (glob[section->literal_length])
        g_ptr_array_add(config->wildcard_sections, section);
    if (config->wildcard_sections->len > MOST_WILDCARD_SECTIONS) {
        refuse(error, "more than %d [vm] sections have wildcards", MOST_WILDCARD_SECTIONS);
        return nullptr;
    }
    return section;
}

void section_free(void *section)
{
    g_free(((struct section *)section)->glob);
    g_free(section);
}

static void apply_section(const struct section *section, struct choice *choice)
{
    for (enum key key = FIRST_VM_KEY; key < KEY_COUNT; key++) {
        const struct assignment *offered = section->choice.of[key];
        const struct assignment *held = choice->of[key];
        if (offered && (!held->section || offered->order > held->order))
            choice->of[key] = offered;
    }
}

static void apply_matches(const struct config *config, const char *name, struct choice *choice)
{
    const struct section *exact = g_hash_table_lookup(config->sections, name);
    if (exact)
        apply_section(exact, choice);

    for (unsigned i = 0; i < config->wildcard_sections->len; i++) {
        const struct section *section = config->wildcard_sections->pdata[i];
        if (strncmp(section->glob, name, section->literal_length) == 0 &&
            fnmatch(section->glob, name, 0) == 0)
            apply_section(section, choice);
    }
}

void apply_sections(const struct config *config, const char *name, const char *id,
                    struct choice *choice)
{
    apply_matches(config, name, choice);
    if (id)
        apply_matches(config, id, choice);
}

bool check_choice(const struct choice *choice, GError **error)
{
    const double rounding = 1e-12;
    const struct assignment *l1 = choice->of[KEY_L1_RATIO];
    const struct assignment *repulsion = choice->of[KEY_REPULSION_RATIO];
    enum forecast_model model = (enum forecast_model)choice->of[KEY_MODEL]->value.number;
    bool has_barrier = model == MODEL_BARRIER || model >= MODEL_LOGISTIC;
    if (!has_barrier || l1->value.number + repulsion->value.number <= 1 + rounding)
        return true;

    const struct assignment *later = repulsion->order > l1->order ? repulsion : l1;
    const struct assignment *other = later == l1 ? repulsion : l1;
    return refuse(error, "%s: %s = %s and %s = %s (%s) add up to more than 1; lower one of them",
                  later->origin, settings[later->key].name, later->value.text,
                  settings[other->key].name, other->value.text, other->origin);
}

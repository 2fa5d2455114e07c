#include "engine/formats/tuning_versions.h"

#include "engine/formats/pack.h"

static const char *const source_keys[] = {
    [SOURCE_PARAMETER] = "parameter",
    [SOURCE_CONSTANT] = "constant",
    [SOURCE_BLOCK] = "block",
    [SOURCE_GRID] = "grid",
};
static const char *const relation_keys[] = {
    [RELATION_EQUALS] = "equals",        [RELATION_NONZERO] = "nonzero",
    [RELATION_MULTIPLE] = "multiple_of", [RELATION_POWER_OF_TWO] = "power_of_two",
    [RELATION_BETWEEN] = "between",
};
static const char *const axes[] = {"x", "y", "z"};

static json_t *quantity_to_json(const Quantity *quantity) {
    const char *key = source_keys[quantity->source];
    if (quantity_register(quantity))
        return json_pack("{ss}", key, axes[quantity->index]);
    return json_pack("{so so* si}", key,
                     quantity->variable ? json_string(quantity->variable)
                                        : json_integer(quantity->index),
                     "offset", quantity->offset ? json_integer(quantity->offset) : NULL, "bytes",
                     quantity->bytes);
}

static json_t *fact_to_json(const LaunchFact *fact) {
    json_t *json = quantity_to_json(&fact->quantity);
    bool has_number = fact->relation == RELATION_EQUALS || fact->relation == RELATION_MULTIPLE;
    json_object_set_new(json, relation_keys[fact->relation],
                        fact->relation == RELATION_BETWEEN
                            ? json_pack("[II]", (json_int_t)fact->low, (json_int_t)fact->high)
                        : has_number ? json_integer(fact->low)
                                     : json_true());
    return json;
}

json_t *tuning_versions_to_json(const Plan *plan) {
    json_t *versions = plan->versions->len ? json_array() : NULL;
    for (unsigned i = 0; i < plan->versions->len; i++) {
        json_t *facts = json_array();
        FOR_EACH_LAUNCH_FACT (fact, plan_version(plan, i))
            json_array_append_new(facts, fact_to_json(fact));
        json_array_append_new(versions, facts);
    }
    return versions;
}

// The last of the keys that the object has, or else 0.
static unsigned find_key(json_t *object, const char *const *keys, unsigned count) {
    while (--count && !json_object_get(object, keys[count]))
        continue;
    return count;
}

static unsigned natural_at(json_t *object, const char *key) {
    return (unsigned)json_integer_value(json_object_get(object, key)) & INT32_MAX;
}

static Quantity guess_quantity(json_t *json) {
    QuantitySource source = find_key(json, source_keys, G_N_ELEMENTS(source_keys));
    const char *name = unpack_text(json, source_keys[source]);
    if (source == SOURCE_BLOCK || source == SOURCE_GRID)
        return quantity_of_axis(source, name && *name ? (unsigned)(*name - 'x') % 3 : 0);
    return (Quantity){.source = source,
                      .index = natural_at(json, "parameter"),
                      .variable =
                          source == SOURCE_CONSTANT ? g_intern_string(name ? name : "") : NULL,
                      .offset = natural_at(json, "offset"),
                      .bytes = natural_at(json, "bytes")};
}

// Reads whatever is there, and is right only if that is how the result would be written.
static bool read_fact(json_t *json, LaunchFact *fact) {
    Relation relation = find_key(json, relation_keys, G_N_ELEMENTS(relation_keys));
    json_t *numbers = json_object_get(json, relation_keys[relation]);
    *fact = (LaunchFact){
        guess_quantity(json), relation,
        json_integer_value(json_is_array(numbers) ? json_array_get(numbers, 0) : numbers),
        json_integer_value(json_array_get(numbers, 1))};
    json_t *offset = json_object_get(json, "offset");
    if (json_is_integer(offset) && !json_integer_value(offset))
        json_object_del(json, "offset");
    g_autoptr(json_t) understood = fact_to_json(fact);
    return json_equal(json, understood) && launch_fact_is_valid(fact);
}

bool tuning_versions_read(json_t *versions, Plan *plan, char **unknown, GError **error) {
    if (!json_is_array(versions) || json_array_size(versions) > MOST_VERSIONS)
        return stored_fail(error, "\"versions\" must be an array of at most %d", MOST_VERSIONS);
    for (size_t v = 0; v < json_array_size(versions); v++) {
        json_t *facts = json_array_get(versions, v);
        if (!json_is_array(facts) || json_array_size(facts) > MOST_LAUNCH_FACTS)
            return stored_fail(error, "versions[%zu] must be an array of at most %d facts", v,
                               MOST_LAUNCH_FACTS);
        LaunchVersion version = {0};
        for (size_t i = 0; i < json_array_size(facts); i++) {
            json_t *json = json_array_get(facts, i);
            LaunchFact fact;
            if (!json_is_object(json))
                return stored_fail(error, "versions[%zu][%zu] must be an object", v, i);
            if (read_fact(json, &fact))
                launch_version_add(&version, fact);
            else if (!*unknown)
                *unknown = json_dumps(json, 0);
        }
        g_array_append_val(plan->versions, version);
    }
    return true;
}

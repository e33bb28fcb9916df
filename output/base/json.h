/* What every --json output needs beyond jansson. */
#ifndef PP_OUTPUT_BASE_JSON_H
#define PP_OUTPUT_BASE_JSON_H

#include <glib.h>
#include <jansson.h>
#include <stdint.h>

#include "analyze/base/units.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* A string from any bytes: what is not UTF-8 becomes U+FFFD. */
json_t *pp_json_text(const char *text);

void pp_json_set_text(json_t *object, const char *key, const char *text);
void pp_json_set_count(json_t *object, const char *key, uint64_t count);

/* Set `key` to `ns` in whole microseconds. */
void pp_json_set_us(json_t *object, const char *key, uint64_t ns);

/*
 * The key for a weight, which names its unit: "self_us", "self_bytes" or "self_count" for "self".
 */
struct pp_short_text pp_json_weight_key(const char *stem, enum pp_unit unit);

/* Set that key to the weight, as pp_exported_value gives it. */
void pp_json_set_weight(json_t *object, const char *stem, enum pp_unit unit, uint64_t weight);

/* Write `value` of any type with no spaces, as a part of a larger text, and release it. */
void pp_json_write(json_t *value, FILE *out);

/* Print `value`, indented and with a final newline, and release it. */
void pp_json_print(json_t *value, FILE *out);

#endif

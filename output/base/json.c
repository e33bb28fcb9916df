#include "output/base/json.h"

json_t *pp_json_text(const char *text)
{
	g_autofree char *valid = g_utf8_make_valid(text, -1);

	return json_string_nocheck(valid);
}

void pp_json_set_text(json_t *object, const char *key, const char *text)
{
	json_object_set_new(object, key, pp_json_text(text));
}

void pp_json_set_count(json_t *object, const char *key, uint64_t count)
{
	json_object_set_new(object, key, json_integer((json_int_t)MIN(count, INT64_MAX)));
}

void pp_json_set_us(json_t *object, const char *key, uint64_t ns)
{
	pp_json_set_count(object, key, pp_microseconds(ns));
}

struct pp_short_text pp_json_weight_key(const char *stem, enum pp_unit unit)
{
	struct pp_short_text key;

	g_strlcpy(key.text, stem, sizeof(key.text));
	g_strlcat(key.text, "_", sizeof(key.text));
	g_strlcat(key.text, pp_unit_words(unit)->exported_suffix, sizeof(key.text));
	return key;
}

void pp_json_set_weight(json_t *object, const char *stem, enum pp_unit unit, uint64_t weight)
{
	pp_json_set_count(object, pp_json_weight_key(stem, unit).text,
			  pp_exported_value(unit, weight));
}

void pp_json_write(json_t *value, FILE *out)
{
	json_dumpf(value, out, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
	json_decref(value);
}

void pp_json_print(json_t *value, FILE *out)
{
	json_dumpf(value, out, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
	fputc('\n', out);
	json_decref(value);
}

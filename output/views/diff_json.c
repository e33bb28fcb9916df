#include "output/views/diff_json.h"

#include <math.h>

#include "output/views/diff_warnings.h"

/* pp_json_set_weight, for a mean or a change, which may have a fraction and a sign. */
static void set_weight(json_t *object, const char *stem, enum pp_unit unit, double weight)
{
	double exported = unit == PP_UNIT_NANOSECONDS ? weight / 1000 : weight;

	json_object_set_new(object, pp_json_weight_key(stem, unit).text,
			    json_integer(llround(exported)));
}

static double hundredths(double value)
{
	return round(100 * value) / 100 + 0.0; // adding 0.0 turns -0 into 0
}

static json_t *change_json(const struct pp_comparison *comparison, const struct pp_change *change)
{
	double before = pp_comparison_share(comparison, change, PP_BEFORE);
	double after = pp_comparison_share(comparison, change, PP_AFTER);
	enum pp_unit unit = comparison->kind.unit;
	json_t *object = json_object();

	set_weight(object, "before", unit, change->mean[PP_BEFORE]);
	set_weight(object, "after", unit, change->mean[PP_AFTER]);
	set_weight(object, "change", unit, change->delta);
	set_weight(object, "noise", unit, change->noise);
	json_object_set_new(object, "within_noise", json_boolean(pp_change_is_noise(change)));
	json_object_set_new(object, "before_percent", json_real(hundredths(before)));
	json_object_set_new(object, "after_percent", json_real(hundredths(after)));
	json_object_set_new(object, "change_points", json_real(hundredths(after - before)));
	return object;
}

static json_t *side_json(const struct pp_comparison *comparison, enum pp_side side)
{
	const struct pp_profile *run = pp_comparison_run(comparison, side);
	json_t *object = json_object();

	pp_json_set_text(object, "command", pp_profile_title(run));
	pp_json_set_text(object, "mode", pp_mode_name(run->mode));
	pp_json_set_us(object, "from_us", run->start_ns - run->origin_ns);
	pp_json_set_us(object, "to_us", run->end_ns - run->origin_ns);
	pp_json_set_count(object, "runs", comparison->runs[side]);
	pp_json_set_count(object, "samples", comparison->samples[side]);
	return object;
}

json_t *pp_diff_json(const struct pp_comparison *comparison, const GPtrArray *warnings)
{
	json_t *functions = json_array(), *sentences = json_array(), *notes = json_array();
	g_autoptr(GPtrArray) remarks = pp_diff_notes(comparison);

	for (size_t i = 0; i < comparison->functions->len; i++) {
		const struct pp_function_change *function =
			&g_array_index(comparison->functions, struct pp_function_change, i);

		json_array_append_new(functions,
				      json_pack("{so so so so}", "function",
						pp_json_text(function->match.name), "module",
						pp_json_text(function->match.module), "self",
						change_json(comparison, &function->self), "total",
						change_json(comparison, &function->total)));
	}
	for (size_t i = 0; i < warnings->len; i++)
		json_array_append_new(sentences, pp_json_text(warnings->pdata[i]));
	for (size_t i = 0; i < remarks->len; i++)
		json_array_append_new(notes, pp_json_text(remarks->pdata[i]));
	return json_pack("{ss so so sb so so so so}", "kind", comparison->kind.name, "before",
			 side_json(comparison, PP_BEFORE), "after", side_json(comparison, PP_AFTER),
			 "normalized", comparison->is_normalized, "total",
			 change_json(comparison, &comparison->all), "warnings", sentences, "notes",
			 notes, "functions", functions);
}

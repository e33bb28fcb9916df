#include "analyze/model/kind.h"

#include <glib.h>
#include <string.h>

enum kind_use { KIND_UNDECLARED, KIND_SKIPPED, KIND_SELECTED };

const struct pp_sample_kind pp_time_kind = PP_TIME_KIND;

void pp_kind_selector_init(struct pp_kind_selector *selector, const char *name)
{
	if (!name || g_str_equal(name, pp_time_kind.name))
		*selector = (struct pp_kind_selector){ .kind = pp_time_kind, .is_declared = true };
	else
		*selector = (struct pp_kind_selector){ .kind.name = g_intern_string(name) };
	pp_kind_selector_begin_file(selector);
}

void pp_kind_selector_begin_file(struct pp_kind_selector *selector)
{
	memset(selector->by_id, KIND_UNDECLARED, sizeof(selector->by_id));
	selector->by_id[PP_KIND_TIME] = selector->kind.is_time ? KIND_SELECTED : KIND_SKIPPED;
}

static bool has_name(const struct pp_kind_record *record, const char *name)
{
	return record->name.size == strlen(name) &&
	       memcmp(record->name.data, name, record->name.size) == 0;
}

static enum kind_use use_of(struct pp_kind_selector *selector, const struct pp_kind_record *record)
{
	struct pp_sample_kind *kind = &selector->kind;
	bool is_interval = record->is_interval != 0;

	if (record->name.size == 0 || has_name(record, pp_time_kind.name) ||
	    record->unit >= PP_UNITS || (is_interval && record->unit != PP_UNIT_NANOSECONDS))
		return KIND_UNDECLARED;
	if (!has_name(record, kind->name))
		return KIND_SKIPPED;
	if (!selector->is_declared) {
		selector->is_declared = true;
		kind->unit = record->unit;
		kind->is_interval = is_interval;
	}
	return record->unit == kind->unit && is_interval == kind->is_interval ? KIND_SELECTED
									      : KIND_UNDECLARED;
}

void pp_kind_selector_declare(struct pp_kind_selector *selector,
			      const struct pp_kind_record *record)
{
	if (record->id != PP_KIND_TIME && record->id < G_N_ELEMENTS(selector->by_id))
		selector->by_id[record->id] = use_of(selector, record);
}

bool pp_kind_selector_keeps(struct pp_kind_selector *selector, uint8_t id)
{
	selector->undeclared_samples += selector->by_id[id] == KIND_UNDECLARED;
	return selector->by_id[id] == KIND_SELECTED;
}

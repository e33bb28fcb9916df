/*
 * Kinds of sample. A recording may mix several, but it is loaded for one, so that all the weights
 * of a profile have one unit. This picks that kind's samples while the files are read.
 */
#ifndef PP_ANALYZE_MODEL_KIND_H
#define PP_ANALYZE_MODEL_KIND_H

#include "format/stream/records.h"

struct pp_sample_kind {
	const char *name; /* never freed */
	enum pp_unit unit;
	bool is_interval; /* a weight is the nanoseconds that end at its sample's time */
	bool is_time;	  /* the built-in kind: no other has activities, states or a rate */
};

#define PP_TIME_KIND                                                                               \
	{                                                                                          \
		"time", PP_UNIT_NANOSECONDS, .is_interval = true, .is_time = true                  \
	}
extern const struct pp_sample_kind pp_time_kind;

struct pp_kind_selector {
	struct pp_sample_kind kind; /* only the name is set, unless `is_declared` */
	bool is_declared;
	uint64_t undeclared_samples;  /* left out, since nothing says what they measure */
	uint8_t by_id[UINT8_MAX + 1]; /* private: what the current file's ids stand for */
};

/* Select the kind of this name. NULL stands for time. */
void pp_kind_selector_init(struct pp_kind_selector *selector, const char *name);

/* Another file begins: forget the ids of the last. */
void pp_kind_selector_begin_file(struct pp_kind_selector *selector);

/*
 * Take note of a KIND record. Its id stays undeclared if the record cannot be used: it has no name
 * or that of time, a unit that this version does not know, or an interval that is not in
 * nanoseconds; or it has the selected name but disagrees with the first record that had it.
 */
void pp_kind_selector_declare(struct pp_kind_selector *selector,
			      const struct pp_kind_record *record);

/* Whether to keep a sample that has this id. Ask once for each: undeclared ones are counted. */
bool pp_kind_selector_keeps(struct pp_kind_selector *selector, uint8_t id);

#endif

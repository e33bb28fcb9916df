/* The kind of a profile's samples says what all their weights measure, and in which unit. */
#ifndef PP_ANALYZE_MODEL_KIND_H
#define PP_ANALYZE_MODEL_KIND_H

#include "analyze/base/units.h"

struct pp_sample_kind {
	const char *name; /* never freed */
	enum pp_unit unit;
	bool is_interval; /* a weight is the nanoseconds that end at its sample's time */
	bool is_time;	  /* as recorded: no other has activities, states or a rate */
};

#endif

#include "analyze/model/measure.h"

const struct pp_measure pp_measure_time = {
	.kind = { "time", PP_UNIT_NANOSECONDS, .is_interval = true, .is_time = true },
};

#include "analyze/model/measure.h"

const struct pp_measure pp_measure_time = { .kind = PP_TIME_KIND };

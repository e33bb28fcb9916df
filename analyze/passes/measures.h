/* The table of measures (analyze/model/measure.h). */
#ifndef PP_ANALYZE_PASSES_MEASURES_H
#define PP_ANALYZE_PASSES_MEASURES_H

#include "analyze/model/measure.h"

#define PP_MEASURE(name) extern const struct pp_measure pp_measure_##name;
#include "analyze/passes/measures.def"
#undef PP_MEASURE

/* All of them, with time first and NULL last. */
extern const struct pp_measure *const pp_measures[];

/* The measure of this name, whatever its case; or NULL. */
const struct pp_measure *pp_measure_find(const char *name);

/* All the names, with `separator` between them. Free with g_free. */
char *pp_measure_names(const char *separator);

bool pp_measure_is_in(const struct pp_measure *measure, const struct pp_recording *recording);

#endif

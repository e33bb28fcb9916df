/* One spelling for a Java method, whether it is interpreted, compiled or inlined. */
#ifndef PP_ANALYZE_BASE_JAVA_SPELLING_H
#define PP_ANALYZE_BASE_JAVA_SPELLING_H

#include "format/stream/records.h"

/* "java.util.Map$Entry.getKey", from a function of HotSpot's. Free it with g_free. */
char *pp_java_spelling(const struct pp_function_record *function);

#endif

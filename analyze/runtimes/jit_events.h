/*
 * Compilations and inlining decisions, in terms that suit every runtime. Every int64_t may be
 * PP_UNKNOWN, an unknown string is "", and times are times of day.
 */
#ifndef PP_ANALYZE_RUNTIMES_JIT_EVENTS_H
#define PP_ANALYZE_RUNTIMES_JIT_EVENTS_H

#include "format/stream/records.h"

struct pp_compilation {
	uint32_t process;
	uint32_t tid; /* or 0 */
	const char *name, *module, *tier;
	enum pp_compiled_in compiled_in;
	uint64_t start_ns; /* its end, if `compile_ns` is unknown */
	int64_t compile_ns, il_bytes, native_bytes;
	int64_t chosen_ns; /* the part of `compile_ns` within the selected range of time */
};

struct pp_inlining {
	uint32_t process;
	bool failed;
	const char *method; /* that was being compiled */
	const char *caller, *callee, *reason;
};

#endif

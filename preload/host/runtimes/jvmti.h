/* The part of the JVM Tool Interface that we use. Its specification fixes every number here. */
#ifndef PP_PRELOAD_HOST_RUNTIMES_JVMTI_H
#define PP_PRELOAD_HOST_RUNTIMES_JVMTI_H

#include <stdint.h>

#include "format/common.h"

enum {
	PP_JVMTI_VERSION = 0x30010000,
	PP_JVMTI_CAN_GET_SOURCE_FILES = 11,
	PP_JVMTI_CAN_GET_LINES = 12,
	PP_JVMTI_CAN_SEE_COMPILATIONS = 27,
	PP_JVMTI_CAN_SEE_COLLECTIONS = 31,

	PP_JVMTI_VM_INIT = 50, /* the first event */
	PP_JVMTI_THREAD_START = 52,
	PP_JVMTI_THREAD_END = 53,
	PP_JVMTI_METHOD_LOAD = 68,
	PP_JVMTI_METHOD_UNLOAD = 69,
	PP_JVMTI_CODE_GENERATED = 70,
	PP_JVMTI_COLLECTION_START = 81,
	PP_JVMTI_COLLECTION_FINISH = 82,
};

struct pp_jvmti_thread {
	char *name;
	int32_t priority;
	uint8_t is_daemon;
	void *group, *class_loader;
};

struct pp_jvmti_line {
	int64_t bytecode_index;
	int32_t line;
};

/* HotSpot's description of a compiled method: a list of records. */
enum { PP_JVMTI_INLINE_RECORD = 2 };
struct pp_jvmti_record {
	int32_t kind, major_version, minor_version;
	const struct pp_jvmti_record *next;
	/* Only an inline record has the rest. A place describes the code that ends at its `pc`. */
	int32_t place_count;
	const struct pp_jvmti_place {
		const char *pc;
		int32_t depth;
		void **methods; /* innermost first */
		int32_t *bytecode_indexes;
	} * places;
};

/* A pointer to a table of functions, which are numbered from 1 and return 0 for success. */
typedef void *const *pp_jvmti;

#define PP_JVMTI_FUNCTION(name, number, parameters, ...)                                           \
	static inline int pp_jvmti_##name parameters                                               \
	{                                                                                          \
		return ((typeof(pp_jvmti_##name) *)(*env)[(number)-1])(__VA_ARGS__);               \
	}

// clang-format off
PP_JVMTI_FUNCTION(thread_info, 9, (pp_jvmti *env, void *thread, struct pp_jvmti_thread *ret),
		  env, thread, ret)
PP_JVMTI_FUNCTION(free, 47, (pp_jvmti *env, void *memory), env, memory)
PP_JVMTI_FUNCTION(class_signature, 48, (pp_jvmti *env, void *class, char **ret, char **generic_ret),
		  env, class, ret, generic_ret)
PP_JVMTI_FUNCTION(source_file, 50, (pp_jvmti *env, void *class, char **ret), env, class, ret)
PP_JVMTI_FUNCTION(method_name, 64,
		  (pp_jvmti *env, void *method, char **ret, char **type_ret, char **generic_ret),
		  env, method, ret, type_ret, generic_ret)
PP_JVMTI_FUNCTION(method_class, 65, (pp_jvmti *env, void *method, void **ret), env, method, ret)
PP_JVMTI_FUNCTION(lines, 70,
		  (pp_jvmti *env, void *method, int32_t *count_ret, struct pp_jvmti_line **ret),
		  env, method, count_ret, ret)
PP_JVMTI_FUNCTION(bytecode_range, 71,
		  (pp_jvmti *env, void *method, int64_t *first_ret, int64_t *last_ret),
		  env, method, first_ret, last_ret)
PP_JVMTI_FUNCTION(set_callbacks, 122, (pp_jvmti *env, void *const *by_event, int32_t size),
		  env, by_event, size)
PP_JVMTI_FUNCTION(repeat_events, 123, (pp_jvmti *env, int event), env, event)
PP_JVMTI_FUNCTION(property, 131, (pp_jvmti *env, const char *name, char **ret), env, name, ret)
PP_JVMTI_FUNCTION(add_capabilities, 142, (pp_jvmti *env, const uint64_t bits[2]), env, bits)
/* This one is in the table of the JavaVM that an agent is given. */
PP_JVMTI_FUNCTION(get, 7, (pp_jvmti *env, pp_jvmti **ret, int32_t version), env, ret, version)
// clang-format on

static inline int pp_jvmti_enable(pp_jvmti *env, int event)
{
	return ((int (*)(pp_jvmti *, int, int, void *, ...))(*env)[1])(env, 1, event, (void *)0);
}

static inline bool pp_jvmti_ask_for(pp_jvmti *env, unsigned capability)
{
	return pp_jvmti_add_capabilities(env, (uint64_t[2]){ UINT64_C(1) << capability }) == 0;
}

#endif

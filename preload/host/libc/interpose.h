/*
 * Interposing: the library exports a function under libc's name, and calls the real one, which is
 * the next in the loader's search order. preload/exports.map has those that have versions.
 * Context: the program's threads.
 */
#ifndef PP_PRELOAD_HOST_LIBC_INTERPOSE_H
#define PP_PRELOAD_HOST_LIBC_INTERPOSE_H

#include "format/common.h"

#define PP_EXPORT __attribute__((visibility("default")))

struct pp_real_function {
	const char *name, *version;
	void *ours;
	void *_Atomic address;
	bool is_obsolete;
};

/* At file scope, once for each function. PP_REAL(name) can then be called like `name`. */
#define PP_INTERPOSE(name) PP_INTERPOSE_VERSION(name, NULL)

/* For a function whose first version in libc behaves differently from today's `version`. */
#define PP_INTERPOSE_VERSION(name, version) PP_INTERPOSE_(name, version, false)

/*
 * For one that libc keeps at `version` for old programs alone. It is looked up at its first call,
 * since dlsym does not find it, and calls malloc to say so.
 */
#define PP_INTERPOSE_OBSOLETE(name, version) PP_INTERPOSE_(name, version, true)

#define PP_INTERPOSE_(name, version, is_obsolete)                                                  \
	static struct pp_real_function real_##name                                                 \
		__attribute__((section("pp_real_functions"), used, aligned(8))) = {                \
			#name, version, (void *)(name), NULL, is_obsolete                          \
		}

#define PP_REAL(name) ((__typeof__(&(name)))pp_real_address(&real_##name))

/* Export an interposed function under another of libc's names for it. */
#define PP_ALIAS(alias, name)                                                                      \
	__asm__(".globl " #alias "\n.type " #alias ", @function\n.set " #alias ", " #name)

void *pp_real_address(struct pp_real_function *function);

/* The same by libc's own dlsym, since another library's may call malloc. It has no version. */
void *pp_real_address_from_libc(struct pp_real_function *function);

/* The same for the function of this name; NULL if the library does not interpose it. */
void *pp_real_address_named(const char *name);

/* dlsym is interposed too, and so cannot be found as the others are. */
typedef void *pp_dlsym_fn(void *handle, const char *name);
pp_dlsym_fn *pp_real_dlsym(void);

/* Our function that wraps the one at `address`; or `address`, if there is none. */
void *pp_interposer_of(void *address);

/* Look them all up now, since dlsym is not safe in a signal handler or a vfork child. */
void pp_real_resolve_all(void);

#endif

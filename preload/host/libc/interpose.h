/*
 * Interposing: the library exports a function under libc's name, and calls the real one, which is
 * the next in the loader's search order. preload/exports.map has those that have versions.
 *
 * A process may lack the real one: its glibc is too old for it, or has it in libpthread, libdl or
 * librt. The library does not load those, since a program acts differently once it has libpthread.
 * If the program loads one later, the function is found then. Context: the program's threads.
 */
#ifndef PP_PRELOAD_HOST_LIBC_INTERPOSE_H
#define PP_PRELOAD_HOST_LIBC_INTERPOSE_H

#include "format/common.h"
#include "preload/signal_safe/arch/arch.h"

#define PP_EXPORT __attribute__((visibility("default")))

struct pp_real_function {
	const char *name, *version;
	void *ours; /* NULL if it is only called */
	void *_Atomic address;
};

/* At file scope, once for each function. PP_REAL(name) can then be called like `name`. */
#define PP_INTERPOSE(name) PP_INTERPOSE_VERSION(name, NULL)

/* The real one is that at `version`, in an object that has it. */
#define PP_INTERPOSE_VERSION(name, version) PP_REAL_FUNCTION(name, #name, version, name)

/* For a function that is not interposed, and that libc.so.6 of glibc 2.17 lacks. */
#define PP_IMPORT(name) PP_REAL_FUNCTION(name, #name, NULL, NULL)

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names that are declared
/*
 * Export `wrapper`, which is declared like `name`, as an older version of that. PP_REAL(wrapper) is
 * libc's function at that version, if it has the version.
 */
#define PP_INTERPOSE_OLD(wrapper, name, version)                                                   \
	PP_EXPORT __typeof__(name) wrapper;                                                        \
	__asm__(".symver " #wrapper ", " #name "@" version);                                       \
	PP_REAL_FUNCTION(wrapper, #name, version, wrapper)

#define PP_REAL_FUNCTION(id, name, version, ours)                                                  \
	static struct pp_real_function real_##id                                                   \
		__attribute__((section("pp_real_functions"), used,                                 \
			       aligned(8))) = { name, version, (void *)(ours), NULL }

/* The linker defines these for the section. */
extern struct pp_real_function __start_pp_real_functions[] __attribute__((visibility("hidden")));
extern struct pp_real_function __stop_pp_real_functions[] __attribute__((visibility("hidden")));

#define PP_FOR_EACH_REAL(each)                                                                     \
	for (struct pp_real_function *each = __start_pp_real_functions;                            \
	     (each) < __stop_pp_real_functions; (each)++)
// NOLINTEND(bugprone-macro-parentheses)

/* If the process lacks the function, this is one that fails with -1 and ENOSYS. */
#define PP_REAL(name) ((__typeof__(&(name)))pp_real_address(&real_##name))

/* Whether the function has been found so far. It takes no lock. */
#define PP_HAS_REAL(name) pp_real_is_found(&real_##name)

/* The same, but it looks in the objects that have been loaded since. */
#define PP_FIND_REAL(name) (pp_real_find(&real_##name) != NULL)

/* The frame of a wrapper, from which its caller's stack can be walked. */
struct pp_own_frame {
	void *const *record; /* the caller's frame pointer, and the return address */
	const void *end;     /* the caller's sp */
};

#define PP_OWN_FRAME ((struct pp_own_frame){ __builtin_frame_address(0), PP_CALLER_SP })

/* Export an interposed function under another of libc's names for it. */
#define PP_ALIAS(alias, name)                                                                      \
	__asm__(".globl " #alias "\n.type " #alias ", @function\n.set " #alias ", " #name)

/*
 * All are looked up at the first call for any, which comes before the program has a second thread.
 * From then on this is safe in a signal handler or a vfork child, for one that has been found.
 */
void *pp_real_address(struct pp_real_function *function);
bool pp_real_is_found(const struct pp_real_function *function);

/* As pp_real_address, but NULL if the process does not have it. */
void *pp_real_find(struct pp_real_function *function);

/* The same for the function of this name; NULL too if the library does not interpose it. */
void *pp_real_address_named(const char *name);

/* Our function that wraps the one at `address`; or `address`, if there is none. */
void *pp_interposer_of(void *address);

#endif

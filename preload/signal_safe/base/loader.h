/*
 * Asking the dynamic loader which object holds an address. This is the one use of libc below host/:
 * _dl_find_object takes no lock, and is async-signal-safe. So is link_maps.h, which serves where
 * glibc lacks that.
 */
#ifndef PP_PRELOAD_SIGNAL_SAFE_BASE_LOADER_H
#define PP_PRELOAD_SIGNAL_SAFE_BASE_LOADER_H

#include "preload/signal_safe/base/loaded_object.h"

/* False if there is none, or the loader is not glibc's. */
bool pp_loader_find(uint64_t avma, struct pp_loaded_object *object_ret);

/* The same for a walk, which runs under a fault guard, and so needs no copies from the kernel. */
bool pp_loader_find_guarded(uint64_t avma, struct pp_loaded_object *object_ret);

/*
 * The same with no system call, for which a seccomp filter that has yet to be tried could kill.
 * No object may be unloaded meanwhile.
 */
bool pp_loader_find_at_start(uint64_t avma, struct pp_loaded_object *object_ret);

/* Of a program with gaps between its segments the loader gives one segment; this is the whole. */
void pp_loader_set_program(uint64_t start_avma, uint64_t end_avma);

#endif

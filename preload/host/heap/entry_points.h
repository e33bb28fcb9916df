/*
 * The allocator's own entry points: its new and delete, mallocx, tc_malloc, mi_malloc and the like.
 * The library does not export them, since programs ask whether they exist to learn which allocator
 * they have. It rewrites the allocator's dynamic symbols, and the slots that are bound already.
 * Context: once, on the program's thread, before or in the constructor. It does not call malloc.
 */
#ifndef PP_PRELOAD_HOST_HEAP_ENTRY_POINTS_H
#define PP_PRELOAD_HOST_HEAP_ENTRY_POINTS_H

#include "unwind/elf/loaded_elf.h"

/* For each object that the loader searches before the allocator: what it defines is left alone. */
void pp_entry_points_exclude(const struct pp_elf *earlier);

/* The allocator's calls of its own functions no longer come through any wrapper. */
void pp_entry_points_wrap(const struct pp_elf *allocator);

#endif

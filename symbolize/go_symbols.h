/*
 * Names, inlined frames and lines of Go code, from the table that every Go binary has. It is
 * preferred to DWARF, so that a stripped build and a full one give the same frames.
 */
#ifndef PP_SYMBOLIZE_GO_SYMBOLS_H
#define PP_SYMBOLIZE_GO_SYMBOLS_H

#include "symbolize/elf_file.h"

struct pp_go_symbols;

/* NULL if `file` has no Go code. It and `strings` must outlive the result. Release with g_free. */
struct pp_go_symbols *pp_go_symbols_open(const struct pp_elf_file *file, GStringChunk *strings,
					 bool lines);

/*
 * Fill the empty `frames` with a struct pp_source_frame for the function at `svma`, and one for
 * each call that was inlined there, outermost first. False if that is no Go code.
 */
bool pp_go_symbols_lookup(const struct pp_go_symbols *symbols, uint64_t svma, GArray *frames);

/* The addresses of the Go function at `svma`, without the padding after it. False if none is. */
bool pp_go_symbols_range(const struct pp_go_symbols *symbols, uint64_t svma,
			 struct pp_svma_range *range_ret);

#endif

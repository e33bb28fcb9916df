/* What the files of this folder share about a binary. Others see only symbolize.h. */
#ifndef PP_SYMBOLIZE_BINARY_H
#define PP_SYMBOLIZE_BINARY_H

#include "symbolize/debug_info.h"
#include "symbolize/locate.h"
#include "symbolize/plt.h"

struct pp_symbolizer {
	struct pp_locator *locator;
	GHashTable *binaries; /* by build id, or else by path */
	GHashTable *names;    /* of frames, by the address of the symbol's text */
	GStringChunk *strings;
	GArray *frames; /* the result of the latest lookup */
	bool lines;
};

struct pp_binary {
	struct pp_symbolizer *symbolizer;
	GPtrArray *paths; /* interned, as are the next two */
	const char *name;
	const char *build_id;
	bool is_image;
	GArray *used_files;

	/* The rest is filled by pp_binary_load. Any pointer but `symtab` may stay NULL. */
	struct pp_symtab *symtab;
	struct pp_elf *file, *debug_file, *dwz_file;
	struct pp_plt *plt;
	struct pp_debug_info *debug_info;
	struct pp_misses misses, debug_misses;
	const char *missing_dwz_file;
	bool has_damaged_dwarf;
};

/* Find and open the binary's files, if that has not been done. */
void pp_binary_load(struct pp_binary *binary);

/* Formatted text that lasts as long as the symbolizer, and is the same pointer when equal. */
const char *pp_symbolizer_intern(struct pp_symbolizer *symbolizer, const char *format, ...)
	G_GNUC_PRINTF(2, 3);

#endif

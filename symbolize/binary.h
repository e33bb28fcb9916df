/* The symbolizer's state and the loading of a binary's files. Private to this folder. */
#ifndef PP_SYMBOLIZE_BINARY_H
#define PP_SYMBOLIZE_BINARY_H

#include "symbolize/debug_info.h"
#include "symbolize/go_symbols.h"
#include "symbolize/locate.h"
#include "symbolize/plt.h"

struct pp_symbolizer {
	struct pp_locator *locator;
	GHashTable *binaries; /* by build id, or else by key, or else by path */
	GHashTable *names;    /* demangled names, keyed by the pointer to the symbol's name */
	GStringChunk *strings;
	GArray *frames; /* the result of the latest lookup */
	bool lines;
	gatomicrefcount references;
};

struct pp_binary {
	struct pp_symbolizer *symbolizer;
	struct pp_recorded_binary identity; /* its strings and `name` are interned */
	const char *name;
	bool is_image;	    /* the recording holds the ELF image itself, as it does for the vDSO */
	GArray *used_files; /* the result of the latest pp_binary_files */

	/* The rest is filled by pp_binary_load. Any pointer but `symtab` may stay NULL. */
	struct pp_symtab *symtab;
	struct pp_elf_file *file, *debug_file, *dwz_file;
	struct pp_elf_file *mini_debug_info;
	struct pp_plt *plt;
	struct pp_variables *variables;	  /* once one has been asked for */
	struct pp_source_survey *sources; /* likewise */
	GHashTable *functions_by_size;	  /* likewise */
	struct pp_go_symbols *go;
	bool has_other_code;	  /* a lookup was for code that is not Go's */
	GHashTable *folded_names; /* what pp_folded_name has found, by the function's start */
	struct pp_debug_info *debug_info;
	struct pp_search_failure failure, debug_failure; /* for `file` and `debug_file` */
	const char *missing_dwz_file;
	const char *best_path; /* for pp_binary_segment */
	bool has_damaged_dwarf;
	uint32_t misses; /* how often pp_symbolizer_retry_missing has found it without a file */
};

/* Find and open the binary's files, if that has not been done. */
void pp_binary_load(struct pp_binary *binary);

/* Format a string that lasts as long as the symbolizer. Equal strings get the same pointer. */
const char *pp_symbolizer_intern(struct pp_symbolizer *symbolizer, const char *format, ...)
	G_GNUC_PRINTF(2, 3);

/* The interned name of a symbol, which must last as long as the symbolizer. NULL gives NULL. */
const char *pp_symbolizer_name(struct pp_symbolizer *symbolizer, const char *symbol);

#endif

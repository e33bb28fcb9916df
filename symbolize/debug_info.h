/*
 * Inlined frames and source lines from DWARF. Units, their functions and the calls inlined into
 * those are each indexed once, when an address first falls in them.
 */
#ifndef PP_SYMBOLIZE_DEBUG_INFO_H
#define PP_SYMBOLIZE_DEBUG_INFO_H

#include "symbolize/elf_file.h"
#include "symbolize/symbolize.h"

struct pp_debug_info;

/* NULL if the DWARF of `file` cannot be read. `file` and `strings` must outlive the result. */
struct pp_debug_info *pp_debug_info_open(struct pp_elf *file, GStringChunk *strings, bool lines);
void pp_debug_info_close(struct pp_debug_info *info);

/* The file into which dwz moved shared entries, or NULL. Release the id with g_free. */
const char *pp_debug_info_wants_dwz(struct pp_debug_info *info, char **build_id_ret);
/* Supply that file, which must outlive `info`, before any lookup. False if it cannot be read. */
bool pp_debug_info_set_dwz(struct pp_debug_info *info, struct pp_elf *file);

/*
 * `frames` holds one frame, for the real function. Name it if it has no name yet, append what was
 * inlined at `svma`, and fill in the files and lines.
 */
void pp_debug_info_lookup(struct pp_debug_info *info, uint64_t svma, GArray *frames);

/*
 * The .dwo files that lookups have used, each as its path and then the name that led there; and
 * the name of one that they missed, or NULL.
 */
const GPtrArray *pp_debug_info_split_files(const struct pp_debug_info *info);
const char *pp_debug_info_missing_split_file(const struct pp_debug_info *info);

#endif

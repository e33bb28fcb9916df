/*
 * Inlined frames and source lines from DWARF. A compilation unit's functions, and a function's
 * inlined calls, are indexed the first time that an address falls in the unit or the function.
 */
#ifndef PP_SYMBOLIZE_DEBUG_INFO_H
#define PP_SYMBOLIZE_DEBUG_INFO_H

#include "symbolize/die_calls.h"
#include "symbolize/elf_file.h"
#include "symbolize/source_survey.h"

struct pp_debug_info;

/* Gives the .dwp file, to be released with pp_elf_file_close, or NULL. */
typedef struct pp_elf_file *pp_package_finder(void *context);

/*
 * NULL if the DWARF of `file` cannot be read. `file` and `strings` must outlive the result.
 * `find_package` is called once, when a lookup first meets split DWARF.
 */
struct pp_debug_info *pp_debug_info_open(struct pp_elf_file *file, GStringChunk *strings,
					 bool lines, pp_package_finder *find_package,
					 void *context);
void pp_debug_info_close(struct pp_debug_info *info);

/* Borrowed. It lacks what is in split units. */
Dwarf *pp_debug_info_dwarf(const struct pp_debug_info *info);

/*
 * The path in .gnu_debugaltlink, of the file into which dwz moved the DIEs that several binaries
 * share; or NULL. Release that file's build id, which is in hex, with g_free.
 */
const char *pp_debug_info_dwz_link(struct pp_debug_info *info, char **build_id_ret);
/* Supply that file, which must outlive `info`, before any lookup. False if it cannot be read. */
bool pp_debug_info_set_dwz(struct pp_debug_info *info, struct pp_elf_file *file);

/*
 * `frames` holds one struct pp_source_frame, for the out-of-line function. Name it if it has no
 * name yet or its language has no source names in symbols, append what was inlined at `svma`,
 * outermost first, and fill in the files and lines. False if no function is described there.
 */
bool pp_debug_info_lookup(struct pp_debug_info *info, uint64_t svma, GArray *frames);

/* Add the unit and the function at `svma` to the survey. */
void pp_debug_info_survey(struct pp_debug_info *info, uint64_t svma,
			  struct pp_source_survey *survey);

/* The name that DWARF gives to the out-of-line function at `svma`, or NULL. */
const char *pp_debug_info_function(struct pp_debug_info *info, uint64_t svma);

/* The struct pp_call_site of that function, which last as long as `info`; or NULL. */
const GArray *pp_debug_info_call_sites(struct pp_debug_info *info, uint64_t svma,
				       bool *has_all_tail_calls_ret);

/* The function that one of those names, which must be no call through a pointer. */
struct pp_meant_function pp_debug_info_callee(struct pp_debug_info *info,
					      const struct pp_call_site *site);

/* Two strings for each .dwo or .dwp file in use: its path, and the name that it is sought by. */
const GPtrArray *pp_debug_info_split_files(const struct pp_debug_info *info);
/* The DW_AT_dwo_name of a .dwo file that a lookup needed and could not use, or NULL. */
const char *pp_debug_info_missing_split_file(const struct pp_debug_info *info);

#endif

/* Finding a binary and its debug files, and refusing those of another build. */
#ifndef PP_SYMBOLIZE_LOCATE_H
#define PP_SYMBOLIZE_LOCATE_H

#include "symbolize/copies.h"
#include "symbolize/symbolize.h"

struct pp_locator;

/* What went wrong in a search. Start it zeroed, and release `other_build` with g_free. */
struct pp_search_failure {
	char *other_build; /* the path of a file with the right name and the wrong build id */
	int error;	   /* why the binary could not be opened where it was recorded */
};

struct pp_locator *pp_locator_create(const struct pp_symbolizer_options *options);
void pp_locator_destroy(struct pp_locator *locator);

/*
 * Each of these returns NULL or a file to release with pp_elf_file_close. Ids are in hex, or empty.
 */

struct pp_elf_file *pp_locate_binary(struct pp_locator *locator,
				     const struct pp_recorded_binary *identity,
				     struct pp_search_failure *failure);

/* A file with DWARF or, failing that, a symbol table. `binary` may be NULL. */
struct pp_elf_file *pp_locate_debug_file(struct pp_locator *locator,
					 const struct pp_recorded_binary *identity,
					 const struct pp_elf_file *binary,
					 struct pp_search_failure *failure);

/* The dwz file. `link` and `build_id` are from the .gnu_debugaltlink section of `debug_file`. */
struct pp_elf_file *pp_locate_dwz_file(struct pp_locator *locator,
				       const struct pp_recorded_binary *identity,
				       const struct pp_elf_file *debug_file, const char *link,
				       const char *build_id);

/*
 * The DWARF package of the binary that was recorded at `path`. It has no build id, but each of its
 * units has an id. The two files are those that were found, or NULL.
 */
struct pp_elf_file *pp_locate_package(struct pp_locator *locator, const char *path,
				      const struct pp_elf_file *binary,
				      const struct pp_elf_file *debug_file);

/* A recorded path, under a root, at which the binary still is; or NULL. Release it with g_free. */
char *pp_locate_original(struct pp_locator *locator, const struct pp_recorded_binary *identity);

/* The places that are searched first. */
struct pp_copies *pp_locator_copies(struct pp_locator *locator);

/* Whether debuginfod was to be asked, but its client library is not installed. */
bool pp_locator_lacks_debuginfod(const struct pp_locator *locator);

/* Call the `progress` function of the options, if any, with the base name of `path`. */
void pp_locator_report_progress(const struct pp_locator *locator, const char *action,
				const char *path);

#endif

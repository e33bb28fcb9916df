/*
 * Output that appears whole or not at all, and never goes through another user's file, pipe or
 * link. "-" is stdout; it, devices, pipes and paths such as /dev/fd/3 are written directly.
 */
#ifndef PP_OUTPUT_BASE_FILE_H
#define PP_OUTPUT_BASE_FILE_H

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

enum pp_privacy {
	PP_SHARED,  /* as the umask allows, or as the user's own file of that name was */
	PP_PRIVATE, /* for the user alone, as recordings are */
};

typedef struct pp_output {
	int fd;
	/* Private. */
	int folder;
	char *path, *name, *temporary;
	bool is_nameless;
} pp_output;

/* Until it is published, what is written goes to a new file that is removed by closing. */
struct pp_output *pp_output_open(const char *path, enum pp_privacy privacy, GError **error);

/* Give it its name, in place of any older file. It can still be written to. */
bool pp_output_publish(struct pp_output *output, GError **error);

void pp_output_close(struct pp_output *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_output, pp_output_close)

typedef bool pp_file_writer(FILE *out, const void *data, GError **error);
typedef bool pp_folder_writer(const char *folder, const char *final_folder, const void *data,
			      GError **error);

/* Open, have `writer` fill it, and publish it if all went well. */
bool pp_file_write(const char *path, enum pp_privacy privacy, pp_file_writer *writer,
		   const void *data, GError **error);

/* Likewise for a flat folder. Files of other names that are in `path` already stay there. */
bool pp_folder_write(const char *path, pp_folder_writer *writer, const void *data, GError **error);

#endif

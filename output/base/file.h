/* Output that appears whole or not at all. */
#ifndef PP_OUTPUT_BASE_FILE_H
#define PP_OUTPUT_BASE_FILE_H

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

typedef bool pp_file_writer(FILE *out, const void *data, GError **error);
typedef bool pp_folder_writer(const char *folder, const char *final_folder, const void *data,
			      GError **error);

/*
 * Have `writer` fill a temporary file, which replaces `path` if all went well. "-" is stdout;
 * it, devices and pipes are written directly.
 */
bool pp_file_write(const char *path, pp_file_writer *writer, const void *data, GError **error);

/* Likewise for a flat folder. Files of other names that are in `path` already stay there. */
bool pp_folder_write(const char *path, pp_folder_writer *writer, const void *data, GError **error);

#endif

/*
 * A private folder of copies of binaries and debug files, of bounded size. Each binary has an entry
 * there, a folder named by its key (format/files/binary_keys.h), and the entries that were used
 * longest ago make room for new ones. A file appears whole or not at all and never changes, so any
 * number of processes may use a store at once. Nothing is ever removed that has another name than a
 * store gives.
 */
#ifndef PP_ANALYZE_STORE_STORE_H
#define PP_ANALYZE_STORE_STORE_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

struct pp_store;

/* Make the folder if need be. Fails unless it is the user's, and nobody else can write to it. */
struct pp_store *pp_store_open(const char *path, uint64_t limit_bytes, GError **error);
void pp_store_close(struct pp_store *store);
typedef struct pp_store pp_store;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_store, pp_store_close)

/* The entry is in use: it goes last, and not at all while `store` is open. It need not exist. */
void pp_store_use(struct pp_store *store, const char *entry);

/*
 * Copy the file `fd` to `name`, a relative path within the entry. `status` is what fstat gave
 * before the file was checked, and the copy is dropped if the file has changed since.
 *
 * Returns the path of a new copy, to be freed. Returns NULL with no error if the store has the
 * file.
 */
char *pp_store_add(struct pp_store *store, const char *entry, const char *name, int fd,
		   const struct stat *status, GError **error);

#endif

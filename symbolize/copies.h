/* The places that have copies of binaries under their keys. Private to this folder. */
#ifndef PP_SYMBOLIZE_COPIES_H
#define PP_SYMBOLIZE_COPIES_H

#include "symbolize/identity.h"

struct pp_copies;

struct pp_copies *pp_copies_create(void);
void pp_copies_destroy(struct pp_copies *copies);

/* symbolize.h describes these four. */
void pp_copies_add_store(struct pp_copies *copies, const char *folder);
void pp_copies_add_folder(struct pp_copies *copies, const char *folder);
void pp_copies_add_bytes(struct pp_copies *copies, const char *name, uint32_t user, void *bytes,
			 size_t size);
char *pp_copies_name_for_user(const char *name, uint32_t user);

/* It takes the file, whose build has yet to be checked, and returns true to see no more. */
typedef bool pp_copy_visitor(void *context, struct pp_elf_file *file);

/* Visit the copies of that name which may be used for a module of `user`'s. */
void pp_copies_visit(struct pp_copies *copies, const char *key, const char *suffix, uint32_t user,
		     pp_copy_visitor *visit, void *context);

/* One copy, or NULL if it is a symbolic link or is cut short. */
struct pp_elf_file *pp_copy_open(const char *path);

#endif

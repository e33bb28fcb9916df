/* The library's side of include/preprof.h. api.c has the table; these are its other entries. */
#ifndef PP_PRELOAD_HOST_API_API_H
#define PP_PRELOAD_HOST_API_API_H

#define PREPROF_DISABLE /* the types alone */
#include <preprof.h>

#include "format/cursor.h"

/* A caller's structure, of whatever version, as ours. False if `given` is NULL. */
bool pp_api_take(void *own_ret, size_t own_size, const void *given, size_t given_size);

/* A caller's string, which may be NULL, cut to 4 KB. */
struct pp_bytes pp_api_text(const char *text);

void pp_api_code_load(const struct preprof_code *code, size_t size);
void pp_api_code_move(const void *from, const void *to);
void pp_api_code_unload(const void *address);

preprof_task pp_api_task_create(const char *name, preprof_task parent);
void pp_api_task_resume(preprof_task task);
void pp_api_task_switch(preprof_task task);
void pp_api_task_suspend(void);
void pp_api_task_complete(preprof_task task);
preprof_task pp_api_task_current(void);

#endif

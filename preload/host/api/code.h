/*
 * JIT code from preprof.h, as the records that every runtime's code becomes.
 * Context: the program's threads.
 */
#ifndef PP_PRELOAD_HOST_API_CODE_H
#define PP_PRELOAD_HOST_API_CODE_H

#include "preload/host/api/arguments.h"

void pp_api_code_load(const struct preprof_code *code, size_t size);
void pp_api_code_move(const void *from, const void *to);
void pp_api_code_unload(const void *address);

#endif

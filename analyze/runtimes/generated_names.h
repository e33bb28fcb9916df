/*
 * The numbers in the names that compilers and runtimes make up, for lambdas and other code that the
 * programmer did not name. Some change from run to run, and others when the source is edited.
 */
#ifndef PP_ANALYZE_RUNTIMES_GENERATED_NAMES_H
#define PP_ANALYZE_RUNTIMES_GENERATED_NAMES_H

#include <stdint.h>

/*
 * "App$$Lambda.run" for "App$$Lambda$14/0x0000000800c03000.run", to be freed with g_free. NULL if
 * the name has nothing that depends on the run.
 */
char *pp_name_without_run_numbers(const char *name);

/*
 * What an edit elsewhere in the source leaves of a name: "App.lambda$main$" of "App.lambda$main$3",
 * "<anonymous> (a.js:)" of "<anonymous> (a.js:12)". Free it with g_free. `ordinal_ret` gets the
 * last number that was taken out, or 0.
 */
char *pp_name_stem(const char *name, uint32_t *ordinal_ret);

#endif

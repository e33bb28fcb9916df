/* The readers of PHP, Ruby and Perl, run on memory that is made up. For tests, and for the fuzzer.
 */
#ifndef PP_TESTS_MADE_SCRIPTS_H
#define PP_TESTS_MADE_SCRIPTS_H

#include "format/cursor.h"

enum { PP_MADE_PHPS = 6, PP_MADE_RUBIES = 5, PP_MADE_PERLS = 4 };
enum { PP_MADE_SCRIPTS = PP_MADE_PHPS + PP_MADE_RUBIES + PP_MADE_PERLS };

/*
 * The first byte chooses the interpreter, in the order above, and with its top bit cuts the walk.
 * Its memory is made as if line 7 of "/app" had called `run` of the class `Cart`, which is at line
 * 9. Each further three bytes then spoil one word of that.
 *
 * Aborts as pp_check_woven_stack does. Returns the frames that were added, outermost first, as
 * "name file:line;" or "?;". Free that with g_free.
 */
char *pp_read_made_script(struct pp_bytes input);

#endif

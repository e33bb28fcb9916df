/* The `read` and the `step` of CRuby's reader. */
#ifndef PP_INTERPRETERS_RUBY_FRAMES_H
#define PP_INTERPRETERS_RUBY_FRAMES_H

#include "interpreters/base/reader.h"

void pp_ruby_read(struct pp_interpreter *interpreter, struct pp_annotation *annotation);
enum pp_step pp_ruby_step(struct pp_interpreter *interpreter, struct pp_walker *walker,
			  struct pp_unwind_frame *frame, struct pp_unwind_frame *caller_ret);

#endif

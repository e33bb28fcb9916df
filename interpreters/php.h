/*
 * The reader of PHP 8.0 to 8.5, in builds that are not thread-safe. Offsets are those of a 64-bit
 * build, and each is named after the field in PHP's headers.
 */
#ifndef PP_INTERPRETERS_PHP_H
#define PP_INTERPRETERS_PHP_H

#include "interpreters/base/reader.h"

struct pp_php_layout {
	uint32_t api;		       /* ZEND_MODULE_API_NO */
	uint16_t current_execute_data; /* in zend_executor_globals */
	uint8_t last, filename; /* in zend_op_array; `opcodes` and `line_start` follow them */
	uint8_t handler;	/* in zend_internal_function */
	uint8_t execute_fake;	/* in zend_generator */
};

/* Oldest first. */
enum { PP_PHP_LAYOUTS = 6 };
extern const struct pp_php_layout pp_php_layouts[PP_PHP_LAYOUTS];

/* The facts of a struct pp_interpreter. */
struct pp_php {
	uint64_t globals_avma;	     /* of executor_globals */
	struct pp_extent evaluator;  /* execute_ex, without its cold part */
	struct pp_extent callers[3]; /* the functions that call it */
	struct pp_php_layout layout;
};

PP_DEFINE_FACTS(pp_php)

enum pp_identity pp_php_identify(const struct pp_elf *elf, struct pp_interpreter *interpreter);
void pp_php_read(struct pp_interpreter *interpreter, struct pp_annotation *annotation);
enum pp_step pp_php_step(struct pp_interpreter *interpreter, struct pp_walker *walker,
			 struct pp_unwind_frame *frame, struct pp_unwind_frame *caller_ret);

#endif

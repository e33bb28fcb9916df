/*
 * Where CRuby 3.1 to 4.0 has what its reader needs. Offsets are those of a 64-bit build, and each
 * is named after the field in CRuby's headers. Those that no version has moved are by their users.
 *
 * Context: async-signal-safe.
 */
#ifndef PP_INTERPRETERS_RUBY_LAYOUT_H
#define PP_INTERPRETERS_RUBY_LAYOUT_H

#include "interpreters/base/reader.h"

struct pp_ruby_layout {
	uint8_t version;    /* 31 for 3.1 */
	uint8_t thread_ec;  /* in rb_thread_t */
	uint8_t frame_size; /* of rb_control_frame_t */
	uint8_t insns_info; /* in rb_iseq_constant_body */
	uint16_t singleton_flag;
	/* In a class, from 3.3 on. Before, these two are hidden instance variables. */
	uint8_t classpath, attached_object;
};

/* Oldest first. */
enum { PP_RUBY_LAYOUTS = 5 };
extern const struct pp_ruby_layout pp_ruby_layouts[PP_RUBY_LAYOUTS];

/* The facts of a struct pp_interpreter. */
struct pp_ruby {
	struct pp_ruby_layout layout;
	struct pp_extent data; /* of the object, which has the table of symbols somewhere */
	uint64_t vm_avma;      /* of ruby_current_vm_ptr, where that is exported */

	/* What nothing exports is found by the first samples. Until then it is 0. */
	struct pp_extent evaluator, core; /* vm_exec and vm_exec_core, without their cold parts */
	uint64_t ids_avma;		  /* of ruby_global_symbols.ids */
	uint64_t classpath_id, attached_id;
	uint32_t searches_for_ids;
};

PP_DEFINE_FACTS(pp_ruby)

enum pp_identity pp_ruby_identify(const struct pp_elf *elf, struct pp_interpreter *interpreter);

#endif

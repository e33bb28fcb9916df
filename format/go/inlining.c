#include "format/go/inlining.h"

enum { PCDATA_CALLS = 2, FUNCDATA_CALLS = 3, OLD_FUNCDATA_CALLS = 4 };

/*
 * From Go 1.18 on, the arrays' addresses count from `gofunc` in the `moduledata`. Releases move
 * that field without changing the table's format, so these words are tried on some functions.
 */
enum { FIRST_BASE_WORD = 38, LAST_BASE_WORD = 48, TRIED_FUNCTIONS = 16 };

static bool read_call(const struct pp_go_table *table, uint64_t calls_svma, uint32_t number,
		      const struct pp_go_function *function, struct pp_go_inlined_call *call_ret)
{
	bool is_short = table->format >= PP_GO_1_20;
	struct pp_cursor in =
		pp_go_image_at(&table->image, calls_svma + (uint64_t)number * (is_short ? 16 : 20));

	/* The callee's id; before Go 1.20, also the caller's number, the file and the line. */
	pp_cursor_take(&in, is_short ? 4 : 12);

	uint32_t name = pp_cursor_u32(&in), offset = pp_cursor_u32(&in);

	*call_ret = (struct pp_go_inlined_call){ pp_go_name(table, name),
						 function->start_svma + offset };
	return !in.failed && call_ret->name.size > 0 && call_ret->call_svma < function->end_svma;
}

/*
 * A function's first inlined call is made by its own code. Zeros would pass for one at its start.
 */
static bool is_right_base(const struct pp_go_table *table, uint64_t base_svma)
{
	struct pp_go_inlined_call call;
	struct pp_go_function function;
	bool has_later_call = false;

	for (uint32_t i = 0, tried = 0;
	     tried < TRIED_FUNCTIONS && pp_go_function_get(table, i, &function); i++) {
		uint64_t calls_svma = pp_go_funcdata(table, &function, FUNCDATA_CALLS, base_svma);

		if (!calls_svma)
			continue;
		if (!read_call(table, calls_svma, 0, &function, &call) ||
		    pp_go_pcdata(table, &function, PCDATA_CALLS, call.call_svma) >= 0)
			return false;
		has_later_call |= call.call_svma > function.start_svma;
		tried++;
	}
	return has_later_call;
}

bool pp_go_inlining_open(const struct pp_go_table *table, struct pp_go_inlining *inlining_ret)
{
	struct pp_go_function function;
	uint32_t first = 0;

	*inlining_ret = (struct pp_go_inlining){ .funcdata = FUNCDATA_CALLS };
	if (table->format == PP_GO_1_2) {
		/* Go 1.13 numbered PCDATA and FUNCDATA anew, and added this function. */
		inlining_ret->funcdata = OLD_FUNCDATA_CALLS;
		return pp_go_function_named(table, "runtime.bgscavenge", &first, &function);
	}
	if (table->format == PP_GO_1_16)
		return true;
	for (unsigned word = FIRST_BASE_WORD; word <= LAST_BASE_WORD; word++) {
		inlining_ret->base_svma = pp_go_module_pointer(table, word);
		if (inlining_ret->base_svma && is_right_base(table, inlining_ret->base_svma))
			return true;
	}
	return false;
}

bool pp_go_inlined_call_at(const struct pp_go_table *table, const struct pp_go_inlining *inlining,
			   const struct pp_go_function *function, uint64_t svma,
			   struct pp_go_inlined_call *call_ret)
{
	int32_t number = pp_go_pcdata(table, function, PCDATA_CALLS, svma);
	uint64_t calls_svma =
		pp_go_funcdata(table, function, inlining->funcdata, inlining->base_svma);

	return number >= 0 && calls_svma &&
	       read_call(table, calls_svma, (uint32_t)number, function, call_ret);
}

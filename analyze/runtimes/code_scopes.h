/* The methods that JIT code has inlined at each of its instructions. */
#ifndef PP_ANALYZE_RUNTIMES_CODE_SCOPES_H
#define PP_ANALYZE_RUNTIMES_CODE_SCOPES_H

#include "analyze/model/image.h"

/* A method at a line. The strings are the code's, and the file may be "". */
struct pp_code_scope {
	const char *spelling, *file;
	uint32_t line;
};

/* It reads the table of inlined methods once, however many addresses it is asked about. */
typedef struct pp_scope_reader {
	/* Private. */
	struct pp_cursor rows;
	uint64_t start_avma, end_offset;
	GPtrArray *texts; /* each method's name and file in turn */
	GArray *scopes;
} pp_scope_reader;

struct pp_scope_reader pp_scope_reader_begin(const struct pp_code *code);
void pp_scope_reader_clear(struct pp_scope_reader *reader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(pp_scope_reader, pp_scope_reader_clear)

/*
 * The struct pp_code_scope at `avma`, outermost first, until the next call. It is empty if the
 * table has none or is damaged. Addresses must not fall from one call to the next.
 */
const GArray *pp_scope_reader_seek(struct pp_scope_reader *reader, uint64_t avma);

#endif

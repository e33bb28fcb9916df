#include "analyze/runtimes/code_scopes.h"

struct pp_scope_reader pp_scope_reader_begin(const struct pp_code *code)
{
	struct pp_scope_reader reader = {
		.rows = pp_cursor_over(code->inlines.data, code->inlines.size),
		.start_avma = code->span.start_avma,
		.texts = g_ptr_array_new(),
		.scopes = g_array_new(false, false, sizeof(struct pp_code_scope)),
	};

	for (uint64_t left = 2 * pp_cursor_uleb(&reader.rows); left > 0 && !reader.rows.failed;
	     left--)
		g_ptr_array_add(reader.texts, (void *)pp_cursor_string(&reader.rows).data);
	return reader;
}

void pp_scope_reader_clear(struct pp_scope_reader *reader)
{
	g_clear_pointer(&reader->texts, g_ptr_array_unref);
	g_clear_pointer(&reader->scopes, g_array_unref);
}

static void read_row(struct pp_scope_reader *reader)
{
	struct pp_cursor *rows = &reader->rows;

	reader->end_offset += pp_cursor_uleb(rows);
	uint64_t kept = pp_cursor_uleb(rows);

	g_array_set_size(reader->scopes, MIN(kept, reader->scopes->len));
	for (uint64_t left = pp_cursor_uleb(rows); left > 0 && !rows->failed; left--) {
		uint64_t method = pp_cursor_uleb(rows);

		if (method >= reader->texts->len / 2 ||
		    reader->scopes->len == PP_STACK_MAX_FRAMES) {
			rows->failed = true;
			return;
		}
		struct pp_code_scope scope = { reader->texts->pdata[2 * method],
					       reader->texts->pdata[2 * method + 1],
					       pp_cursor_uleb(rows) };

		g_array_append_val(reader->scopes, scope);
	}
}

const GArray *pp_scope_reader_seek(struct pp_scope_reader *reader, uint64_t avma)
{
	while (reader->end_offset <= avma - reader->start_avma && !reader->rows.failed)
		read_row(reader);
	return reader->rows.failed ? g_array_set_size(reader->scopes, 0) : reader->scopes;
}

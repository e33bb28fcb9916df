#include "output/views/locks_view.h"

#include <inttypes.h>
#include <string.h>

#include "analyze/locks/deadlocks.h"
#include "analyze/locks/lock_names.h"
#include "analyze/stats/lock_stats.h"
#include "output/views/rows.h"

/* Unless all is asked for: how many locks get tables of their own, and the rows of those. */
enum { DETAILED_LOCKS = 5, DETAIL_ROWS = 8 };

static const char *function_name(const struct pp_profile *profile, uint32_t function)
{
	return pp_profile_function(profile, function)->name;
}

/* "push (queue.c:41)" */
static char *describe_frame(const struct pp_profile *profile, uint32_t index)
{
	if (index == PP_NONE)
		return g_strdup("-");
	const struct pp_frame *frame = pp_profile_frame(profile, index);
	const char *name = function_name(profile, frame->function),
		   *slash = strrchr(frame->file, '/');

	if (!frame->line || !*frame->file)
		return g_strdup(name);
	return g_strdup_printf("%s (%s:%u)", name, slash ? slash + 1 : frame->file, frame->line);
}

/* "write < flush < commit": innermost first, as in a backtrace. */
static char *describe_holder(const struct pp_profile *profile, const struct pp_lock_share *share)
{
	GString *text = g_string_new(NULL);
	uint32_t stack = share->stack;

	if (share->callee != PP_NONE)
		g_string_printf(text, "%s < ", function_name(profile, share->callee));
	for (int i = 0; i < PP_HOLDER_DEPTH && stack != PP_EMPTY_STACK; i++) {
		const char *name = pp_profile_leaf_function(profile, stack)->name;

		if (i > 0 &&
		    (g_str_has_prefix(name, "__libc_start") || g_str_equal(name, "start_thread")))
			break;
		g_string_append_printf(text, "%s%s", i > 0 ? " < " : "", name);
		stack = pp_stacks_parent(&profile->stacks, stack);
	}
	return g_string_free(text, false);
}

static void threads_cell(struct pp_table *table, const struct pp_profile *profile,
			 const GArray *threads)
{
	g_autofree char *label =
		threads->len == 1 ? pp_thread_label(profile, g_array_index(threads, uint32_t, 0))
				  : NULL;

	if (threads->len > 1)
		pp_table_cell(table, pp_plural(threads->len, "thread", "threads").text);
	else
		pp_table_cell(table, label ?: "-");
}

static void time_cell(struct pp_table *table, uint64_t time_ns)
{
	pp_table_cell(table, time_ns ? pp_format_duration(time_ns).text : "-");
}

static void print_shares(const struct pp_profile *profile, const struct pp_lock_totals *totals,
			 bool of_holders, size_t limit, const struct pp_terminal *terminal)
{
	const GArray *shares = of_holders ? totals->holders : totals->waiters;
	g_autoptr(pp_table) table = pp_table_create();

	pp_table_column(table, "share", PP_COLUMN_NUMBER);
	pp_table_column(table, of_holders ? "caused" : "waited", PP_COLUMN_NUMBER);
	if (of_holders)
		pp_table_column(table, "off CPU", PP_COLUMN_NUMBER);
	pp_table_column(table, of_holders ? "holder" : "waiter", PP_COLUMN_OPTIONAL);
	pp_table_column(table, of_holders ? "was in" : "called from", PP_COLUMN_TEXT);
	pp_table_set_droppable(table, "off CPU");
	for (size_t i = 0; i < MIN(shares->len, limit); i++) {
		const struct pp_lock_share *share = &g_array_index(shares, struct pp_lock_share, i);
		uint64_t off_ns = share->activity_ns[PP_BLOCKED] + share->activity_ns[PP_RUNNABLE];
		g_autofree char *place = of_holders ? describe_holder(profile, share)
						    : describe_frame(profile, share->frame);

		pp_table_cell(table, pp_format_percent(share->weight_ns, totals->waited_ns).text);
		time_cell(table, share->weight_ns);
		if (of_holders)
			pp_table_cell(table,
				      off_ns ? pp_format_percent(off_ns, share->weight_ns).text
					     : "-");
		threads_cell(table, profile, share->threads);
		pp_table_cell(table, place);
	}
	pp_table_print(table, terminal);
	if (shares->len > limit)
		pp_print_wrapped(terminal, "", "... and %s more; --limit 0 shows all.",
				 pp_format_count(shares->len - limit).text);
}

static bool has_several_processes(const struct pp_profile *profile, const GArray *stats)
{
	for (size_t i = 1; i < stats->len; i++) {
		const struct pp_lock_totals *totals =
			&g_array_index(stats, struct pp_lock_totals, i);

		if (pp_locks_lock(profile->locks, totals->lock)->process !=
		    pp_locks_lock(profile->locks, totals[-1].lock)->process)
			return true;
	}
	return false;
}

static char *describe_lock(const struct pp_profile *profile, uint32_t index, bool has_pid)
{
	const struct pp_contended_lock *lock = pp_locks_lock(profile->locks, index);
	g_autofree char *label = pp_lock_label(profile, lock, true);

	if (lock->is_shared)
		return g_strdup_printf("%s, shared by processes", label);
	return has_pid ? g_strdup_printf("%s, pid %u", label,
					 pp_profile_process(profile, lock->process)->pid)
		       : g_steal_pointer(&label);
}

static uint64_t total_waited_ns(const GArray *stats)
{
	uint64_t sum_ns = 0;

	for (size_t i = 0; i < stats->len; i++)
		sum_ns += g_array_index(stats, struct pp_lock_totals, i).waited_ns;
	return sum_ns;
}

static void print_table(const struct pp_profile *profile, const GArray *stats, size_t limit,
			const struct pp_terminal *terminal)
{
	static const char *const titles[] = { "share", "waited", "waits", "longest", "threads" };
	g_autoptr(pp_table) table = pp_table_create();
	uint64_t all_ns = total_waited_ns(stats);
	bool has_pids = has_several_processes(profile, stats);
	g_autofree char *title = g_strdup_printf("Locks, for which threads waited %s",
						 pp_format_duration(all_ns).text);

	for (size_t i = 0; i < G_N_ELEMENTS(titles); i++)
		pp_table_column(table, titles[i], PP_COLUMN_NUMBER);
	pp_table_column(table, "kind", PP_COLUMN_WORD);
	pp_table_column(table, "lock", PP_COLUMN_TEXT);
	pp_table_set_droppable(table, "kind,threads,waits,longest");
	for (size_t i = 0; i < MIN(stats->len, limit); i++) {
		const struct pp_lock_totals *totals =
			&g_array_index(stats, struct pp_lock_totals, i);
		g_autofree char *label = describe_lock(profile, totals->lock, has_pids);

		pp_table_cell(table, pp_format_percent(totals->waited_ns, all_ns).text);
		time_cell(table, totals->waited_ns);
		pp_table_cell(table, pp_format_count(totals->waits).text);
		time_cell(table, totals->longest_ns);
		pp_table_cell(table, pp_format_count(totals->thread_count).text);
		pp_table_cell(table,
			      pp_lock_kind_name(pp_locks_lock(profile->locks, totals->lock)->kind));
		pp_table_cell(table, label);
	}
	pp_print_rows(&(struct pp_view_request){ .limit = limit }, terminal, title, table,
		      stats->len);
}

static void print_deadlock(const struct pp_profile *profile, const struct pp_deadlock *deadlock,
			   const struct pp_terminal *terminal)
{
	g_autoptr(pp_table) table = pp_table_create();
	uint64_t since_ns = deadlock->since_ns - MIN(deadlock->since_ns, profile->origin_ns);
	g_autofree char *title = g_strdup_printf("Deadlock, from %s into the recording",
						 pp_format_duration(since_ns).text);

	pp_table_column(table, "thread", PP_COLUMN_TEXT);
	pp_table_column(table, "in", PP_COLUMN_TEXT);
	pp_table_column(table, "waits for", PP_COLUMN_TEXT);
	for (size_t i = 0; i < deadlock->cycle->len; i++) {
		const struct pp_waiting *wait = pp_deadlock_wait(profile->locks, deadlock, i);
		g_autofree char *thread = pp_thread_label(profile, wait->thread);
		g_autofree char *caller = describe_frame(profile, wait->caller);
		g_autofree char *object = pp_waiting_object(profile, wait);

		pp_table_cell(table, thread);
		pp_table_cell(table, caller);
		pp_table_cell(table, object);
	}
	pp_print_heading(terminal, title);
	pp_table_print(table, terminal);
}

void pp_locks_print(const struct pp_profile *profile, size_t limit,
		    const struct pp_terminal *terminal)
{
	const struct pp_locks *locks = profile->locks;
	g_autoptr(GArray) stats = pp_lock_stats_find(profile);
	bool is_whole = limit == SIZE_MAX, has_pids = has_several_processes(profile, stats);

	if (locks->doubtful_ns > 0)
		pp_print_wrapped(terminal, "Note      ",
				 "%s of waiting in code without symbols is left out: it may have "
				 "been for a lock, or idle.",
				 pp_format_duration(locks->doubtful_ns).text);
	for (size_t i = 0; i < locks->deadlocks->len; i++) {
		const struct pp_deadlock *deadlock =
			&g_array_index(locks->deadlocks, struct pp_deadlock, i);

		if (pp_deadlock_is_selected(profile, deadlock))
			print_deadlock(profile, deadlock, terminal);
	}
	if (stats->len == 0)
		fputs("\nNo thread was seen waiting for a lock.\n", terminal->out);
	print_table(profile, stats, limit, terminal);
	for (size_t i = 0; i < MIN(stats->len, is_whole ? SIZE_MAX : MIN(limit, DETAILED_LOCKS));
	     i++) {
		const struct pp_lock_totals *totals =
			&g_array_index(stats, struct pp_lock_totals, i);
		g_autofree char *label = describe_lock(profile, totals->lock, has_pids);
		g_autofree char *title = pp_text_clean(label);

		pp_print_heading(terminal, title);
		print_shares(profile, totals, true, is_whole ? SIZE_MAX : DETAIL_ROWS, terminal);
		fputc('\n', terminal->out);
		print_shares(profile, totals, false, is_whole ? SIZE_MAX : DETAIL_ROWS, terminal);
	}
}

static json_t *text_or_null(const char *text)
{
	return text && *text ? pp_json_text(text) : json_null();
}

static json_t *thread_json(const struct pp_profile *profile, uint32_t index)
{
	const struct pp_profile_thread *thread = pp_profile_thread(profile, index);
	json_t *object = json_object();

	pp_json_set_count(object, "pid", pp_profile_process(profile, thread->process)->pid);
	pp_json_set_count(object, "tid", thread->tid);
	pp_json_set_text(object, "name", thread->name);
	return object;
}

static void set_frame(json_t *object, const struct pp_profile *profile, uint32_t index)
{
	const struct pp_frame *frame = index == PP_NONE ? NULL : pp_profile_frame(profile, index);

	json_object_set_new(object, "function",
			    text_or_null(frame ? function_name(profile, frame->function) : NULL));
	json_object_set_new(object, "file", text_or_null(frame ? frame->file : NULL));
	json_object_set_new(object, "line",
			    frame && frame->line ? json_integer(frame->line) : json_null());
}

static json_t *lock_json(const struct pp_profile *profile, uint32_t index)
{
	const struct pp_contended_lock *lock = pp_locks_lock(profile->locks, index);
	g_autofree char *address = lock->avma ? g_strdup_printf("0x%" PRIx64, lock->avma) : NULL;
	json_t *object = json_object();

	json_object_set_new(object, "name", text_or_null(pp_lock_variable(profile, lock)));
	pp_json_set_text(object, "kind", pp_lock_kind_name(lock->kind));
	json_object_set_new(object, "address", text_or_null(address));
	pp_json_set_count(object, "pid", pp_profile_process(profile, lock->process)->pid);
	json_object_set_new(object, "shared", json_boolean(lock->is_shared));
	return object;
}

json_t *pp_waiting_json(const struct pp_profile *profile, const struct pp_waiting *wait)
{
	static const char *const holdings[] = { [PP_HELD_BY_UNKNOWN] = "unknown",
						[PP_HELD_BY_THREAD] = "thread",
						[PP_HELD_BY_READERS] = "readers",
						[PP_HELD_BY_ENDED] = "ended" };
	json_t *object = json_object();

	json_object_set_new(object, "thread", thread_json(profile, wait->thread));
	set_frame(object, profile, wait->caller);
	json_object_set_new(object, "lock", lock_json(profile, wait->lock));
	pp_json_set_text(object, "held_by", holdings[wait->holding]);
	json_object_set_new(object, "holder_tid",
			    wait->holder_tid ? json_integer(wait->holder_tid) : json_null());
	return object;
}

json_t *pp_deadlocks_json(const struct pp_profile *profile)
{
	json_t *all = json_array();

	for (size_t i = 0; i < profile->locks->deadlocks->len; i++) {
		const struct pp_deadlock *deadlock =
			&g_array_index(profile->locks->deadlocks, struct pp_deadlock, i);

		if (!pp_deadlock_is_selected(profile, deadlock))
			continue;
		json_t *object = json_object(), *waits = pp_json_add_array(object, "waits");

		for (size_t j = 0; j < deadlock->cycle->len; j++)
			json_array_append_new(
				waits, pp_waiting_json(profile, pp_deadlock_wait(profile->locks,
										 deadlock, j)));
		pp_json_set_us(object, "since_us",
			       deadlock->since_ns - MIN(deadlock->since_ns, profile->origin_ns));
		pp_json_set_count(object, "threads_behind", deadlock->bystanders);
		json_array_append_new(all, object);
	}
	return all;
}

static void add_holder_details(json_t *row, const struct pp_profile *profile,
			       const struct pp_lock_share *share)
{
	g_autoptr(GArray) frames = g_array_new(false, false, sizeof(uint32_t));
	json_t *stack = pp_json_add_array(row, "stack");

	pp_stacks_list(&profile->stacks, share->stack, frames);
	for (size_t i = 0; i < frames->len; i++) {
		uint32_t function =
			pp_profile_frame(profile, g_array_index(frames, uint32_t, i))->function;

		json_array_append_new(stack, pp_json_text(function_name(profile, function)));
	}
	json_object_set_new(row, "blocked_in",
			    text_or_null(share->callee == PP_NONE
						 ? NULL
						 : function_name(profile, share->callee)));
	for (unsigned i = 0; i < PP_ACTIVITIES; i++)
		pp_json_set_weight(row, pp_activity_name(i), PP_UNIT_NANOSECONDS,
				   share->activity_ns[i]);
}

static void add_shares(json_t *lock, const struct pp_profile *profile, const GArray *shares,
		       bool of_holders)
{
	json_t *rows = pp_json_add_array(lock, of_holders ? "holders" : "waiters");

	for (size_t i = 0; i < shares->len; i++) {
		const struct pp_lock_share *share = &g_array_index(shares, struct pp_lock_share, i);
		json_t *row = json_object();

		set_frame(row, profile, share->frame);
		pp_json_set_us(row, "weight_us", share->weight_ns);

		json_t *threads = pp_json_add_array(row, "threads");

		for (size_t j = 0; j < share->threads->len; j++)
			json_array_append_new(
				threads,
				thread_json(profile, g_array_index(share->threads, uint32_t, j)));
		if (of_holders)
			add_holder_details(row, profile, share);
		json_array_append_new(rows, row);
	}
}

void pp_locks_add_json(const struct pp_profile *profile, size_t limit, json_t *report)
{
	g_autoptr(GArray) stats = pp_lock_stats_find(profile);

	pp_json_set_us(report, "waited_us", total_waited_ns(stats));
	pp_json_set_us(report, "doubtful_us", profile->locks->doubtful_ns);
	json_object_set_new(report, "deadlocks", pp_deadlocks_json(profile));

	json_t *rows = pp_json_add_array(report, "locks");

	for (size_t i = 0; i < MIN(stats->len, limit); i++) {
		const struct pp_lock_totals *totals =
			&g_array_index(stats, struct pp_lock_totals, i);
		json_t *row = lock_json(profile, totals->lock);

		pp_json_set_us(row, "waited_us", totals->waited_ns);
		pp_json_set_us(row, "longest_us", totals->longest_ns);
		pp_json_set_us(row, "unknown_holder_us", totals->unknown_ns);
		pp_json_set_count(row, "waits", totals->waits);
		pp_json_set_count(row, "waiting_threads", totals->thread_count);
		add_shares(row, profile, totals->holders, true);
		add_shares(row, profile, totals->waiters, false);
		json_array_append_new(rows, row);
	}
}

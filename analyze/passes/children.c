#include "analyze/passes/children.h"

struct pp_bytes pp_child_arguments(const struct pp_record *record)
{
	return record->child.arguments.size ? record->child.arguments : record->child.path;
}

enum pp_obstacle pp_child_obstacle(const struct pp_record *record)
{
	return record->child.obstacle < PP_OBSTACLES ? record->child.obstacle : PP_OBSTACLE_NONE;
}

/* `living` has, by process id, one more than the index of each child that has not been reaped. */
static void observe(GArray *children, GHashTable *living, const struct pp_record *record,
		    uint64_t time_ns)
{
	uint32_t pid = record->child.pid;
	size_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(living, GUINT_TO_POINTER(pid)));
	enum pp_obstacle obstacle = pp_child_obstacle(record);
	/* That one comes from the child itself, at its end. */
	bool is_birth = record->type == PP_RECORD_CHILD && obstacle != PP_OBSTACLE_ONLY_EXITED;

	if (!number ||
	    (is_birth &&
	     g_array_index(children, struct pp_observed_child, number - 1).has_child_record)) {
		g_array_append_vals(children,
				    &(struct pp_observed_child){ .pid = pid, .first_ns = time_ns },
				    1);
		number = children->len;
		g_hash_table_insert(living, GUINT_TO_POINTER(pid), GSIZE_TO_POINTER(number));
	}
	struct pp_observed_child *child =
		&g_array_index(children, struct pp_observed_child, number - 1);

	child->last_ns = time_ns;
	if (pp_child_arguments(record).size > 0)
		child->arguments = pp_child_arguments(record);
	if (record->type == PP_RECORD_CHILD) {
		child->has_child_record |= is_birth;
		if (!child->has_exec && child->obstacle != PP_OBSTACLE_ONLY_EXITED)
			child->obstacle = obstacle;
	} else if (record->type == PP_RECORD_CHILD_EXIT) {
		child->has_exit = true;
		child->status = (int)record->child.status;
		child->cpu_ns = record->child.cpu_ns;
		g_hash_table_remove(living, GUINT_TO_POINTER(pid));
	} else {
		child->exec_failed = record->type == PP_RECORD_EXEC_FAILED;
		child->has_exec = !child->exec_failed;
		child->obstacle = obstacle;
	}
}

GArray *pp_observe_children(const GPtrArray *images)
{
	GArray *children = g_array_new(false, false, sizeof(struct pp_observed_child));
	g_autoptr(GHashTable) living = g_hash_table_new(NULL, NULL);
	struct pp_record record;

	for (size_t i = 0; i < images->len; i++) {
		const struct pp_image *image = images->pdata[i];

		for (size_t at = 0; pp_image_next_event(image, &at, &record);)
			if (record.type >= PP_RECORD_CHILD &&
			    record.type <= PP_RECORD_EXEC_FAILED && record.child.pid != image->pid)
				observe(children, living, &record,
					pp_image_time_of_day(image, record.time_ns));
	}
	return children;
}

#include "analyze/passes/processes.h"

#include <elf.h>
#include <string.h>

/* The kernel reuses process ids. Two records of one id this close in time are of one process. */
#define NEAR_NS UINT64_C(2000000000)

struct process_node {
	struct pp_profile_process process;
	struct process_node *parent, *earlier; /* the previous one with this id on this host */
	uint32_t index;
	uint64_t subtree_cpu_ns; /* with its descendants', as wait told its parent */
	uint64_t children_cpu_ns;
	bool has_subtree_cpu, has_parent_record;
};

struct process_tree {
	struct pp_profile *profile;
	GPtrArray *nodes;
	GHashTable *latest; /* by host and id */
};

/* A child as its parent saw it. */
struct observed_child {
	uint32_t pid;
	uint64_t first_ns, last_ns;
	struct pp_bytes arguments;
	uint64_t cpu_ns;
	int status;
	bool has_exit, has_child_record, exec_failed;
};

static char *key_of(const char *host_name, uint32_t pid)
{
	return g_strdup_printf("%u %s", pid, host_name);
}

static struct process_node *find_latest(const struct process_tree *tree, const char *host_name,
					uint32_t pid)
{
	g_autofree char *key = key_of(host_name, pid);

	return g_hash_table_lookup(tree->latest, key);
}

static struct process_node *add_node(struct process_tree *tree, const char *host_name, uint32_t pid,
				     uint32_t parent_pid, uint64_t start_ns)
{
	struct process_node *node = g_new0(struct process_node, 1);

	node->process = (struct pp_profile_process){
		.pid = pid,
		.parent_pid = parent_pid,
		.command = "",
		.name = "",
		.host_name = host_name,
		.start_ns = start_ns,
		.end_ns = start_ns,
		.is_selected = true,
		.images = g_ptr_array_new(),
	};
	node->earlier = find_latest(tree, host_name, pid);
	g_hash_table_insert(tree->latest, key_of(host_name, pid), node);
	g_ptr_array_add(tree->nodes, node);
	return node;
}

static void set_command(struct process_tree *tree, struct pp_profile_process *process,
			struct pp_bytes arguments)
{
	if (arguments.size == 0)
		return;
	g_autofree char *command = pp_arguments_join_masked(arguments);
	g_autofree char *program = g_strndup(arguments.data, arguments.size);
	const char *slash = strrchr(program, '/');

	process->command = pp_profile_intern(tree->profile, command);
	process->name = pp_profile_intern(tree->profile, slash ? slash + 1 : program);
}

static struct pp_bytes arguments_of(const struct pp_record *record)
{
	return record->child.arguments.size ? record->child.arguments : record->child.path;
}

static struct pp_bytes exec_arguments(const struct pp_image *image)
{
	struct pp_bytes arguments = { 0 };
	struct pp_record record;

	for (size_t at = 0; pp_image_next_event(image, &at, &record);)
		if (record.type == PP_RECORD_EXEC && record.child.pid == image->pid)
			arguments = arguments_of(&record);
	return arguments;
}

static uint64_t distance(uint64_t one, uint64_t other)
{
	return one > other ? one - other : other - one;
}

/* Whether `image` is what the process's last exec started. */
static bool continues(const struct pp_profile_process *process, const struct pp_image *image)
{
	const struct pp_image *last = process->images->pdata[process->images->len - 1];

	return last->ending == PP_ENDING_EXEC && !image->is_fork &&
	       (last->parent_pid == image->parent_pid ||
		distance(process->end_ns, pp_image_time_of_day(image, image->start_ns)) < NEAR_NS);
}

static void add_image(struct process_tree *tree, struct pp_image *image)
{
	struct process_node *node = find_latest(tree, image->host_name, image->pid);

	if (!node || !continues(&node->process, image))
		node = add_node(tree, image->host_name, image->pid, image->parent_pid,
				pp_image_time_of_day(image, image->start_ns));
	struct pp_profile_process *process = &node->process;

	process->is_complete = (process->images->len == 0 || process->is_complete) &&
			       image->ending != PP_ENDING_NONE && !image->is_damaged;
	g_ptr_array_add(process->images, image);
	process->end_ns = MAX(process->end_ns, pp_image_time_of_day(image, image->last_ns));
	process->cpu_ns += image->cpu_ns;
	process->is_profiled = image->ending != PP_ENDING_EXEC;
	process->has_cpu = process->is_profiled && process->cpu_ns > 0; /* a .nettrace has none */
	process->has_status = image->ending == PP_ENDING_EXIT;
	process->status = image->status;
	set_command(tree, process, image->arguments);
	if (image->ending == PP_ENDING_EXEC)
		set_command(tree, process, exec_arguments(image));
}

static struct process_node *find_child(const struct process_tree *tree,
				       const struct process_node *parent,
				       const struct observed_child *child)
{
	struct process_node *best = NULL;
	uint64_t best_distance = PP_FOREVER;

	for (struct process_node *node = find_latest(tree, parent->process.host_name, child->pid);
	     node; node = node->earlier) {
		uint64_t start_ns = node->process.start_ns,
			 apart = distance(start_ns, child->first_ns);

		if (node == parent || node->has_parent_record ||
		    start_ns < parent->process.start_ns ||
		    (child->has_exit && start_ns > child->last_ns))
			continue;
		if ((apart < NEAR_NS || node->process.parent_pid == parent->process.pid) &&
		    apart < best_distance) {
			best = node;
			best_distance = apart;
		}
	}
	return best;
}

static void link_child(struct process_tree *tree, struct process_node *parent,
		       const struct observed_child *child)
{
	struct process_node *node = find_child(tree, parent, child);

	if (!node && child->exec_failed)
		return;
	if (!node) {
		node = add_node(tree, parent->process.host_name, child->pid, parent->process.pid,
				MAX(child->first_ns, parent->process.start_ns));
		set_command(tree, &node->process, child->arguments);
	}
	struct pp_profile_process *process = &node->process;

	node->has_parent_record = true;
	node->parent = parent;
	process->parent_pid = parent->process.pid;
	if (!child->has_exit)
		return;
	/* A parent may wait long after the exit, so the child's own end time is better. */
	if (!process->has_status)
		process->end_ns = MAX(process->end_ns, child->last_ns);
	process->status = child->status;
	process->has_status = true;
	node->subtree_cpu_ns = child->cpu_ns;
	node->has_subtree_cpu = child->cpu_ns > 0;
}

static void observe(GPtrArray *children, GHashTable *living, const struct pp_image *image,
		    const struct pp_record *record)
{
	uint32_t pid = record->child.pid;
	uint64_t time_ns = pp_image_time_of_day(image, record->time_ns);
	struct observed_child *child = g_hash_table_lookup(living, GUINT_TO_POINTER(pid));

	if (!child || (record->type == PP_RECORD_CHILD && child->has_child_record)) {
		child = g_new(struct observed_child, 1);
		*child = (struct observed_child){ .pid = pid, .first_ns = time_ns };
		g_ptr_array_add(children, child);
		g_hash_table_insert(living, GUINT_TO_POINTER(pid), child);
	}
	child->last_ns = time_ns;
	if (arguments_of(record).size > 0)
		child->arguments = arguments_of(record);
	if (record->type == PP_RECORD_CHILD) {
		child->has_child_record = true;
	} else if (record->type == PP_RECORD_CHILD_EXIT) {
		child->has_exit = true;
		child->status = (int)record->child.status;
		child->cpu_ns = record->child.cpu_ns;
		g_hash_table_remove(living, GUINT_TO_POINTER(pid));
	} else {
		child->exec_failed = record->type == PP_RECORD_EXEC_FAILED;
	}
}

static void link_children(struct process_tree *tree, struct process_node *parent)
{
	g_autoptr(GPtrArray) children = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) living = g_hash_table_new(NULL, NULL);
	struct pp_record record;

	for (size_t i = 0; i < parent->process.images->len; i++) {
		const struct pp_image *image = parent->process.images->pdata[i];

		for (size_t at = 0; pp_image_next_event(image, &at, &record);)
			if (record.type >= PP_RECORD_CHILD &&
			    record.type <= PP_RECORD_EXEC_FAILED && record.child.pid != image->pid)
				observe(children, living, image, &record);
	}
	for (size_t i = 0; i < children->len; i++)
		link_child(tree, parent, children->pdata[i]);
}

static int compare_nodes(const void *one, const void *other)
{
	return PP_COMPARE((*(struct process_node *const *)one)->process.start_ns,
			  (*(struct process_node *const *)other)->process.start_ns);
}

/* Number the nodes by their start. A parent always has a lower number than its child. */
static void link_parents(struct process_tree *tree)
{
	g_ptr_array_sort(tree->nodes, compare_nodes);
	g_hash_table_remove_all(tree->latest);
	for (size_t i = 0; i < tree->nodes->len; i++)
		((struct process_node *)tree->nodes->pdata[i])->index = i;
	for (size_t i = 0; i < tree->nodes->len; i++) {
		struct process_node *node = tree->nodes->pdata[i];
		struct pp_profile_process *process = &node->process;

		if (!node->parent || node->parent->index >= i)
			node->parent = find_latest(tree, process->host_name, process->parent_pid);
		process->parent = node->parent ? node->parent->index : PP_NONE;
		g_hash_table_insert(tree->latest, key_of(process->host_name, process->pid), node);
	}
}

/* Whether its files cover all of its life, which captures and the last few pieces do not. */
static bool is_recorded_whole(const struct pp_profile_process *process)
{
	for (size_t i = 0; i < process->images->len; i++) {
		const struct pp_image *image = process->images->pdata[i];

		if (image->first_piece > 0 || distance(image->first_ns, image->start_ns) > NEAR_NS)
			return false;
	}
	return process->is_complete;
}

static uint64_t sampler_cpu_ns(const struct pp_profile_process *process)
{
	uint64_t sum_ns = 0;

	for (size_t i = 0; i < process->images->len; i++)
		sum_ns += ((const struct pp_image *)process->images->pdata[i])->sampler_cpu_ns;
	return sum_ns;
}

/*
 * wait reports the CPU time of a child with all its descendants. Take off what is known of those
 * and of the child itself. What is left is the child's own time if it was not profiled, and
 * otherwise the time that went into loading and ending it.
 */
static void infer_cpu(struct process_tree *tree)
{
	for (size_t i = tree->nodes->len; i-- > 0;) {
		struct process_node *node = tree->nodes->pdata[i];
		struct pp_profile_process *process = &node->process;
		uint64_t known_ns =
			process->cpu_ns + sampler_cpu_ns(process) + node->children_cpu_ns;
		uint64_t subtree_ns = MAX(node->subtree_cpu_ns, known_ns);

		if (!process->is_profiled && node->has_subtree_cpu) {
			process->cpu_ns += subtree_ns - known_ns;
			process->has_cpu = true;
		} else if (is_recorded_whole(process)) {
			process->unseen_cpu_ns = subtree_ns - known_ns;
		}
		if (node->parent)
			node->parent->children_cpu_ns += subtree_ns;
	}
}

static void add_threads(struct pp_profile *profile, uint32_t process, const struct pp_image *image)
{
	for (size_t i = 0; i < image->threads->len; i++) {
		const struct pp_raw_thread *raw =
			&g_array_index(image->threads, struct pp_raw_thread, i);
		struct pp_profile_thread thread = {
			.process = process,
			.tid = raw->tid,
			.name = raw->name,
			.start_ns =
				pp_image_time_of_day(image, MAX(raw->start_ns, image->start_ns)),
			.end_ns = pp_image_time_of_day(image, MIN(raw->end_ns, image->last_ns)),
			.image = image,
			.is_selected = true,
		};

		thread.end_ns = MAX(thread.start_ns, thread.end_ns);
		g_array_append_val(profile->threads, thread);
	}
}

static void summarize(struct pp_profile *profile)
{
	const GPtrArray *images = profile->recording->images;
	size_t most_samples = 0;

	for (size_t i = 0; i < images->len; i++) {
		const struct pp_image *image = images->pdata[i];
		uint64_t first_ns = pp_image_time_of_day(image, image->first_ns);

		profile->origin_ns = i == 0 ? first_ns : MIN(profile->origin_ns, first_ns);
		profile->end_ns = MAX(profile->end_ns, pp_image_time_of_day(image, image->last_ns));
		profile->machine =
			i == 0 || profile->machine == image->machine ? image->machine : EM_NONE;
		if (image->mode == PP_MODE_WALL || image->modes & 1U << PP_MODE_WALL)
			profile->mode = PP_MODE_WALL;
		if (i == 0 || image->samples->len > most_samples) {
			most_samples = image->samples->len;
			profile->rate_hz = image->rate_hz;
		}
	}
	profile->start_ns = profile->origin_ns;
	profile->end_ns = MAX(profile->start_ns, profile->end_ns);
}

void pp_find_processes(struct pp_profile *profile)
{
	g_autoptr(GPtrArray) nodes = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) latest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct process_tree tree = { profile, nodes, latest };

	for (size_t i = 0; i < profile->recording->images->len; i++)
		add_image(&tree, profile->recording->images->pdata[i]);
	for (size_t i = 0, recorded = nodes->len; i < recorded; i++)
		link_children(&tree, nodes->pdata[i]);
	link_parents(&tree);
	infer_cpu(&tree);
	for (size_t i = 0; i < nodes->len; i++) {
		const struct pp_profile_process *process =
			&((struct process_node *)nodes->pdata[i])->process;

		g_array_append_vals(profile->processes, process, 1);
		for (size_t j = 0; j < process->images->len; j++)
			add_threads(profile, i, process->images->pdata[j]);
	}
	summarize(profile);
}

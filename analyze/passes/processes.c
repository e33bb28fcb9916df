#include "analyze/passes/processes.h"

#include <elf.h>
#include <string.h>

#include "analyze/passes/children.h"
#include "format/secrets/command_line.h"

/* The kernel reuses process ids. Two records of one id this close in time are of one process. */
#define NEAR_NS UINT64_C(2000000000)

struct process_node {
	struct pp_profile_process process;
	struct process_node *parent, *earlier; /* the previous one with this id on this host */
	uint32_t index;
	uint64_t subtree_cpu_ns; /* with its descendants', as wait told its parent */
	uint64_t children_cpu_ns;
	uint64_t ended_children_cpu_ns; /* since their birth; PP_FOREVER if that is not known */
	GArray *children; /* struct pp_observed_child; only while they are being linked */
	bool has_subtree_cpu, has_parent_record, was_reaped;
};

struct process_tree {
	struct pp_profile *profile;
	GPtrArray *nodes;
	GHashTable *latest;   /* by host and id */
	GPtrArray *strangers; /* nodes that their parent may know by another id */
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
		.title = "",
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

/* A title that starts with a path is a command line with spaces for NULs, as Chromium's is. */
static void set_title(struct process_tree *tree, struct pp_profile_process *process,
		      struct pp_bytes text)
{
	enum { LONGEST_NAME = 48 };
	g_autofree char *title = g_strndup(text.size ? text.data : "", text.size);

	title[pp_mask_secrets(title, strlen(title))] = '\0';
	process->title = pp_profile_intern(tree->profile, title);
	if (!*title || memchr(title, '/', strcspn(title, " ")))
		return;
	g_autofree char *name = g_strndup(title, LONGEST_NAME);

	process->name = pp_profile_intern(tree->profile, name);
}

/* What the process is at the end of this image: its own program, or the one that it executed. */
static void describe_program(struct process_tree *tree, struct pp_profile_process *process,
			     const struct pp_image *image)
{
	struct pp_record record, exec = { 0 };
	struct pp_bytes title = { 0 };

	for (size_t at = 0; pp_image_next_event(image, &at, &record);) {
		if (record.type == PP_RECORD_EXEC && record.child.pid == image->pid)
			exec = record;
		else if (record.type == PP_RECORD_TITLE)
			title = record.title.text;
	}
	set_command(tree, process, image->arguments);
	if (image->ending == PP_ENDING_EXEC) {
		set_command(tree, process, pp_child_arguments(&exec));
		process->obstacle = pp_child_obstacle(&exec);
		title.size = 0;
	}
	set_title(tree, process, title);
}

static uint64_t distance(uint64_t one, uint64_t other)
{
	return one > other ? one - other : other - one;
}

static const struct pp_image *last_image(const struct pp_profile_process *process)
{
	return process->images->pdata[process->images->len - 1];
}

/* Whether the process passed between the library and the outside sampler, and lived on. */
static bool is_handover(const struct pp_image *last, const struct pp_image *image)
{
	if (pp_image_is_outside(last) == pp_image_is_outside(image))
		return false;
	return last->ending == PP_ENDING_STOPPED || last->ending == PP_ENDING_PIECE ||
	       pp_image_time_of_day(image, image->start_ns) <
		       pp_image_time_of_day(last, last->last_ns);
}

/* Whether `image` is what the process's last exec started, or the rest of its last image. */
static bool continues(const struct pp_profile_process *process, const struct pp_image *image)
{
	const struct pp_image *last = last_image(process);

	return ((last->ending == PP_ENDING_EXEC &&
		 (!image->is_fork || pp_image_is_outside(image))) ||
		is_handover(last, image)) &&
	       (last->parent_pid == image->parent_pid ||
		distance(process->end_ns, pp_image_time_of_day(image, image->start_ns)) < NEAR_NS);
}

/*
 * In pid namespaces several processes have one id at a time. Of those that are in an exec, the one
 * that gave these arguments is taken, or else the latest.
 */
static struct process_node *find_executor(const struct process_tree *tree,
					  const struct pp_image *image)
{
	enum { MOST_AT_A_TIME = 256 };
	struct process_node *latest = find_latest(tree, image->host_name, image->pid), *best = NULL;
	g_autofree char *command = latest ? pp_arguments_join_masked(image->arguments) : NULL;
	uint64_t start_ns = pp_image_time_of_day(image, image->start_ns);
	struct process_node *node = latest;

	for (size_t count = 0; node && count < MOST_AT_A_TIME; count++, node = node->earlier) {
		if (!continues(&node->process, image) ||
		    (node != latest && distance(node->process.end_ns, start_ns) >= NEAR_NS))
			continue;
		if (g_str_equal(node->process.command, command))
			return node;
		best = best ?: node;
	}
	return best;
}

static void add_image(struct process_tree *tree, struct pp_image *image)
{
	struct process_node *node = find_executor(tree, image);

	if (!node)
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
	describe_program(tree, process, image);
}

/* Else it is an orphan that was adopted, or a child that was made by a way that we do not see. */
static bool was_seen_to_start(const struct pp_observed_child *child)
{
	return child->has_child_record || child->has_exec || child->exec_failed;
}

/* How far apart in time the two are; PP_FOREVER if they cannot be one process. */
static uint64_t mismatch(const struct process_node *node, const struct process_node *parent,
			 const struct pp_observed_child *child)
{
	uint64_t start_ns = node->process.start_ns, apart = distance(start_ns, child->first_ns);

	if (node == parent || node->was_reaped || start_ns < parent->process.start_ns ||
	    (child->has_exit && start_ns > child->last_ns))
		return PP_FOREVER;
	if (!was_seen_to_start(child))
		return apart;
	return !node->has_parent_record &&
			       (apart < NEAR_NS || node->process.parent_pid == parent->process.pid)
		       ? apart
		       : PP_FOREVER;
}

static struct process_node *find_by_id(const struct process_tree *tree,
				       const struct process_node *parent,
				       const struct pp_observed_child *child)
{
	struct process_node *best = NULL;
	uint64_t least = PP_FOREVER;

	for (struct process_node *node = find_latest(tree, parent->process.host_name, child->pid);
	     node; node = node->earlier) {
		uint64_t apart = mismatch(node, parent, child);

		if (apart < least) {
			best = node;
			least = apart;
		}
	}
	return best;
}

/*
 * A child in a new pid namespace has another id there than its parent knows. If it was forked, it
 * still knows its parent's id. If it began with an exec, the kernel has told it 0 for that.
 */
static bool could_be_in_namespace(const struct process_node *node,
				  const struct process_node *parent,
				  const struct pp_observed_child *child)
{
	const struct pp_image *first = node->process.images->pdata[0];

	if (!g_str_equal(first->host_name, parent->process.host_name) && first->pid != 1)
		return false;
	if (first->is_fork)
		return child->has_child_record && !child->has_exec &&
		       first->parent_pid == parent->process.pid;
	return first->parent_pid == 0 && (!node->parent || node->parent == parent) &&
	       (child->obstacle == PP_OBSTACLE_NONE || child->obstacle == PP_OBSTACLE_FOLDER ||
		child->obstacle == PP_OBSTACLE_SANDBOX);
}

static struct process_node *find_in_namespace(const struct process_tree *tree,
					      const struct process_node *parent,
					      const struct pp_observed_child *child)
{
	struct process_node *best = NULL;
	uint64_t least = PP_FOREVER;

	for (size_t i = 0; i < tree->strangers->len; i++) {
		struct process_node *node = tree->strangers->pdata[i];
		uint64_t apart = mismatch(node, parent, child);

		if (apart < least && could_be_in_namespace(node, parent, child)) {
			best = node;
			least = apart;
		}
	}
	return best;
}

/* Whether it ran no program and did no work to speak of, so that nothing is missing. */
static bool did_nothing(const struct process_tree *tree, const struct pp_observed_child *child)
{
	enum { LEAST_WORK_NS = 10000000 };

	if (child->exec_failed)
		return true;
	if (child->has_exec || child->cpu_ns >= LEAST_WORK_NS)
		return false;
	return child->obstacle == PP_OBSTACLE_ONLY_EXITED ||
	       (child->obstacle == PP_OBSTACLE_NONE && child->cpu_ns > 0 &&
		!tree->profile->recording->has_loose_files);
}

static struct process_node *add_unprofiled(struct process_tree *tree,
					   const struct process_node *parent,
					   const struct pp_observed_child *child)
{
	struct process_node *node =
		add_node(tree, parent->process.host_name, child->pid, parent->process.pid,
			 MAX(child->first_ns, parent->process.start_ns));

	set_command(tree, &node->process, child->arguments);
	node->process.obstacle = child->obstacle;
	return node;
}

static uint64_t earlier_cpu_ns(const struct pp_profile_process *process)
{
	return process->images->len ? ((struct pp_image *)process->images->pdata[0])->earlier_cpu_ns
				    : 0;
}

static void link_child(struct process_node *node, struct process_node *parent,
		       const struct pp_observed_child *child)
{
	struct pp_profile_process *process = &node->process;

	node->has_parent_record = true;
	node->parent = parent;
	process->parent_pid = parent->process.pid;
	if (!child->has_exit)
		return;
	/* A parent may wait long after the exit, so the child's own end time is better. */
	if (!process->has_status)
		process->end_ns = MAX(process->end_ns, child->last_ns);
	pp_process_set_status(process, child->status);
	node->was_reaped = true;
	node->subtree_cpu_ns = child->cpu_ns;
	/* It is older than the recording, and so is part of its time. */
	if (!was_seen_to_start(child))
		node->subtree_cpu_ns -= MIN(child->cpu_ns, earlier_cpu_ns(process));
	node->has_subtree_cpu = child->cpu_ns > 0;
}

/* The surest links are made first, so that a guess cannot take a process from its true parent. */
enum linking { STARTED_BY_ID, OTHER_STARTED, ALL_OTHERS };

/* Those that are dealt with are taken off the parent's list. */
static void link_some(struct process_tree *tree, struct process_node *parent, enum linking which)
{
	struct pp_observed_child *children = (void *)parent->children->data;
	size_t left = 0;

	for (size_t i = 0; i < parent->children->len; i++) {
		const struct pp_observed_child *child = &children[i];
		bool is_due = which == ALL_OTHERS || was_seen_to_start(child);
		struct process_node *node =
			is_due && which != OTHER_STARTED ? find_by_id(tree, parent, child) : NULL;

		if (!is_due || (!node && which == STARTED_BY_ID)) {
			children[left++] = *child;
			continue;
		}
		node = node ?: find_in_namespace(tree, parent, child);
		if (node || !did_nothing(tree, child))
			link_child(node ?: add_unprofiled(tree, parent, child), parent, child);
	}
	g_array_set_size(parent->children, left);
}

static void link_children(struct process_tree *tree)
{
	size_t recorded = tree->nodes->len;

	for (size_t i = 0; i < recorded; i++) {
		struct process_node *node = tree->nodes->pdata[i];

		node->children = pp_observe_children(node->process.images);
		link_some(tree, node, STARTED_BY_ID);
	}
	for (size_t i = 0; i < recorded; i++) {
		struct process_node *node = tree->nodes->pdata[i];
		const struct pp_image *first = node->process.images->pdata[0];

		if (first->is_fork ? !node->has_parent_record : first->parent_pid == 0)
			g_ptr_array_add(tree->strangers, node);
	}
	for (size_t i = 0; i < recorded; i++)
		link_some(tree, tree->nodes->pdata[i], OTHER_STARTED);
	for (size_t i = 0; i < recorded; i++) {
		struct process_node *node = tree->nodes->pdata[i];

		link_some(tree, node, ALL_OTHERS);
		g_clear_pointer(&node->children, g_array_unref);
	}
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

/* Whether its files cover it from its start, which captures and the last few pieces do not. */
static bool is_recorded_whole(const struct pp_profile_process *process)
{
	for (size_t i = 0; i < process->images->len; i++) {
		const struct pp_image *image = process->images->pdata[i];

		if (image->first_piece > 0 || image->is_damaged ||
		    distance(image->first_ns, image->start_ns) > NEAR_NS)
			return false;
	}
	return true;
}

static uint64_t sampler_cpu_ns(const struct pp_profile_process *process)
{
	uint64_t sum_ns = 0;

	for (size_t i = 0; i < process->images->len; i++) {
		const struct pp_image *image = process->images->pdata[i];

		/* The sampler outside is no thread of the process. */
		sum_ns += pp_image_is_outside(image) ? 0 : image->sampler_cpu_ns;
	}
	return sum_ns;
}

/* The time of the children of a process sampled from outside, less what their files have. */
static uint64_t missed_children_ns(const struct process_node *node)
{
	const GPtrArray *images = node->process.images;
	uint64_t reaped_ns = 0;

	for (size_t i = 0; i < images->len; i++)
		reaped_ns =
			MAX(reaped_ns, ((const struct pp_image *)images->pdata[i])->reaped_cpu_ns);
	return is_recorded_whole(&node->process)
		       ? reaped_ns - MIN(reaped_ns, node->ended_children_cpu_ns)
		       : 0;
}

static void add_to_parent(const struct process_node *node, uint64_t subtree_ns)
{
	const struct pp_profile_process *process = &node->process;
	uint64_t *ended_ns = &node->parent->ended_children_cpu_ns;

	node->parent->children_cpu_ns += subtree_ns;
	if (!process->has_status && process->images->len > 0 &&
	    last_image(process)->ending == PP_ENDING_PIECE)
		return;
	if (!is_recorded_whole(process) ||
	    __builtin_add_overflow(*ended_ns, subtree_ns + earlier_cpu_ns(process), ended_ns))
		*ended_ns = PP_FOREVER;
}

/*
 * wait reports the CPU time of a child with all its descendants. Take off what is known of those
 * and of the child itself. What is left is the child's own time if it was not profiled, and
 * otherwise the time that went into loading and ending it. If its file has no ending, that includes
 * what it had yet to write.
 */
static void infer_cpu(struct process_tree *tree)
{
	for (size_t i = tree->nodes->len; i-- > 0;) {
		struct process_node *node = tree->nodes->pdata[i];
		struct pp_profile_process *process = &node->process;
		uint64_t missed_ns = missed_children_ns(node);
		uint64_t known_ns = process->cpu_ns + sampler_cpu_ns(process) +
				    node->children_cpu_ns + missed_ns;
		uint64_t subtree_ns = MAX(node->subtree_cpu_ns, known_ns);

		if (!process->is_profiled && node->has_subtree_cpu) {
			process->cpu_ns += subtree_ns - known_ns;
			process->has_cpu = true;
		} else if (pp_process_was_cut_off(process) && is_recorded_whole(process)) {
			process->unwritten_ns =
				last_image(process)->was_paused ? 0 : subtree_ns - known_ns;
			process->cpu_ns += process->unwritten_ns;
			process->has_cpu = process->cpu_ns > 0;
		} else if (process->is_complete && is_recorded_whole(process)) {
			process->unseen_cpu_ns = subtree_ns - known_ns;
		}
		process->unseen_cpu_ns += missed_ns;
		if (node->parent)
			add_to_parent(node, subtree_ns);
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
	g_autoptr(GPtrArray) strangers = g_ptr_array_new();
	struct process_tree tree = { profile, nodes, latest, strangers };

	for (size_t i = 0; i < profile->recording->images->len; i++)
		add_image(&tree, profile->recording->images->pdata[i]);
	link_children(&tree);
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

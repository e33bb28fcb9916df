#include "cli/attach/descendants.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/personality.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	/* With more new ids than this, listing /proc is cheaper than trying each. */
	MOST_IDS_TRIED = 1024,
	/*
	 * An id is drawn before its process shows in /proc, and the parent may be held up between.
	 */
	SECOND_TRY_US = 100 * 1000,
	/* How many images are remembered as proof, beside the latest of each living member. */
	OLD_IMAGES = 64,
};

struct tree_member {
	uint64_t start_ticks;
	uint64_t stack_avma; /* of the latest image that it is known to have executed; or 0 */
};

/* An id that had no process when it was new. */
struct absent_id {
	pid_t pid;
	int64_t due_us;
};

struct pp_descendants {
	struct pp_descendants_options options;
	GHashTable *members; /* struct tree_member, by id */
	GHashTable *stacks;  /* the members' stack_avma */
	uint64_t old_stacks[OLD_IMAGES];
	size_t old_stack_count;
	GHashTable *reapers; /* the ancestors of the tree, which may adopt its orphans */
	int loadavg;	     /* -1 if its last id is not the kernel's */
	pid_t last_id;
	GArray *absent;	     /* struct absent_id, oldest first */
	size_t fresh_absent; /* how many at its end are from the latest look */
};

/* "0.00 0.01 0.05 1/123 4567" */
static pid_t read_last_id(int loadavg)
{
	char text[128];
	ssize_t size = pread(loadavg, text, sizeof(text) - 1, 0);
	const char *space = size > 0 ? memrchr(text, ' ', size) : NULL;

	text[MAX(size, 0)] = '\0';
	return space ? (pid_t)strtol(space, NULL, 10) : 0;
}

/* Containers may lay a file of their own over it, as lxcfs does. */
static int open_loadavg(void)
{
	int loadavg = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
	struct stat file, folder;

	if (loadavg < 0 || (fstat(loadavg, &file) == 0 && stat("/proc", &folder) == 0 &&
			    file.st_dev == folder.st_dev && read_last_id(loadavg) > 0))
		return loadavg;
	close(loadavg);
	return -1;
}

struct pp_descendants *pp_descendants_new(const struct pp_descendants_options *options)
{
	struct pp_descendants *tree = g_new0(struct pp_descendants, 1);

	tree->options = *options;
	tree->members = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	tree->stacks = g_hash_table_new(NULL, NULL);
	tree->reapers = g_hash_table_new(NULL, NULL);
	tree->absent = g_array_new(false, false, sizeof(struct absent_id));
	tree->loadavg = open_loadavg();
	tree->last_id = read_last_id(tree->loadavg);
	return tree;
}

void pp_descendants_free(struct pp_descendants *tree)
{
	if (tree->loadavg >= 0)
		close(tree->loadavg);
	g_hash_table_unref(tree->members);
	g_hash_table_unref(tree->stacks);
	g_hash_table_unref(tree->reapers);
	g_array_unref(tree->absent);
	g_free(tree);
}

static struct tree_member *find(const struct pp_descendants *tree, pid_t pid)
{
	return g_hash_table_lookup(tree->members, GINT_TO_POINTER(pid));
}

bool pp_descendants_has(const struct pp_descendants *tree, pid_t pid)
{
	return find(tree, pid);
}

static void retire_stack(struct pp_descendants *tree, struct tree_member *member)
{
	if (g_hash_table_remove(tree->stacks, GSIZE_TO_POINTER(member->stack_avma)))
		tree->old_stacks[tree->old_stack_count++ % OLD_IMAGES] = member->stack_avma;
	member->stack_avma = 0;
}

void pp_descendants_forget(struct pp_descendants *tree, pid_t pid)
{
	struct tree_member *member = find(tree, pid);

	if (member)
		retire_stack(tree, member);
	g_hash_table_remove(tree->members, GINT_TO_POINTER(pid));
}

static void note_reapers(struct pp_descendants *tree, pid_t pid)
{
	struct pp_task_stat facts;

	while (pid > 0 && !find(tree, pid) &&
	       g_hash_table_add(tree->reapers, GINT_TO_POINTER(pid)) &&
	       pp_process_facts_read(pid, &facts))
		pid = facts.parent_pid;
}

/* Without randomization, any two runs of a program have their stacks in one place, at the top. */
static bool is_drawn_at_random(pid_t pid, uint64_t stack_avma)
{
	/* The size of the address space depends on the CPU and on the kernel. */
	const uint64_t top_avma = UINT64_C(1) << MIN(g_bit_storage(stack_avma), 63), room = 8 << 20;

	if (stack_avma <= UINT32_MAX)
		return false;
	if (stack_avma < top_avma - room)
		return true;
	g_autofree char *path = g_strdup_printf("/proc/%d/personality", pid);
	g_autofree char *own = NULL, *all = NULL;

	return g_file_get_contents(path, &own, NULL, NULL) &&
	       !(strtoul(own, NULL, 16) & ADDR_NO_RANDOMIZE) &&
	       g_file_get_contents("/proc/sys/kernel/randomize_va_space", &all, NULL, NULL) &&
	       *all != '0';
}

void pp_descendants_note(struct pp_descendants *tree, pid_t pid, const struct pp_task_stat *facts)
{
	struct tree_member *member = find(tree, pid);

	if (!member) {
		member = g_new0(struct tree_member, 1);
		g_hash_table_insert(tree->members, GINT_TO_POINTER(pid), member);
		note_reapers(tree, facts->parent_pid);
	}
	member->start_ticks = facts->start_ticks;
	/* One that has not called exec shares its image with its siblings, which may not belong. */
	if (facts->is_fork || member->stack_avma == facts->stack_avma ||
	    !is_drawn_at_random(pid, facts->stack_avma))
		return;
	retire_stack(tree, member);
	member->stack_avma = facts->stack_avma;
	g_hash_table_add(tree->stacks, GSIZE_TO_POINTER(member->stack_avma));
}

static bool is_copy_of_member(const struct pp_descendants *tree, const struct pp_task_stat *facts)
{
	if (!facts->is_fork || facts->stack_avma == 0)
		return false;
	for (size_t i = 0; i < OLD_IMAGES; i++)
		if (tree->old_stacks[i] == facts->stack_avma)
			return true;
	return g_hash_table_contains(tree->stacks, GSIZE_TO_POINTER(facts->stack_avma));
}

/* A session is entered only by birth, so all in it descend from its leader. */
static bool is_own_orphan(const struct pp_descendants *tree, pid_t pid,
			  const struct pp_task_stat *facts)
{
	if (!g_hash_table_contains(tree->reapers, GINT_TO_POINTER(facts->parent_pid)))
		return false;
	if ((facts->session != pid && find(tree, facts->session)) || is_copy_of_member(tree, facts))
		return true;
	g_autofree char *run = tree->options.run ? pp_process_variable(pid, "PREPROF_RUN") : NULL;

	return run && g_str_equal(run, tree->options.run);
}

/* Forgets a member whose id has gone to another. */
static bool is_known(struct pp_descendants *tree, pid_t pid, const struct pp_task_stat *facts)
{
	const struct tree_member *member = find(tree, pid);

	if (member && member->start_ticks == facts->start_ticks)
		return true;
	pp_descendants_forget(tree, pid);
	return false;
}

static bool take_if_ours(struct pp_descendants *tree, pid_t pid, const struct pp_task_stat *facts)
{
	if (facts->is_kernel_thread || pp_process_has_ended(facts) ||
	    pid == tree->options.excluded_pid || pid == getpid() ||
	    !(find(tree, facts->parent_pid) || is_own_orphan(tree, pid, facts)))
		return false;
	pp_descendants_note(tree, pid, facts);
	tree->options.on_found(pid, tree->options.context);
	return true;
}

struct candidate_process {
	pid_t pid;
	struct pp_task_stat facts;
};

static int compare_births(const void *one_entry, const void *other_entry)
{
	const struct candidate_process *one = one_entry, *other = other_entry;

	if (one->facts.start_ticks != other->facts.start_ticks)
		return one->facts.start_ticks < other->facts.start_ticks ? -1 : 1;
	return one->pid - other->pid;
}

void pp_descendants_find_all(struct pp_descendants *tree)
{
	g_autoptr(GArray) others = g_array_new(false, false, sizeof(struct candidate_process));
	g_autoptr(GDir) folder = g_dir_open("/proc", 0, NULL);

	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		struct candidate_process process = { .pid = (pid_t)strtol(name, NULL, 10) };

		if (process.pid > 0 && pp_process_facts_read(process.pid, &process.facts) &&
		    !is_known(tree, process.pid, &process.facts))
			g_array_append_val(others, process);
	}
	/* Parents come first, but for those in the same tick as a wrap of the ids. */
	g_array_sort(others, compare_births);
	for (bool has_grown = true; has_grown;) {
		has_grown = false;
		for (size_t i = 0; i < others->len; i++) {
			struct candidate_process *process =
				&g_array_index(others, struct candidate_process, i);

			if (process->pid && take_if_ours(tree, process->pid, &process->facts)) {
				process->pid = 0;
				has_grown = true;
			}
		}
	}
}

/* False if no process has the id. */
static bool try_id(struct pp_descendants *tree, pid_t pid)
{
	struct pp_task_stat facts;

	/* The signal 0 only asks. It is far cheaper than /proc, and fails for a mere thread too. */
	if ((tgkill(pid, pid, 0) != 0 && errno == ESRCH) || !pp_process_facts_read(pid, &facts)) {
		pp_descendants_forget(tree, pid);
		return false;
	}
	if (!is_known(tree, pid, &facts))
		take_if_ours(tree, pid, &facts);
	return true;
}

/* Each is tried at the next look, and once more when it is due. */
static void try_absent_again(struct pp_descendants *tree, int64_t now_us)
{
	const struct absent_id *ids = (const void *)tree->absent->data;
	size_t count = tree->absent->len, due = 0;

	for (; due < count && ids[due].due_us <= now_us; due++)
		try_id(tree, ids[due].pid);
	for (size_t i = MAX(due, count - tree->fresh_absent); i < count; i++)
		try_id(tree, ids[i].pid);
	if (due > 0)
		g_array_remove_range(tree->absent, 0, due);
	tree->fresh_absent = 0;
}

void pp_descendants_find_new(struct pp_descendants *tree)
{
	pid_t before = tree->last_id;
	int64_t now_us = g_get_monotonic_time();

	tree->last_id = read_last_id(tree->loadavg);
	try_absent_again(tree, now_us);
	if (tree->last_id == 0 || tree->last_id < before ||
	    tree->last_id - before > MOST_IDS_TRIED) {
		pp_descendants_find_all(tree);
		return;
	}
	/* In the order of their birth, so a parent comes before its child. */
	for (pid_t pid = before + 1; pid <= tree->last_id; pid++) {
		if (try_id(tree, pid))
			continue;
		g_array_append_vals(tree->absent,
				    &(struct absent_id){ pid, now_us + SECOND_TRY_US }, 1);
		tree->fresh_absent++;
	}
}

void pp_descendants_find_since(struct pp_descendants *tree, pid_t pid)
{
	tree->last_id = pid;
}

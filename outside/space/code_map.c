#include "outside/space/code_map.h"

#include <sys/uio.h>

#include "outside/proc/task.h"
#include "unwind/file/table_loader.h"

#define MAPPING(mappings, index) (&g_array_index(mappings, struct pp_code_mapping, index))

static GArray *new_mappings(void)
{
	return g_array_new(false, false, sizeof(struct pp_code_mapping));
}

static void free_module(void *pointer)
{
	struct pp_code_module *module = pointer;

	pp_loaded_binary_release(module->binary);
	g_free((void *)module->object.file_tables.data);
	g_free(module);
}

struct pp_code_map *pp_code_map_new(int process_fd, pid_t tid, struct pp_loaded_binaries *binaries,
				    struct pp_code_map_listener listener)
{
	struct pp_code_map map = { .mappings = new_mappings(),
				   .modules = g_ptr_array_new_with_free_func(free_module),
				   .generation = 1,
				   .tid = tid,
				   .process_fd = process_fd,
				   .binaries = binaries,
				   .listener = listener };

	return g_memdup2(&map, sizeof(map));
}

void pp_code_map_free(struct pp_code_map *map)
{
	for (unsigned i = 0; i < map->mappings->len; i++)
		g_ref_string_release((char *)MAPPING(map->mappings, i)->mapped.name);
	g_array_unref(map->mappings);
	g_ptr_array_unref(map->modules);
	g_free(map);
}

static struct pp_code_mapping new_mapping(struct pp_mapped mapped, uint64_t header_avma,
					  uint64_t time_ns)
{
	mapped.name = g_ref_string_new_intern(mapped.name);
	mapped.path = mapped.path ? mapped.name : NULL;
	return (struct pp_code_mapping){ mapped, header_avma, time_ns, NULL, false };
}

static bool may_be_object(const struct pp_mapped *mapped)
{
	return mapped->path || g_str_equal(mapped->name, "[vdso]");
}

static void drop_mapping(struct pp_code_map *map, struct pp_code_mapping *mapping, uint64_t time_ns)
{
	struct pp_code_module *module = mapping->module;

	g_ref_string_release((char *)mapping->mapped.name);
	if (!module || --module->mappings > 0)
		return;
	map->generation++;
	map->listener.module_gone(module, time_ns, map->listener.context);
	g_ptr_array_remove_fast(map->modules, module);
}

/* The index of the first mapping that ends above `avma`. */
static unsigned first_above(const GArray *mappings, uint64_t avma)
{
	unsigned low = 0, high = mappings->len;

	while (low < high) {
		unsigned middle = low + (high - low) / 2;

		if (MAPPING(mappings, middle)->mapped.end_avma > avma)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/* Whether they show the same file in the same way, as after an mprotect of a part of one. */
static bool is_same_file(const struct pp_mapped *one, const struct pp_mapped *other)
{
	return one->inode == other->inode && may_be_object(one) == may_be_object(other) &&
	       (!one->path || (one->start_avma - one->offset == other->start_avma - other->offset &&
			       g_str_equal(one->name, other->name)));
}

/* Take the addresses of `mapped` away from the mappings that have them. Returns their place. */
static unsigned make_room(struct pp_code_map *map, const struct pp_mapped *mapped, uint64_t time_ns)
{
	unsigned at = first_above(map->mappings, mapped->start_avma);

	while (at < map->mappings->len &&
	       MAPPING(map->mappings, at)->mapped.start_avma < mapped->end_avma) {
		struct pp_code_mapping old = *MAPPING(map->mappings, at);
		struct pp_mapped parts[] = { old.mapped, old.mapped };

		parts[0].end_avma = mapped->start_avma;
		parts[1].start_avma = mapped->end_avma;
		parts[1].offset += mapped->end_avma - old.mapped.start_avma;
		g_array_remove_index(map->mappings, at);
		/* No record tells of munmap, so what is left of another object is long gone. */
		for (unsigned i = 0; i < 2 && (!old.module || is_same_file(&old.mapped, mapped));
		     i++) {
			struct pp_code_mapping rest;

			if (parts[i].start_avma >= parts[i].end_avma)
				continue;
			rest = new_mapping(parts[i], old.header_avma, old.since_ns);
			g_array_insert_val(map->mappings, at, rest);
			at += i == 0;
		}
		drop_mapping(map, &old, time_ns);
	}
	return at;
}

void pp_code_map_add(struct pp_code_map *map, const struct pp_mapped *mapped, uint64_t time_ns)
{
	if (mapped->start_avma >= mapped->end_avma)
		return;
	/* Most linkers leave the file's start as far before the code as it is in the file. */
	struct pp_code_mapping mapping =
		new_mapping(*mapped, mapped->start_avma - mapped->offset, time_ns);
	unsigned at = make_room(map, mapped, time_ns);

	g_array_insert_val(map->mappings, at, mapping);
	map->generation += may_be_object(mapped);
}

void pp_code_map_inherit(struct pp_code_map *map, const struct pp_code_map *parent)
{
	for (unsigned i = 0; i < parent->mappings->len; i++) {
		const struct pp_code_mapping *given = MAPPING(parent->mappings, i);
		struct pp_code_mapping mapping = new_mapping(given->mapped, given->header_avma, 0);

		g_array_append_val(map->mappings, mapping);
	}
}

static GArray *parse_mappings(char *text, uint64_t time_ns)
{
	GArray *mappings = new_mappings();
	struct pp_mapped header = { 0 };
	uint64_t end_avma = 0;

	for (char *line; (line = strsep(&text, "\n"));) {
		struct pp_mapped mapped = pp_mapped_parse(line);

		if (mapped.path && mapped.offset == 0 &&
		    (mapped.inode != header.inode || mapped.start_avma != end_avma))
			header = mapped;
		/* The list is not read at one instant, so a line may go back. */
		if (mapped.is_executable && mapped.start_avma >= end_avma) {
			struct pp_code_mapping mapping = new_mapping(
				mapped, header.inode == mapped.inode ? header.start_avma : 0,
				time_ns);

			g_array_append_val(mappings, mapping);
		}
		end_avma = MAX(end_avma, mapped.end_avma);
	}
	return mappings;
}

/* Let `fresh` have what is known of it. Returns whether it was there before, with these bounds. */
static bool carry_over(const struct pp_code_map *map, struct pp_code_mapping *fresh)
{
	const struct pp_code_mapping *old = pp_code_map_mapping(map, fresh->mapped.start_avma);

	if (!old || !is_same_file(&old->mapped, &fresh->mapped))
		return false;
	fresh->since_ns = old->since_ns;
	fresh->was_opened = old->was_opened;
	fresh->module = old->module;
	if (fresh->module)
		fresh->module->mappings++;
	return old->mapped.end_avma >= fresh->mapped.end_avma;
}

bool pp_code_map_read(struct pp_code_map *map)
{
	uint64_t began_ns = pp_read_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	g_autofree char *name = g_strdup_printf("task/%d/maps", map->tid);
	g_autofree char *text = pp_proc_read(map->process_fd, name, NULL);
	bool has_changed = false;

	map->read_ns = pp_monotonic_ns();
	if (!text || !*text)
		return false;
	GArray *fresh = parse_mappings(text, map->read_ns);
	g_autoptr(GArray) old = map->mappings;

	for (unsigned i = 0; i < fresh->len; i++) {
		if (carry_over(map, MAPPING(fresh, i)))
			continue;
		has_changed = true;
		map->generation += may_be_object(&MAPPING(fresh, i)->mapped);
	}
	map->mappings = fresh;
	for (unsigned i = 0; i < old->len; i++)
		drop_mapping(map, MAPPING(old, i), map->read_ns);
	map->reading_ns = pp_read_clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
	return has_changed || old->len != fresh->len;
}

bool pp_code_map_read_within(struct pp_code_map *map, unsigned parts)
{
	return pp_monotonic_ns() >= map->read_ns + parts * map->reading_ns && pp_code_map_read(map);
}

const struct pp_code_mapping *pp_code_map_mapping(const struct pp_code_map *map, uint64_t avma)
{
	unsigned at = first_above(map->mappings, avma);

	return at < map->mappings->len && MAPPING(map->mappings, at)->mapped.start_avma <= avma
		       ? MAPPING(map->mappings, at)
		       : NULL;
}

/* Takes the binary. */
static struct pp_code_module *module_at(struct pp_code_map *map, struct pp_loaded_binary *binary,
					uint64_t bias, uint64_t time_ns)
{
	for (unsigned i = 0; i < map->modules->len; i++) {
		struct pp_code_module *module = map->modules->pdata[i];

		if (module->binary == binary && module->bias == bias) {
			pp_loaded_binary_release(binary);
			return module;
		}
	}
	struct pp_code_module *module = g_new(struct pp_code_module, 1);
	uint64_t index_svma = binary->eh_frame_hdr_svma;

	/* The generation tells of every unload. */
	*module = (struct pp_code_module){
		.binary = binary,
		.bias = bias,
		.since_ns = time_ns,
		.object = { .image = binary->image,
			    .eh_frame_hdr_avma = index_svma ? index_svma + bias : 0,
			    .is_permanent = true },
	};
	module->object.image.base_avma += bias;
	g_ptr_array_add(map->modules, module);
	return module;
}

static void open_module(struct pp_code_map *map, struct pp_code_mapping *mapping)
{
	const struct pp_binary_place place = { map->process_fd, map->tid, &mapping->mapped,
					       mapping->header_avma };
	struct pp_loaded_binary *binary = may_be_object(&mapping->mapped)
						  ? pp_loaded_binary_open(map->binaries, &place)
						  : NULL;
	uint64_t bias;

	mapping->was_opened = true;
	if (!binary)
		return;
	if (!pp_loaded_binary_bias(binary, &mapping->mapped, &bias)) {
		pp_loaded_binary_release(binary);
		return;
	}
	mapping->module = module_at(map, binary, bias, mapping->since_ns);
	if (mapping->module->mappings++ == 0)
		map->listener.module_found(mapping->module, map->listener.context);
}

static bool holds(const struct pp_code_module *module, uint64_t avma)
{
	return avma - module->object.image.base_avma < module->object.image.size;
}

struct pp_code_module *pp_code_map_module(struct pp_code_map *map, uint64_t avma)
{
	struct pp_code_mapping *mapping = (struct pp_code_mapping *)pp_code_map_mapping(map, avma);

	if (mapping && !mapping->was_opened)
		open_module(map, mapping);
	if (mapping)
		return mapping->module && holds(mapping->module, avma) ? mapping->module : NULL;
	for (unsigned i = 0; i < map->modules->len; i++) {
		if (holds(map->modules->pdata[i], avma))
			return map->modules->pdata[i];
	}
	return NULL;
}

static bool load_tables(struct pp_code_module *module)
{
	const struct pp_target target = { .stack = module->binary->file };
	struct pp_memory bytes = { .target = &target };
	struct pp_object_file file;

	module->has_sought_tables = true;
	if (!pp_object_file_open(&bytes, &file))
		return false;
	struct pp_table_plan plan = pp_table_plan_make(&file);
	g_autofree void *block = g_try_malloc(plan.size);

	if (!block || !pp_table_plan_load(&plan, &file, module->bias, block))
		return false;
	module->object.file_tables = (struct pp_bytes){ g_steal_pointer(&block), plan.size };
	return true;
}

bool pp_code_map_load_tables(struct pp_code_map *map)
{
	bool has_news = false;

	for (unsigned i = 0; i < map->modules->len; i++) {
		struct pp_code_module *module = map->modules->pdata[i];

		if (module->wants_tables && !module->has_sought_tables)
			has_news |= load_tables(module);
	}
	map->generation += has_news;
	return has_news;
}

bool pp_code_map_is_current(struct pp_code_map *map, const uint64_t *frames, uint32_t depth)
{
	enum { MAX_MODULES = 32 };
	const struct pp_code_module *met[MAX_MODULES], *last = NULL;
	struct iovec marks[MAX_MODULES];
	unsigned char found[16 << 10];
	size_t count = 0, size = 0;

	for (uint32_t i = depth; i-- > 0 && count < MAX_MODULES;) {
		if ((last && holds(last, frames[i])) ||
		    !(last = pp_code_map_module(map, frames[i])))
			continue;
		const struct pp_view *mark = &last->binary->mark;
		size_t place = 0;

		while (place < count && met[place] != last)
			place++;
		if (place < count || size + mark->size > sizeof(found))
			continue;
		met[count] = last;
		marks[count++] =
			(struct iovec){ (void *)(mark->base_avma + last->bias), mark->size };
		size += mark->size;
	}
	if (count == 0)
		return true;
	if (process_vm_readv(map->tid, &(struct iovec){ found, size }, 1, marks, count, 0) !=
	    (ssize_t)size)
		return false;
	for (size_t i = 0, at = 0; i < count; at += marks[i++].iov_len) {
		if (memcmp(found + at, met[i]->binary->mark.bytes, marks[i].iov_len) != 0)
			return false;
	}
	return true;
}

struct pp_record pp_code_module_record(const struct pp_code_module *module)
{
	struct pp_record record = { .type = PP_RECORD_MODULE,
				    .time_ns = MAX(module->since_ns, 1),
				    .module = module->binary->module };

	record.module.start_avma = module->object.image.base_avma;
	record.module.end_avma = module->object.image.base_avma + module->object.image.size;
	record.module.bias = module->bias;
	return record;
}

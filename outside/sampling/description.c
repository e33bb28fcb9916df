#include "outside/sampling/description.h"

#include <sys/stat.h>

#include "format/secrets/command_line.h"
#include "outside/proc/files.h"

enum { MAX_ARGUMENT_BYTES = 128 << 10, MAX_TITLE_BYTES = 1024 };

/* The kernel maps the program before its loader and the vDSO. */
static const struct pp_mapped *program_of(const struct pp_sampled_image *image)
{
	const struct pp_code_mapping *first = NULL;

	for (unsigned i = 0; i < image->code->mappings->len; i++) {
		const struct pp_code_mapping *mapping =
			&g_array_index(image->code->mappings, struct pp_code_mapping, i);

		if (mapping->mapped.path && (!first || mapping->since_ns < first->since_ns))
			first = mapping;
	}
	return first ? &first->mapped : NULL;
}

/* Where perf told of the exec, the process may have gone on to yet another program. */
static bool still_runs_it(const struct pp_sampled_image *image)
{
	const struct pp_mapped *program = program_of(image);
	g_autofree char *path = pp_proc_read_link(image->process_fd, "exe");

	return image->code->read_ns || !path ||
	       (program && strstr(path, strrchr(program->path, '/')));
}

static uint32_t effective_user(int process_fd)
{
	g_autofree char *status = pp_proc_read(process_fd, "status", NULL);

	return pp_proc_effective_uid(status);
}

void pp_description_read(struct pp_sampled_image *image)
{
	size_t size = 0;

	if (image->is_described)
		return;
	g_autofree char *words = pp_proc_read(image->process_fd, "cmdline", &size);

	if (!words || !*words || !still_runs_it(image))
		return;
	/* A title leaves NULs or spaces in the room that it does not need. */
	while (size > 1 && (words[size - 1] == ' ' || !words[size - 1]))
		size--;
	/* A single word may be a title that has joined all the arguments. */
	size = memchr(words, 0, size) ? pp_mask_secrets(words, size) : pp_mask_title(words, size);
	size = MIN(size, MAX_ARGUMENT_BYTES);
	words[size] = 0;
	g_clear_pointer(&image->arguments, g_bytes_unref);
	image->arguments = g_bytes_new(words, size + 1);
	g_free(image->folder);
	image->folder = pp_proc_read_link(image->process_fd, "cwd");
	image->uid = effective_user(image->process_fd);
	image->is_described = true;
}

void pp_description_inherit(struct pp_sampled_image *image, struct pp_sampled_image *parent)
{
	image->folder = g_strdup(parent->folder);
	image->uid = parent->uid;
	if (!image->is_fork)
		return;
	pp_description_arguments(parent);
	image->arguments = g_bytes_ref(parent->arguments);
	image->is_described = true;
}

struct pp_bytes pp_description_arguments(struct pp_sampled_image *image)
{
	pp_description_read(image);
	if (!image->arguments) {
		const struct pp_outside_thread *first =
			g_hash_table_lookup(image->threads, GINT_TO_POINTER(image->pid));
		const struct pp_mapped *program = program_of(image);
		const char *name = program ? program->path : first ? first->name : "";

		image->arguments = g_bytes_new(name, strlen(name) + 1);
	}
	return (struct pp_bytes){ g_bytes_get_data(image->arguments, NULL),
				  g_bytes_get_size(image->arguments) };
}

/* It ends at the first NUL. What lies beyond is the remains of the arguments. */
bool pp_description_retitle(struct pp_sampled_image *image)
{
	g_autofree char *title = pp_proc_read(image->process_fd, "cmdline", NULL);

	if (!image->is_described || !title || !*title || strlen(title) > MAX_TITLE_BYTES)
		return false;
	g_strchomp(title);
	title[pp_mask_title(title, strlen(title))] = 0;
	if (g_str_has_prefix(pp_description_arguments(image).data, title))
		*title = 0;
	if (g_str_equal(title, image->title ?: ""))
		return false;
	g_free(image->title);
	image->title = g_steal_pointer(&title);
	return true;
}

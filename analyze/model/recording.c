#include "analyze/model/recording.h"

#include <inttypes.h>
#include <string.h>

#include "analyze/base/temp_dir.h"
#include "analyze/base/units.h"
#include "analyze/model/image_heap.h"
#include "analyze/model/image_replay.h"
#include "format/files/run_names.h"

static void destroy_image(void *image)
{
	pp_image_heap_destroy(image);
	pp_image_destroy(image);
}

struct pp_recording *pp_recording_create(void)
{
	struct pp_recording *recording = g_new0(struct pp_recording, 1);

	recording->images = g_ptr_array_new_with_free_func(destroy_image);
	recording->warnings = g_ptr_array_new_with_free_func(g_free);
	recording->files = g_ptr_array_new_with_free_func(g_free);
	recording->owners = g_array_new(false, false, sizeof(uint32_t));
	recording->symbol_folders = g_ptr_array_new_with_free_func(g_free);
	recording->temp_dirs = g_ptr_array_new_with_free_func((GDestroyNotify)pp_temp_dir_destroy);
	recording->by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return recording;
}

void pp_recording_destroy(struct pp_recording *recording)
{
	g_ptr_array_unref(recording->images);
	g_ptr_array_unref(recording->warnings);
	g_ptr_array_unref(recording->files);
	g_array_unref(recording->owners);
	g_ptr_array_unref(recording->symbol_folders);
	g_ptr_array_unref(recording->temp_dirs);
	g_hash_table_unref(recording->by_identity);
	g_free(recording);
}

static void copy_strings(GPtrArray *to, const GPtrArray *from)
{
	for (size_t i = 0; i < from->len; i++)
		g_ptr_array_add(to, g_strdup(from->pdata[i]));
}

struct pp_recording *pp_recording_create_part(const struct pp_recording *whole,
					      const GPtrArray *files)
{
	struct pp_recording *part = pp_recording_create();

	copy_strings(part->files, files);
	copy_strings(part->warnings, whole->warnings);
	copy_strings(part->symbol_folders, whole->symbol_folders);
	g_array_append_vals(part->owners, whole->owners->data, whole->owners->len);
	g_ptr_array_unref(part->temp_dirs);
	part->temp_dirs = g_ptr_array_ref(whole->temp_dirs);
	part->is_damaged = whole->is_damaged;
	return part;
}

uint32_t pp_user_folder_of(const char *path)
{
	g_autofree char *folder = g_path_get_dirname(path);
	g_autofree char *name = g_path_get_basename(folder);

	return pp_user_folder_parse_name(name);
}

char *pp_run_of_file(const char *path)
{
	g_autofree char *absolute = g_canonicalize_filename(path, NULL);
	g_autofree char *folder = g_path_get_dirname(absolute);
	g_autofree char *run =
		pp_user_folder_of(path) ? g_path_get_dirname(folder) : g_strdup(folder);
	g_autofree char *name = g_path_get_basename(run);

	return pp_is_run_name(name) ? g_steal_pointer(&run) : NULL;
}

/* `uid` is 0 for the name that all files outside users' folders know the image by. */
static char *identity_of(const struct pp_image *image, uint32_t uid)
{
	return g_strdup_printf("%u %u %" PRIu64 " %s", uid, image->pid, image->start_ns,
			       image->host_name);
}

static struct pp_image *find_image(const struct pp_recording *recording,
				   const struct pp_image *like, uint32_t uid)
{
	g_autofree char *identity = identity_of(like, uid);

	return g_hash_table_lookup(recording->by_identity, identity);
}

static void name_image(struct pp_recording *recording, struct pp_image *image, uint32_t uid)
{
	g_hash_table_insert(recording->by_identity, identity_of(image, uid), image);
}

struct pp_image *pp_recording_begin_image(struct pp_recording *recording, const char *path,
					  const struct pp_record *process)
{
	struct pp_image *fresh = pp_image_create(path, process);
	uint32_t user = pp_user_folder_of(path), uid = user ?: fresh->uid;
	struct pp_image *image =
		find_image(recording, fresh, user) ?: find_image(recording, fresh, uid) ?: fresh;

	if (image == fresh) {
		g_ptr_array_add(recording->images, image);
	} else {
		pp_image_destroy(fresh);
		pp_image_begin_piece(image, process);
	}
	name_image(recording, image, user);
	pp_recording_note_user(recording, image, uid);
	return image;
}

void pp_recording_note_user(struct pp_recording *recording, struct pp_image *image, uint32_t uid)
{
	if (uid == 0)
		return;
	image->uid = uid;
	name_image(recording, image, uid);
}

void pp_recording_warn(struct pp_recording *recording, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_ptr_array_add(recording->warnings, g_strdup_vprintf(format, arguments));
	va_end(arguments);
}

/*
 * Each file gives the offset from CLOCK_MONOTONIC to the time of day, with a small error of its
 * own. Images of one host whose offsets agree within a second are taken to be of one boot. They all
 * get the first one's offset, so that their events keep their true order.
 */
static void share_clocks(GPtrArray *images)
{
	enum { SAME_CLOCK_NS = 1000000000 };
	g_autoptr(GHashTable) by_host = g_hash_table_new(g_str_hash, g_str_equal);

	for (size_t i = 0; i < images->len; i++) {
		struct pp_image *image = images->pdata[i];
		const struct pp_image *other = g_hash_table_lookup(by_host, image->host_name);
		int64_t apart_ns =
			other ? (int64_t)(image->clock_offset_ns - other->clock_offset_ns) : 0;

		if (other && apart_ns >= -SAME_CLOCK_NS && apart_ns < SAME_CLOCK_NS)
			image->clock_offset_ns = other->clock_offset_ns;
		else
			g_hash_table_insert(by_host, (void *)image->host_name, image);
	}
}

static int compare_starts(const void *one_entry, const void *other_entry)
{
	const struct pp_image *one = *(struct pp_image *const *)one_entry;
	const struct pp_image *other = *(struct pp_image *const *)other_entry;

	return PP_COMPARE(pp_image_time_of_day(one, one->start_ns),
			  pp_image_time_of_day(other, other->start_ns));
}

void pp_recording_finish(struct pp_recording *recording)
{
	for (size_t i = 0; i < recording->images->len; i++) {
		pp_image_finish(recording->images->pdata[i]);
		pp_image_heap_finish(recording->images->pdata[i]);
		pp_image_replay_events(recording->images->pdata[i]);
	}
	g_ptr_array_sort(recording->images, compare_starts);
	share_clocks(recording->images);
	g_ptr_array_sort(recording->images, compare_starts);
}

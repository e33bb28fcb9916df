#include "cli/top/picture_maker.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "analyze/input/run_window.h"
#include "analyze/passes/pipeline.h"
#include "analyze/passes/symbol_cache.h"
#include "outside/proc/clock.h"

struct pp_picture_maker {
	struct pp_run_window *window;
	struct pp_load_options options;
	int done_fd;

	GThread *thread; /* while it is busy */
	uint64_t from_ns;
	bool is_wanted;
};

struct pp_picture_maker *pp_picture_maker_create(const char *run,
						 const struct pp_load_options *options)
{
	struct pp_picture_maker maker = { .window = pp_run_window_create(run),
					  .options = *options,
					  .done_fd = eventfd(0, EFD_CLOEXEC) };

	maker.options.symbol_cache = pp_symbol_cache_create();
	maker.options.functions_only = maker.options.frees_raw = true;
	return g_memdup2(&maker, sizeof(maker));
}

void pp_picture_maker_destroy(struct pp_picture_maker *maker)
{
	G_GNUC_UNUSED g_autoptr(pp_top_picture) unwanted = pp_picture_maker_take(maker);

	pp_symbol_cache_destroy(maker->options.symbol_cache);
	pp_run_window_destroy(maker->window);
	close(maker->done_fd);
	g_free(maker);
}

static struct pp_top_picture *make_picture(struct pp_picture_maker *maker)
{
	g_autoptr(pp_recording) recording = pp_run_window_recording(maker->window);
	struct pp_profile *profile =
		recording->images->len > 0 || recording->warnings->len > 0
			? pp_profile_build(g_steal_pointer(&recording), &maker->options, NULL)
			: NULL;

	return profile ? pp_top_picture_create(profile) : NULL;
}

static void *work(void *context)
{
	struct pp_picture_maker *maker = context;

	pp_run_window_advance(maker->window, maker->from_ns, pp_monotonic_ns());

	struct pp_top_picture *picture = maker->is_wanted ? make_picture(maker) : NULL;

	eventfd_write(maker->done_fd, 1);
	return picture;
}

void pp_picture_maker_begin(struct pp_picture_maker *maker, uint64_t from_ns, bool is_wanted)
{
	maker->from_ns = from_ns;
	maker->is_wanted = is_wanted;
	maker->thread = g_thread_new("picture", work, maker);
}

bool pp_picture_maker_is_busy(const struct pp_picture_maker *maker)
{
	return maker->thread;
}

int pp_picture_maker_descriptor(const struct pp_picture_maker *maker)
{
	return maker->done_fd;
}

struct pp_top_picture *pp_picture_maker_take(struct pp_picture_maker *maker)
{
	eventfd_t count;

	if (!maker->thread)
		return NULL;
	eventfd_read(maker->done_fd, &count);
	return g_thread_join(g_steal_pointer(&maker->thread));
}

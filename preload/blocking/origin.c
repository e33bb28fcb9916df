#include "preload/blocking/origin.h"

#include <fcntl.h>

#include "format/files/origin.h"
#include "format/text.h"
#include "preload/blocking/sys.h"
#include "preload/signal_safe/base/clock.h"

static struct pp_file_place origin;
static uint64_t origin_ns;
static bool was_here;

/* All zeros if statx is refused. */
static struct pp_file_place place_of(long folder, const char *path)
{
	struct statx status = { 0 };

	pp_sys(statx, folder, path, AT_EMPTY_PATH, PP_FILE_PLACE_MASK, &status);
	return pp_file_place_of(&status);
}

void pp_origin_describe(char text_ret[PP_ORIGIN_TEXT_SIZE])
{
	struct pp_file_place root = place_of(AT_FDCWD, "/");

	pp_format(text_ret, PP_ORIGIN_TEXT_SIZE, PP_ORIGIN_FORMAT, pp_clock_ns(CLOCK_REALTIME),
		  root.device, root.inode, root.mount);
}

static uint64_t take_field(const char **text)
{
	uint64_t number = pp_take_number(text, 16);

	*text += **text == '-';
	return number;
}

void pp_origin_set(const char *text)
{
	origin_ns = take_field(&text);
	origin.device = take_field(&text);
	origin.inode = take_field(&text);
	origin.mount = take_field(&text);
	was_here = pp_origin_is_here();
}

uint64_t pp_origin_time_ns(void)
{
	return origin_ns;
}

static bool is_origins_folder(struct pp_file_place root)
{
	return root.device == origin.device && root.inode == origin.inode;
}

/* Where there is no telling, the usual case is assumed, which costs nothing. */
static bool is_origin(struct pp_file_place root)
{
	return !root.inode || !origin.inode ||
	       (is_origins_folder(root) && root.mount == origin.mount);
}

bool pp_origin_is_here(void)
{
	return is_origin(place_of(AT_FDCWD, "/"));
}

bool pp_origin_was_here(void)
{
	return was_here;
}

/* In another namespace with the same root, a file on the root's own mount is where it was. */
bool pp_origin_shares(long fd)
{
	struct pp_file_place root = place_of(AT_FDCWD, "/");

	return is_origin(root) || (is_origins_folder(root) && place_of(fd, "").mount == root.mount);
}

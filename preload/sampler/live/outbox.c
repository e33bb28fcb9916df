#include "preload/sampler/live/outbox.h"

#include <sys/mman.h>
#include <sys/socket.h>

#include "preload/blocking/sys.h"
#include "preload/signal_safe/base/memory.h"

/* This much is kept between blocks, so that a client that keeps up costs no calls to map it. */
enum { LEAST_ROOM = 256 << 10 };

void pp_outbox_clear(struct pp_outbox *outbox)
{
	if (outbox->bytes)
		pp_unmap(outbox->bytes, outbox->room);
	*outbox = (struct pp_outbox){ 0 };
}

/* Move to a mapping with as much room again as is needed. */
static bool make_room(struct pp_outbox *outbox, size_t more)
{
	size_t size = pp_outbox_size(outbox), room = PP_MAX(2 * (size + more), LEAST_ROOM);
	uint8_t *bytes = pp_map(room);

	if (!bytes)
		return false;
	pp_sys(madvise, bytes, room, MADV_DONTFORK);
	if (size > 0)
		__builtin_memcpy(bytes, outbox->bytes + outbox->start, size);
	pp_outbox_clear(outbox);
	*outbox = (struct pp_outbox){ bytes, 0, size, room };
	return true;
}

bool pp_outbox_add(struct pp_outbox *outbox, const void *bytes, size_t size)
{
	if (size >= outbox->room - outbox->end && !make_room(outbox, size))
		return false;
	__builtin_memcpy(outbox->bytes + outbox->end, bytes, size);
	outbox->end += size;
	return true;
}

long pp_outbox_send(struct pp_outbox *outbox, int fd)
{
	long total = 0;

	while (outbox->start < outbox->end) {
		long sent = pp_sys(sendto, fd, outbox->bytes + outbox->start,
				   pp_outbox_size(outbox), MSG_DONTWAIT | MSG_NOSIGNAL);

		if (sent <= 0)
			return sent == -EAGAIN ? total : sent;
		outbox->start += sent;
		total += sent;
	}
	outbox->start = outbox->end = 0;
	if (outbox->room > LEAST_ROOM)
		pp_outbox_clear(outbox);
	return total;
}

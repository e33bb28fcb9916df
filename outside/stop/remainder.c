#include "outside/stop/remainder.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <linux/aio_abi.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "outside/stop/procfs.h"
#include "outside/stop/restart.h"

enum {
	MAX_RW_COUNT = 0x7ffff000, /* the kernel moves no more in one call */
	ENTER_GETEVENTS = 1,	   /* IORING_ENTER_GETEVENTS, which older headers lack */
	NONE = -1,
};

/* When a call is known not to return less by itself. */
enum condition {
	ALWAYS,
	READS_DEVICE,
	WRITES_BLOCKING,
	RECEIVES_ALL,
	SENDS_DATAGRAMS,
	RECEIVES_DATAGRAMS,
	SENDS_FILE,
	DRAINS_PIPE,
	HAS_NO_TIMEOUT,
};

/* What its buffer argument points at. */
enum shape { FLAT, VECTOR, MESSAGE };

static const struct transfer_kind {
	int number;
	enum condition condition;
	enum shape shape;
	int buffer, count, flags; /* which arguments these are */
	size_t item_size;	  /* of what a flat buffer's count counts */
} kinds[] = {
	{ SYS_read, READS_DEVICE, FLAT, 1, 2, NONE, 1 },
	{ SYS_pread64, READS_DEVICE, FLAT, 1, 2, NONE, 1 },
	{ SYS_readv, READS_DEVICE, VECTOR, 1, 2, NONE, 1 },
	{ SYS_preadv, READS_DEVICE, VECTOR, 1, 2, NONE, 1 },
	{ SYS_preadv2, READS_DEVICE, VECTOR, 1, 2, NONE, 1 },
	{ SYS_getrandom, ALWAYS, FLAT, 0, 1, NONE, 1 },
	{ SYS_write, WRITES_BLOCKING, FLAT, 1, 2, NONE, 1 },
	{ SYS_writev, WRITES_BLOCKING, VECTOR, 1, 2, NONE, 1 },
	{ SYS_pwritev2, WRITES_BLOCKING, VECTOR, 1, 2, NONE, 1 },
	{ SYS_sendto, WRITES_BLOCKING, FLAT, 1, 2, 3, 1 },
	{ SYS_sendmsg, WRITES_BLOCKING, MESSAGE, 1, NONE, 2, 1 },
	{ SYS_recvfrom, RECEIVES_ALL, FLAT, 1, 2, 3, 1 },
	{ SYS_recvmsg, RECEIVES_ALL, MESSAGE, 1, NONE, 2, 1 },
	{ SYS_sendmmsg, SENDS_DATAGRAMS, FLAT, 1, 2, 3, sizeof(struct mmsghdr) },
	{ SYS_recvmmsg, RECEIVES_DATAGRAMS, FLAT, 1, 2, 3, sizeof(struct mmsghdr) },
	{ SYS_sendfile, SENDS_FILE, FLAT, NONE, 3, NONE, 1 },
	{ SYS_copy_file_range, ALWAYS, FLAT, NONE, 4, NONE, 1 },
	{ SYS_splice, DRAINS_PIPE, FLAT, NONE, 4, NONE, 1 },
	{ SYS_io_getevents, HAS_NO_TIMEOUT, FLAT, 3, 1, NONE, sizeof(struct io_event) },
};

struct pp_remainder {
	struct pp_tracee_call first;
	const struct transfer_kind *kind; /* NULL for a wait, which is made again as it is */
	uint64_t done, total;
	uint64_t asked; /* by the latest call */
	int64_t result; /* for the program, so far */
	struct pp_tracee_file output;

	struct msghdr message;
	uint64_t vector_avma;
	struct iovec *vector;
	size_t vector_length;
};

/* What lies at a detour's data_avma. */
struct call_data {
	struct iovec piece;
	struct msghdr message;
};

G_STATIC_ASSERT(sizeof(struct call_data) <= PP_STUB_DATA_SIZE);

static bool read_total(struct pp_remainder *remainder, pid_t tid)
{
	const struct transfer_kind *kind = remainder->kind;
	const uint64_t *arguments = remainder->first.arguments;

	if (kind->shape == FLAT) {
		/* The counts of messages are 32 bits wide, and the kernel caps one of them. */
		remainder->total = kind->item_size == 1 ? MIN(arguments[kind->count], MAX_RW_COUNT)
							: (uint32_t)arguments[kind->count];
		if (kind->condition == SENDS_DATAGRAMS)
			remainder->total = MIN(remainder->total, UIO_MAXIOV);
		return true;
	}
	if (kind->shape == VECTOR) {
		remainder->vector_avma = arguments[kind->buffer];
		remainder->vector_length = (uint32_t)arguments[kind->count];
	} else if (pp_procfs_read(tid, arguments[kind->buffer], &remainder->message,
				  sizeof(remainder->message))) {
		remainder->vector_avma = (uint64_t)remainder->message.msg_iov;
		remainder->vector_length = remainder->message.msg_iovlen;
	}
	if (remainder->vector_length > UIO_MAXIOV)
		return false;
	remainder->vector = g_new(struct iovec, remainder->vector_length);
	if (!pp_procfs_read(tid, remainder->vector_avma, remainder->vector,
			    remainder->vector_length * sizeof(struct iovec)))
		return false;
	for (size_t i = 0; i < remainder->vector_length; i++)
		remainder->total += MIN(remainder->vector[i].iov_len, MAX_RW_COUNT);
	return remainder->total <= MAX_RW_COUNT;
}

/* recvmmsg writes the time that is left into its timeout. */
static bool has_time_left(pid_t tid, uint64_t timeout_avma)
{
	struct timespec left;

	return timeout_avma == 0 || (pp_procfs_read(tid, timeout_avma, &left, sizeof(left)) &&
				     (left.tv_sec != 0 || left.tv_nsec != 0));
}

static bool meets_condition(struct pp_remainder *remainder, pid_t tid)
{
	const struct transfer_kind *kind = remainder->kind;
	const uint64_t *arguments = remainder->first.arguments;
	uint64_t flags = kind->flags == NONE ? 0 : arguments[kind->flags];
	struct pp_tracee_file file, *output = &remainder->output;

	/* MSG_ZEROCOPY numbers the calls, and MSG_OOB marks the last byte of each. */
	if (flags & (MSG_DONTWAIT | MSG_ZEROCOPY | MSG_OOB | MSG_ERRQUEUE))
		return false;
	switch (kind->condition) {
	case ALWAYS:
		return true;
	case HAS_NO_TIMEOUT:
		return arguments[4] == 0;
	case READS_DEVICE:
		return pp_procfs_file(tid, (int)arguments[0], &file) && file.is_endless;
	case WRITES_BLOCKING:
		return pp_procfs_file(tid, (int)arguments[0], output) && output->is_blocking &&
		       (S_ISFIFO(output->type) || S_ISSOCK(output->type) || S_ISCHR(output->type));
	case RECEIVES_ALL:
		/* Passed descriptors end a call, and the size of their buffer is overwritten. */
		return (flags & MSG_WAITALL) && !remainder->message.msg_control &&
		       pp_procfs_file(tid, (int)arguments[0], &file) && file.is_blocking &&
		       file.is_stream;
	case SENDS_DATAGRAMS:
		return pp_procfs_file(tid, (int)arguments[0], &file) && file.is_blocking &&
		       !file.is_stream;
	case RECEIVES_DATAGRAMS:
		return !(flags & MSG_WAITFORONE) && has_time_left(tid, arguments[4]) &&
		       pp_procfs_file(tid, (int)arguments[0], &file) && file.is_blocking;
	/* Into a pipe, these two move only what fits. */
	case SENDS_FILE:
		return pp_procfs_file(tid, (int)arguments[0], output) && output->is_blocking &&
		       !S_ISFIFO(output->type) && pp_procfs_file(tid, (int)arguments[1], &file) &&
		       (S_ISREG(file.type) || S_ISBLK(file.type));
	case DRAINS_PIPE:
		return pp_procfs_file(tid, (int)arguments[2], output) && output->is_blocking &&
		       !S_ISFIFO(output->type);
	}
	return false;
}

static bool is_cut_transfer(struct pp_remainder *remainder, pid_t tid)
{
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
		if (kinds[i].number == remainder->first.number)
			remainder->kind = &kinds[i];
	}
	if (!remainder->kind || remainder->done == 0 || !read_total(remainder, tid) ||
	    remainder->done >= remainder->total || !meets_condition(remainder, tid))
		return false;
	/* A look at the queue takes nothing from it, so it starts over. */
	if (remainder->kind->condition == RECEIVES_ALL &&
	    (remainder->first.arguments[remainder->kind->flags] & MSG_PEEK)) {
		remainder->kind = NULL;
		remainder->done = 0;
	}
	return true;
}

static bool is_cut_wait(const struct pp_tracee_call *call)
{
	/* Made again, connect says EALREADY for EINPROGRESS when its time is up. */
	if (call->number == SYS_connect)
		return call->result == -EINTR;
	/*
	 * Having submitted, io_uring_enter returns their count even if its wait was interrupted. A
	 * wait for several completions is left: a timeout in the ring may have ended it.
	 */
	return call->number == SYS_io_uring_enter && call->result > 0 &&
	       call->result == (uint32_t)call->arguments[1] && (uint32_t)call->arguments[2] == 1 &&
	       (call->arguments[3] & ENTER_GETEVENTS);
}

struct pp_remainder *pp_remainder_new(pid_t tid, const struct pp_tracee_call *call)
{
	struct pp_remainder remainder = {
		.first = *call,
		.done = (uint64_t)MAX(call->result, 0),
		.result = call->result,
	};

	if (is_cut_wait(call) || is_cut_transfer(&remainder, tid))
		return g_memdup2(&remainder, sizeof(remainder));
	g_free(remainder.vector);
	return NULL;
}

void pp_remainder_free(struct pp_remainder *remainder)
{
	g_free(remainder->vector);
	g_free(remainder);
}

/* The vector is not ours to change, so the rest of a begun element is a call of its own. */
static void advance_vector(struct pp_remainder *remainder, uint64_t data_avma,
			   struct pp_detour_call *next)
{
	const struct transfer_kind *kind = remainder->kind;
	struct call_data data = { 0 };
	uint64_t offset = remainder->done;
	size_t index = 0;

	while (offset >= remainder->vector[index].iov_len)
		offset -= remainder->vector[index++].iov_len;

	uint64_t vector_avma = remainder->vector_avma + index * sizeof(struct iovec);
	size_t length = remainder->vector_length - index;

	if (offset != 0) {
		data.piece.iov_base =
			(void *)((uint64_t)remainder->vector[index].iov_base + offset);
		data.piece.iov_len = remainder->asked = remainder->vector[index].iov_len - offset;
		vector_avma = data_avma + offsetof(struct call_data, piece);
		length = 1;
	}
	if (kind->shape == VECTOR) {
		next->call.arguments[kind->buffer] = vector_avma;
		next->call.arguments[kind->count] = length;
	} else {
		/* The address and the ancillary data went with the first byte. */
		data.message.msg_iov = (void *)vector_avma;
		data.message.msg_iovlen = length;
		next->call.arguments[kind->buffer] =
			data_avma + offsetof(struct call_data, message);
	}
	memcpy(next->data, &data, sizeof(data));
}

void pp_remainder_next(struct pp_remainder *remainder, uint64_t data_avma,
		       struct pp_detour_call *next_ret)
{
	const struct transfer_kind *kind = remainder->kind;
	uint64_t *arguments = next_ret->call.arguments;

	*next_ret = (struct pp_detour_call){ .call = remainder->first, .count = remainder->done };
	if (!kind) {
		if (remainder->first.number == SYS_io_uring_enter)
			arguments[1] = 0;
		return;
	}
	remainder->asked = remainder->total - remainder->done;
	if (kind->shape != FLAT) {
		advance_vector(remainder, data_avma, next_ret);
	} else {
		arguments[kind->count] = remainder->asked;
		if (kind->buffer != NONE)
			arguments[kind->buffer] += remainder->done * kind->item_size;
	}
	if (kind->flags != NONE)
		arguments[kind->flags] &= ~(uint64_t)MSG_FASTOPEN;
	/* splice waits for its pipe only until it has moved something. */
	if (kind->number == SYS_splice)
		arguments[5] |= SPLICE_F_NONBLOCK;
	if (kind->number == SYS_io_getevents)
		arguments[2] -= remainder->done;
}

static enum pp_remainder_state add_error(struct pp_remainder *remainder, int64_t error)
{
	if (remainder->done == 0) {
		remainder->result = error == -EALREADY ? -EINPROGRESS : error;
	} else if (error == -EPIPE && S_ISSOCK(remainder->output.type)) {
		return PP_REMAINDER_RAISED_SIGPIPE;
	} else if (remainder->output.is_tcp && (error == -ECONNRESET || error == -ETIMEDOUT ||
						error == -EHOSTUNREACH || error == -ENETUNREACH)) {
		/* TCP says this only once. The program's next call would get SIGPIPE instead. */
		remainder->result = error;
	}
	return PP_REMAINDER_ENDED;
}

enum pp_remainder_state pp_remainder_add(struct pp_remainder *remainder, int64_t result)
{
	if (pp_restart_is_interruption(result))
		return PP_REMAINDER_GOES_ON;
	if (result < 0)
		return add_error(remainder, result);
	remainder->done += (uint64_t)result;
	remainder->result = (int64_t)remainder->done;
	if (!remainder->kind || result == 0 || remainder->done >= remainder->total)
		return PP_REMAINDER_ENDED;
	return (uint64_t)result < remainder->asked ? PP_REMAINDER_SHORT : PP_REMAINDER_GOES_ON;
}

int64_t pp_remainder_result(const struct pp_remainder *remainder)
{
	return remainder->result;
}

#include "format/jit/code_tail.h"

#include "format/jit/perf_map.h"
#include "format/stream/encode.h"

enum {
	RECORDS_ROOM_SIZE = PP_JITDUMP_MAX_FUNCTION_SIZE,
	FIRST_READ_SIZE = 128 << 10,
	SUMMED_SIZE = 2048,
};

static uint64_t least(uint64_t one, uint64_t other)
{
	return one < other ? one : other;
}

static uint64_t greatest(uint64_t one, uint64_t other)
{
	return one > other ? one : other;
}

static uint64_t changed_ns(const struct pp_code_look *look)
{
	return look->status.st_mtim.tv_sec * UINT64_C(1000000000) + look->status.st_mtim.tv_nsec;
}

/* When the file was last written, by our clock. A file's own time lags by up to a tick. */
static uint64_t written_ns(const struct pp_code_look *look)
{
	uint64_t age_ns = look->day_ns - least(look->day_ns, changed_ns(look) + look->tick_ns / 2);

	return look->now_ns - least(look->now_ns, age_ns);
}

/* The checksum of the last bytes before `end`. */
static uint32_t sum_before(const struct pp_code_look *look, uint64_t end)
{
	uint8_t bytes[SUMMED_SIZE];
	uint64_t size = least(end, sizeof(bytes));
	long got = look->read(look->fd, bytes, size, end - size);

	return got > 0 ? pp_stream_checksum(bytes, got) : 0;
}

bool pp_code_file_is_trusted(const struct stat *status, uint32_t uid, uint32_t effective_uid)
{
	return S_ISREG(status->st_mode) && status->st_nlink <= 1 &&
	       (status->st_uid == effective_uid || status->st_uid == uid);
}

void pp_code_tail_mark_leftover(struct pp_code_tail *tail, const struct pp_code_look *look)
{
	tail->leftover_size = look->status.st_size;
	tail->leftover_changed_ns = changed_ns(look);
	tail->leftover_sum = sum_before(look, look->status.st_size);
}

/* A dump is written anew from its start, but some writers of maps append to what they find. */
static bool is_leftover(struct pp_code_tail *tail, const struct pp_code_look *look)
{
	bool is_older = written_ns(look) + 2 * look->tick_ns < look->start_ns && !tail->end_limit;

	if (is_older && !look->is_dump)
		pp_code_tail_mark_leftover(tail, look);
	return is_older || (tail->leftover_size == (uint64_t)look->status.st_size &&
			    tail->leftover_changed_ns == changed_ns(look));
}

static void start_over(struct pp_code_tail *tail)
{
	tail->offset = tail->seen_size = 0;
	tail->reader = (struct pp_jitdump_reader){ 0 };
}

bool pp_code_tail_begin(struct pp_code_tail *tail, const struct pp_code_look *look)
{
	const struct stat *status = &look->status;

	if (status->st_size == 0 || is_leftover(tail, look))
		return false;
	if (status->st_dev != tail->device || status->st_ino != tail->inode) {
		start_over(tail);
		if (tail->leftover_size > 0 && (uint64_t)status->st_size > tail->leftover_size &&
		    sum_before(look, tail->leftover_size) == tail->leftover_sum)
			tail->offset = tail->leftover_size;
	}
	tail->device = status->st_dev;
	tail->inode = status->st_ino;
	return true;
}

/* The part of a file that is new, and the times between which it was written. */
struct file_growth {
	struct pp_code_tail *tail;
	const struct pp_code_look *look;
	const struct pp_code_receiver *receiver;
	uint64_t start, end;
	uint64_t from_ns, until_ns;
	bool is_last;
	struct pp_jit_times times;
	struct pp_code_tail_result result;
};

/* `end` is where the record ends in the file. */
static void describe(const struct file_growth *growth, uint64_t end, struct pp_record *record)
{
	struct pp_bytes name = record->code.name;

	record->code.runtime = name.size > 4 && __builtin_memcmp(name.data, "py::", 4) == 0
				       ? PP_RUNTIME_CPYTHON
				       : growth->receiver->runtime;
	record->time_ns =
		pp_jit_clock_convert(&growth->tail->clock, &growth->times, record->time_ns);
	// With no time, or one of an unknown clock, take the writing to have gone at an even pace.
	if (record->time_ns == 0) {
		double part = (double)(end - growth->start) / (double)(growth->end - growth->start);

		record->time_ns = growth->from_ns +
				  (uint64_t)(part * (double)(growth->until_ns - growth->from_ns));
	}
	// Even a true time is that of the writing, and code may run before it is described.
	record->code.flags = PP_CODE_TIME_IS_LATE;
	growth->receiver->put(growth->receiver->context, record);
}

static void give_up(struct file_growth *growth, const char *trouble, long error)
{
	growth->result = (struct pp_code_tail_result){ true, trouble, (int)-error };
}

/* Consume the whole records in the first `size` bytes of the buffer. Returns how many bytes. */
static size_t take_records(struct file_growth *growth, size_t size)
{
	struct pp_jitdump_reader *reader = &growth->tail->reader;
	struct pp_cursor input = pp_cursor_over(growth->receiver->buffer, size);
	uint64_t end = growth->tail->offset + size;
	enum pp_jitdump_status status = PP_JITDUMP_NEEDS_MORE;
	struct pp_record record;

	reader->lines_room = growth->receiver->buffer + RECORDS_ROOM_SIZE;
	reader->lines_room_size = PP_CODE_TAIL_BUFFER_SIZE - RECORDS_ROOM_SIZE;
	for (;;) {
		if (growth->look->is_dump)
			status = pp_jitdump_next(reader, &input, &record);
		if (growth->look->is_dump
			    ? status != PP_JITDUMP_RECORD || reader->is_ours
			    : !pp_perf_map_next(&input, growth->is_last && end == growth->end,
						&record))
			break;
		describe(growth, end - input.left, &record);
	}
	if (reader->is_ours)
		give_up(growth, NULL, 0);
	else if (status == PP_JITDUMP_DAMAGED)
		give_up(growth, "is damaged, so code that it describes later has no names", 0);
	return size - input.left;
}

static void read_growth(struct file_growth *growth)
{
	struct pp_code_tail *tail = growth->tail;

	for (size_t room = FIRST_READ_SIZE;
	     !growth->result.is_over && tail->offset < growth->end;) {
		long got =
			growth->look->read(growth->look->fd, growth->receiver->buffer,
					   least(room, growth->end - tail->offset), tail->offset);

		if (got < 0)
			give_up(growth, PP_CODE_FILE_UNREADABLE, got);
		if (got <= 0)
			return;
		size_t taken = take_records(growth, got);

		tail->offset += taken;
		if (taken > 0)
			continue;
		if ((size_t)got < room)
			return;
		if (room == RECORDS_ROOM_SIZE)
			give_up(growth, "has a line of over 32 MB, so later code has no names", 0);
		room *= 2;
	}
}

/* A coarse clock lags by up to a tick. A parent's file is older than this process. */
static struct pp_jit_times possible_times(const struct pp_code_tail *tail,
					  const struct pp_code_look *look)
{
	uint64_t start_ns = tail->end_limit ? 0 : look->start_ns;

	return (struct pp_jit_times){
		.earliest_ns = start_ns - least(start_ns, 2 * look->tick_ns),
		.now_ns = look->now_ns,
		.day_ns = look->day_ns,
		.boot_ns = look->boot_ns,
	};
}

static uint64_t size_of(const struct pp_code_tail *tail, const struct pp_code_look *look)
{
	return least(tail->end_limit ?: UINT64_MAX, look->status.st_size);
}

bool pp_code_tail_has_news(const struct pp_code_tail *tail, const struct pp_code_look *look,
			   bool is_last)
{
	uint64_t size = size_of(tail, look);

	if (size < tail->seen_size)
		return size > 0;
	return size > tail->offset && (size > tail->seen_size || is_last);
}

struct pp_code_tail_result pp_code_tail_read(struct pp_code_tail *tail,
					     const struct pp_code_look *look, bool is_last,
					     const struct pp_code_receiver *receiver)
{
	uint64_t size = size_of(tail, look);

	if (size < tail->seen_size)
		start_over(tail);
	// A forked child inherits code that was all there when it began.
	uint64_t from_ns = greatest(tail->seen_ns, look->start_ns);
	struct file_growth growth = {
		.tail = tail,
		.look = look,
		.receiver = receiver,
		.start = tail->offset,
		.end = size,
		.from_ns = from_ns,
		.until_ns = tail->end_limit ? from_ns : greatest(from_ns, written_ns(look)),
		.is_last = is_last,
		.times = possible_times(tail, look),
	};

	if (pp_code_tail_has_news(tail, look, is_last))
		read_growth(&growth);
	tail->seen_size = size;
	tail->seen_ns = look->now_ns;
	return growth.result;
}

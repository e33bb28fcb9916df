#include "outside/perf/records.h"

#include <glib.h>

#include "outside/arch/arch.h"

/* A sample begins with this, and any other record ends with it. */
static void take_sample_id(struct pp_cursor *in, struct pp_perf_record *record)
{
	record->pid = (pid_t)pp_cursor_u32(in);
	record->tid = (pid_t)pp_cursor_u32(in);
	record->time_ns = pp_cursor_u64(in);
	record->event_id = pp_cursor_u64(in);
}

enum { SAMPLE_ID_SIZE = 24 };

static void take_sample(struct pp_cursor *in, struct pp_perf_record *record)
{
	take_sample_id(in, record);
	record->period_ns = pp_cursor_u64(in);
	record->regs.known = 0;
	record->stack = (struct pp_view){ 0 };
	if (pp_cursor_u64(in) != PERF_SAMPLE_REGS_ABI_64)
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(pp_perf_regs); i++)
		pp_regs_set(&record->regs, pp_perf_regs[i], pp_cursor_u64(in));

	struct pp_bytes room = pp_cursor_take(in, pp_cursor_u64(in));
	uint64_t copied = room.size ? pp_cursor_u64(in) : 0;

	record->stack = (struct pp_view){ room.data, record->regs.value[PP_REG_SP],
					  MIN(copied, room.size) };
}

static void take_name(struct pp_cursor *in, struct pp_perf_record *record)
{
	struct pp_bytes name = pp_cursor_take(in, MIN(in->left, sizeof(record->name) - 1));

	if (name.size)
		memcpy(record->name, name.data, name.size);
	record->name[name.size] = 0;
}

static void take_mapping(struct pp_cursor *in, struct pp_perf_record *record)
{
	struct pp_mapped *mapped = &record->mapped;

	pp_cursor_u64(in); /* the process and the thread */
	mapped->start_avma = pp_cursor_u64(in);
	mapped->end_avma = mapped->start_avma + pp_cursor_u64(in);
	mapped->offset = pp_cursor_u64(in);
	mapped->major = pp_cursor_u32(in);
	mapped->minor = pp_cursor_u32(in);
	mapped->inode = pp_cursor_u64(in);
	mapped->is_executable = true;
	pp_cursor_take(in, 16); /* the inode's generation, the protection and the flags */
	take_name(in, record);
	pp_mapped_set_name(mapped, record->name);
}

static enum pp_perf_news take_other(struct pp_cursor *in, uint32_t type, uint16_t misc,
				    struct pp_perf_record *record)
{
	switch (type) {
	case PERF_RECORD_MMAP2:
		take_mapping(in, record);
		return PP_PERF_MAPPING;
	case PERF_RECORD_COMM:
		record->child_pid = (pid_t)pp_cursor_u32(in);
		record->child_tid = (pid_t)pp_cursor_u32(in);
		take_name(in, record);
		return misc & PERF_RECORD_MISC_COMM_EXEC ? PP_PERF_EXEC : PP_PERF_NAME;
	case PERF_RECORD_FORK:
		record->child_pid = (pid_t)pp_cursor_u32(in);
		pp_cursor_u32(in); /* the parent */
		record->child_tid = (pid_t)pp_cursor_u32(in);
		return PP_PERF_FORK;
	case PERF_RECORD_EXIT:
		return PP_PERF_EXIT;
	case PERF_RECORD_LOST:
		pp_cursor_u64(in); /* the event */
		pp_cursor_u64(in); /* how many */
		return PP_PERF_LOST;
	default:
		return PP_PERF_OTHER;
	}
}

void pp_perf_record_parse(struct pp_bytes bytes, struct pp_perf_record *record_ret)
{
	struct pp_cursor in = pp_cursor_over(bytes.data, bytes.size);
	uint32_t type = pp_cursor_u32(&in);
	uint16_t misc = pp_cursor_u32(&in);

	record_ret->news = PP_PERF_OTHER;
	record_ret->time_ns = 0;
	if (in.left < SAMPLE_ID_SIZE)
		return;
	if (type == PERF_RECORD_SAMPLE) {
		record_ret->is_in_kernel =
			(misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
		take_sample(&in, record_ret);
		record_ret->news = in.failed ? PP_PERF_OTHER : PP_PERF_SAMPLE;
		return;
	}
	struct pp_bytes body = pp_cursor_take(&in, in.left - SAMPLE_ID_SIZE);
	struct pp_cursor fields = pp_cursor_over(body.data, body.size);
	enum pp_perf_news news = take_other(&fields, type, misc, record_ret);

	take_sample_id(&in, record_ret);
	record_ret->news = fields.failed ? PP_PERF_OTHER : news;
}

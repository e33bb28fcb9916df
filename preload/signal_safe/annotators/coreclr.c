#include "preload/signal_safe/annotators/coreclr.h"

#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/capture/annotate.h"
#include "preload/signal_safe/state/thread.h"
#include "unwind/memory/target.h"

/* The bit of Thread.State that is set while the runtime holds the thread for a suspension. */
enum { STATE_TRAPPED = 2 };

static const struct pp_clr_contract *contract;
static _Atomic uint64_t *structures; /* by the low bits of a thread's id */
static _Atomic bool has_missed;

/* A 32-bit field, from the aligned word that holds it. */
static bool read_field(struct pp_memory *memory, uint64_t avma, uint32_t *value_ret)
{
	uint64_t word = 0;
	bool is_read = pp_memory_word(memory, avma & -UINT64_C(8), &word);

	*value_ret = word >> (avma & 4) * 8;
	return is_read;
}

static void annotate(struct pp_annotation *annotation)
{
	uint32_t own_tid = pp_annotated_thread(annotation)->tid, tid, state, is_cooperative;
	uint64_t avma = structures[own_tid % PP_MAX_THREADS];
	struct pp_memory *memory = &annotation->memory;

	if (annotation->mark != PP_MARK_NONE)
		return;
	if (!avma || !read_field(memory, avma + contract->os_id, &tid) || tid != own_tid)
		has_missed = true;
	else if (read_field(memory, avma + contract->state, &state) &&
		 read_field(memory, avma + contract->is_cooperative, &is_cooperative))
		annotation->mark = state & STATE_TRAPPED ? PP_MARK_TRAPPED
				   : is_cooperative	 ? PP_MARK_MANAGED
							 : PP_MARK_EXTERNAL;
}

bool pp_coreclr_annotator_enable(const struct pp_clr_contract *offsets)
{
	contract = offsets;
	structures = pp_map(PP_MAX_THREADS * sizeof(*structures));
	if (structures)
		pp_annotator_enable(PP_ANNOTATOR_CORECLR, annotate);
	return structures;
}

void pp_coreclr_annotator_set_thread(uint64_t tid, uint64_t structure_avma)
{
	structures[tid % PP_MAX_THREADS] = structure_avma;
}

bool pp_coreclr_annotator_take_miss(void)
{
	return has_missed && atomic_exchange(&has_missed, false);
}

#include "preload/signal_safe/base/clock.h"

#include "preload/signal_safe/arch/arch.h"
#include "preload/signal_safe/base/memory.h"
#include "preload/signal_safe/base/sys.h"
#include "unwind/elf/loaded_elf.h"
#include "unwind/hot.h"
#include "unwind/memory/target.h"

static PP_HOT_DATA int (*_Atomic vdso_clock)(clockid_t clock, struct timespec *now_ret);

/* The kernel's own image needs no check, and a check would be a system call. */
static bool view_vdso(void *context __attribute__((unused)), uint64_t avma,
		      struct pp_view *view_ret)
{
	*view_ret = pp_view_in_place(avma, avma + PP_LEAST_PAGE_BYTES);
	return true;
}

void pp_clock_use_vdso(uint64_t vdso_avma)
{
	const struct pp_target target = { .view = view_vdso };
	struct pp_memory memory = { .target = &target };
	struct pp_elf vdso;

	if (vdso_avma && pp_elf_open(&memory, vdso_avma, &vdso))
		vdso_clock = (void *)pp_elf_export(&vdso, PP_VDSO_CLOCK);
}

void pp_clock_avoid_vdso(void)
{
	vdso_clock = NULL;
}

PP_HOT uint64_t pp_now_ns(void)
{
	typeof(&clock_gettime) read_clock = atomic_load_explicit(&vdso_clock, memory_order_relaxed);
	struct timespec now;

	if (!read_clock || read_clock(CLOCK_MONOTONIC, &now) != 0)
		return pp_clock_ns(CLOCK_MONOTONIC);
	return pp_timespec_ns(now);
}

uint64_t pp_clock_ns(int clock)
{
	struct timespec now = { 0 };

	pp_sys(clock_gettime, clock, &now);
	return pp_timespec_ns(now);
}

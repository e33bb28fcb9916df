#include "outside/stop/detour.h"

#include <elf.h>
#include <string.h>
#include <sys/param.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "outside/proc/files.h"
#include "outside/stop/procfs.h"

/* The vDSO's image ends with its section headers. The rest of that page is zeros. */
static uint64_t find_room(pid_t tid)
{
	uint64_t vdso_avma = pp_proc_auxv(tid, AT_SYSINFO_EHDR);
	Elf64_Ehdr header;

	if (!pp_procfs_read(tid, vdso_avma, &header, sizeof(header)) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
		return 0;

	uint64_t size = header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize;
	uint64_t mapped_size = roundup(size, (uint64_t)getpagesize());

	return mapped_size - size >= PP_STUB_CODE_SIZE ? vdso_avma + mapped_size - PP_STUB_CODE_SIZE
						       : 0;
}

/* PTRACE_POKETEXT also brings the instruction cache up to date. */
bool pp_detour_prepare(struct pp_detour *detour, const struct pp_tracee *home)
{
	uint64_t present[PP_STUB_CODE_SIZE / sizeof(uint64_t)], wanted;

	*detour = (struct pp_detour){
		.home = *home,
		.code_avma = find_room(home->tid),
		.frame_avma = pp_stub_frame_avma(home),
	};
	detour->data_avma = detour->frame_avma + offsetof(struct pp_stub_frame, data);
	if (!detour->frame_avma ||
	    !pp_procfs_read(home->tid, detour->code_avma, present, sizeof(present)))
		return false;
	for (size_t i = 0; i < PP_STUB_CODE_SIZE / sizeof(wanted); i++) {
		size_t offset = i * sizeof(wanted);

		memcpy(&wanted, pp_stub_code + offset, sizeof(wanted));
		if (present[i] != wanted &&
		    (present[i] != 0 ||
		     ptrace(PTRACE_POKETEXT, home->tid, detour->code_avma + offset, wanted) != 0))
			return false;
	}
	return true;
}

bool pp_detour_take(const struct pp_detour *detour, const struct pp_detour_call *call)
{
	struct pp_tracee away = detour->home;
	struct pp_stub_frame frame;

	memcpy(frame.data, call->data, sizeof(frame.data));
	pp_stub_enter(&away, detour->code_avma, &call->call, call->count, &frame);
	/* An earlier detour would add the new count to its result, so leave that first. */
	if (call->count != 0)
		pp_detour_return(detour, (int64_t)call->count);
	return pp_procfs_write(away.tid, detour->frame_avma, &frame, sizeof(frame)) &&
	       pp_tracee_store(&away);
}

void pp_detour_return(const struct pp_detour *detour, int64_t result)
{
	struct pp_tracee back = detour->home;

	pp_tracee_set_result(&back, result);
	pp_tracee_store(&back);
}

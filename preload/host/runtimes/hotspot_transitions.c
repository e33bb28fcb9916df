/* The variable, _VTMS_notify_jvmti_events, is not exported. But a function that tests it is. */
#include "preload/host/runtimes/hotspot_transitions.h"

#include "format/common.h"
#include "interpreters/hotspot/arch.h"

static void suspect(const struct pp_elf *jvm, uint64_t avma, struct pp_transition_suspects *found)
{
	struct pp_extent object = pp_elf_extent(jvm);
	volatile uint8_t *variable = (volatile uint8_t *)avma;

	/* It starts as zero, so it is in .bss: inside the object, but not from its file. */
	if (avma - object.avma >= object.size || pp_elf_segment(jvm, avma, 0).size > 0 ||
	    pp_memory_copy(jvm->memory, avma, &(uint8_t){ 0 }, 1) != 1 || *variable != 0)
		return;
	for (unsigned i = 0; i < found->count; i++) {
		if (found->variables[i] == variable)
			return;
	}
	if (found->count < PP_COUNT_OF(found->variables))
		found->variables[found->count++] = variable;
}

struct pp_transition_suspects pp_transitions_suspect(const struct pp_elf *jvm)
{
	struct pp_extent function = pp_elf_export_extent(jvm, "JVM_VirtualThreadStart");
	struct pp_transition_suspects found = { 0 };
	uint64_t avmas[256];
	size_t count = pp_hotspot_list_variables(jvm->memory, function, avmas, PP_COUNT_OF(avmas));

	for (size_t i = 0; i < count; i++)
		suspect(jvm, avmas[i], &found);
	return found;
}

void pp_transitions_silence(const struct pp_transition_suspects *suspects)
{
	volatile uint8_t *changed = NULL;

	for (unsigned i = 0; i < suspects->count; i++) {
		if (*suspects->variables[i] == 0)
			continue;
		if (changed || *suspects->variables[i] != 1)
			return;
		changed = suspects->variables[i];
	}
	if (changed)
		*changed = 0;
}

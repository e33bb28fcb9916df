/*
 * The "Universal" providers, which a tracer outside the runtime writes into a nettrace of format 6,
 * as `dotnet-trace collect-linux` does: the processes, symbols and CPU samples of a whole machine.
 */
#ifndef PP_ANALYZE_INPUT_NETTRACE_UNIVERSAL_H
#define PP_ANALYZE_INPUT_NETTRACE_UNIVERSAL_H

#include "analyze/model/image.h"
#include "format/readers/nettrace.h"

typedef struct pp_universal_symbols pp_universal_symbols;

/* Those of all processes, which may share a mapping. `trace` must outlive them. */
struct pp_universal_symbols *pp_universal_symbols_read(const struct pp_nettrace *trace);
void pp_universal_symbols_destroy(struct pp_universal_symbols *symbols);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pp_universal_symbols, pp_universal_symbols_destroy)

/* Describe to `image`, as code, the symbols of the kernel and of the mappings in `process`. */
void pp_universal_add_code(const struct pp_universal_symbols *symbols,
			   const struct pp_nettrace *process, struct pp_image *image);

/* The name in the events of one process, to be freed with g_free; or NULL. */
char *pp_universal_process_name(const struct pp_nettrace *process);

/* How many sampling periods of CPU time the event stands for; 0 unless it is such a sample. */
uint32_t pp_universal_cpu_periods(const struct pp_nettrace_event *event);

#endif

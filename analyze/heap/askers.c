#include "analyze/heap/askers.h"

#include "analyze/runtimes/state_rules.h"

/* The later, the better a frame tells a user where to look. */
enum asker_rank { RANK_ALLOCATOR, RANK_RUNTIME, RANK_UNNAMED, RANK_LIBRARY, RANK_OWN };

/* A program's own function may well end in "_malloc", so only names that are known are listed. */
static const char allocators[] =
	"_start|operator new*|*::operator new*|"
	"malloc|calloc|realloc|reallocarray|*memalign|aligned_alloc|mmap|mmap64|__libc_*alloc*|"
	"[xze]malloc|[xze]calloc|[xze]realloc|[xze]strdup|[xze]strndup|xmemdup|ztry*alloc*|"
	"z*alloc_usable|g_*alloc*|g_strdup|g_memdup*|sqlite3*[mM]alloc*|sqlite3*[rR]ealloc*|"
	"CRYPTO_*alloc|av_*alloc*|ngx_*alloc|palloc*|repalloc|MemoryContextAlloc*|AllocSet*|"
	"PyMem_*|_PyMem_*|PyObject_*alloc|_PyObject_*alloc|*_PyObject_Arena*|"
	"__rust_*|__rdl_*|__rg_*|__rustc::*|_cgo_*malloc|_obstack_*";

static const char standard_functions[] =
	"std::*|__gnu_cxx::*|__cxa_*|alloc::*|core::*|hashbrown::*|<std::*|<alloc::*|<core::*";
static const char standard_files[] = "*/include/c++/*|/rustc/*|/rust/deps/*|<frozen *|node:*";
static const char standard_modules[] = "libstdc++.so*|libc++*.so*|libgcc_s.so*|libstd-*.so";

static const char installed_functions[] = "java.*|javax.*|jdk.*|sun.*|System.*|Microsoft.*";
static const char installed_files[] =
	"/usr/include/*|/usr/lib/*|/usr/share/*|*/lib/python[23]*/*|*/lib/ruby/*|*/perl5/*|"
	"*/node_modules/*|*/.cargo/registry/*";
static const char installed_modules[] =
	"/usr/lib/*|/usr/lib64/*|/lib/*|/lib64/*|*/lib/python[23]*/*";

static enum asker_rank rank_native(const struct pp_profile_module *module,
				   const struct pp_state_rule *rule, const char *name)
{
	if (module->is_preprof)
		return RANK_ALLOCATOR;
	if (pp_patterns_match(pp_system_libraries, module->name) ||
	    pp_patterns_match(standard_modules, module->name))
		return RANK_RUNTIME;
	if (rule && (pp_patterns_match(rule->libraries, module->name) ||
		     pp_is_interpreter_file(rule, module->name) ||
		     pp_patterns_match(rule->own_functions, name)))
		return RANK_RUNTIME;
	return pp_patterns_match(installed_modules, module->path) ? RANK_LIBRARY : RANK_OWN;
}

static enum asker_rank rank_function(const struct pp_profile *profile,
				     const struct pp_state_rule *const *rules,
				     const struct pp_function *function)
{
	const char *name = function->plain_name;

	if (function->kind == PP_FUNCTION_JIT) {
		if (function->is_stub || function->is_unread)
			return RANK_RUNTIME;
		return pp_patterns_match(installed_functions, name) ? RANK_LIBRARY : RANK_OWN;
	}
	if (function->kind != PP_FUNCTION_NATIVE || pp_patterns_match(allocators, name))
		return RANK_ALLOCATOR;
	if (pp_patterns_match(standard_functions, name))
		return RANK_RUNTIME;
	enum asker_rank rank = rank_native(pp_profile_module(profile, function->module),
					   rules[function->module], name);

	return function->is_unnamed ? MIN(rank, RANK_UNNAMED) : rank;
}

/* `known` has one more than the rank of each file so far. They are interned. */
static enum asker_rank rank_file(GHashTable *known, const char *file)
{
	unsigned rank = GPOINTER_TO_UINT(g_hash_table_lookup(known, file));

	if (rank == 0) {
		rank = 1 + (pp_patterns_match(standard_files, file)    ? RANK_RUNTIME
			    : pp_patterns_match(installed_files, file) ? RANK_LIBRARY
								       : RANK_OWN);
		g_hash_table_insert(known, (void *)file, GUINT_TO_POINTER(rank));
	}
	return rank - 1;
}

static uint8_t *rank_frames(const struct pp_profile *profile)
{
	g_autofree const struct pp_state_rule **rules = pp_rules_by_module(profile);
	g_autofree uint8_t *by_function = g_new(uint8_t, profile->functions->len);
	g_autoptr(GHashTable) by_file = g_hash_table_new(NULL, NULL);
	uint8_t *ranks = g_new(uint8_t, profile->frames->len);

	for (size_t i = 0; i < profile->functions->len; i++)
		by_function[i] = rank_function(profile, rules, pp_profile_function(profile, i));
	for (size_t i = 0; i < profile->frames->len; i++) {
		const struct pp_frame *frame = pp_profile_frame(profile, i);
		enum asker_rank of_file = rank_file(by_file, frame->file);

		ranks[i] = MIN(by_function[frame->function], of_file);
	}
	return ranks;
}

uint32_t *pp_heap_askers(const struct pp_profile *profile)
{
	const struct pp_stacks *stacks = &profile->stacks;
	g_autofree uint8_t *ranks = rank_frames(profile);
	uint32_t *askers = g_new0(uint32_t, stacks->count);

	for (uint32_t stack = 1; stack < stacks->count; stack++) {
		struct pp_stack_node node = pp_stacks_node(stacks, stack);
		uint32_t outer = askers[node.parent];
		bool is_better = outer == PP_EMPTY_STACK ||
				 ranks[node.frame] >= ranks[pp_stacks_frame(stacks, outer)];

		askers[stack] = is_better ? stack : outer;
	}
	return askers;
}

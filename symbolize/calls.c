/*
 * A call instruction names a function. If the next frame is in another, the first has left by a
 * tail call, and its DWARF lists where it can do so. The path goes on for as long as all the tail
 * calls that may lead to the next frame go to one function.
 */
#include "symbolize/calls.h"

#include "symbolize/folding.h"
#include "symbolize/machine_code.h"

/* How many functions are looked into to learn where one tail call leads. */
enum { MAX_SEARCHED = 32 };

/* Where a call or jump goes. */
struct destination {
	struct pp_code_place entry; /* with no binary if it is not known */
	const char *symbol;	    /* if the dynamic linker binds it; the entry is then a guess */
};

enum reach { CANNOT_REACH, MAY_REACH, REACHES };

struct path_search {
	struct pp_code_place callee;
	struct pp_code_place searched[MAX_SEARCHED];
	size_t searched_count;
};

static bool is_same_place(struct pp_code_place one, struct pp_code_place other)
{
	return one.binary == other.binary && one.svma == other.svma;
}

/* The name of the stub or function at a place, from symbols alone; or NULL. */
static const char *symbol_name_at(struct pp_code_place place)
{
	struct pp_binary *binary = place.binary;
	const char *stub_target = binary->plt ? pp_plt_target(binary->plt, place.svma) : NULL;

	return pp_symbolizer_name(binary->symbolizer,
				  stub_target ?: pp_symtab_function(binary->symtab, place.svma));
}

static const char *die_name_at(struct pp_code_place place)
{
	struct pp_debug_info *info = place.binary->debug_info;

	return info ? pp_debug_info_function(info, place.svma) : NULL;
}

/*
 * Names are compared, so that a function is one with its cold part and its clones. The symbols of
 * those follow the name in the source, which may not be the alias that is shown.
 */
static bool is_callee(const struct path_search *search, struct destination to)
{
	struct pp_code_place callee = search->callee;
	const char *name = symbol_name_at(callee);

	if (to.symbol && pp_symbolizer_name(callee.binary->symbolizer, to.symbol) == name)
		return true;
	if (to.entry.binary != callee.binary)
		return false;
	if (name && symbol_name_at(to.entry) == name)
		return true;
	name = die_name_at(callee);
	return name && die_name_at(to.entry) == name;
}

/* Other binaries may be missing from the recording, so a symbol is sought in these two alone. */
static struct destination bind_symbol(const struct path_search *search, struct pp_binary *from,
				      const char *symbol)
{
	struct pp_binary *binaries[] = { search->callee.binary, from };

	for (size_t i = 0; i < G_N_ELEMENTS(binaries); i++) {
		uint64_t svma = pp_symtab_export(binaries[i]->symtab, symbol);

		if (svma)
			return (struct destination){ { binaries[i], svma }, symbol };
	}
	return (struct destination){ .symbol = symbol };
}

/* The destination of the call or jump that ends at `end_svma`. */
static struct destination decode(const struct path_search *search, struct pp_binary *binary,
				 uint64_t end_svma, bool is_jump)
{
	struct pp_branch readings[PP_MAX_BRANCH_READINGS];
	const struct pp_code_decoder *code = pp_code_decoder_of(binary->file);
	size_t count = code ? code->branches_before(binary->file, end_svma, is_jump, readings) : 0;

	for (size_t i = 0; i < count; i++) {
		uint64_t svma = readings[i].svma;
		const char *symbol = readings[i].is_slot ? pp_plt_slot_target(binary->plt, svma)
							 : pp_plt_target(binary->plt, svma);

		if (symbol)
			return bind_symbol(search, binary, symbol);
		if (!readings[i].is_slot && svma && pp_symtab_start(binary->symtab, svma) == svma)
			return (struct destination){ .entry = { binary, svma } };
	}
	return (struct destination){ 0 };
}

static uint64_t end_of_jump(const struct pp_binary *binary, const struct pp_call_site *site)
{
	const struct pp_code_decoder *code = pp_code_decoder_of(binary->file);

	return site->is_start && code ? code->jump_end(binary->file, site->svma) : site->svma;
}

static struct destination destination_of(const struct path_search *search, struct pp_binary *binary,
					 const struct pp_call_site *site)
{
	return site->callee.addr ? decode(search, binary, end_of_jump(binary, site), true)
				 : (struct destination){ 0 };
}

/* NULL if no DWARF describes the function. */
static const GArray *sites_at(struct pp_code_place place, bool *has_all_tail_calls_ret)
{
	struct pp_debug_info *info = place.binary ? place.binary->debug_info : NULL;

	return info ? pp_debug_info_call_sites(info, place.svma, has_all_tail_calls_ret) : NULL;
}

static enum reach search_from(struct path_search *search, struct destination from)
{
	bool is_complete;

	if (is_callee(search, from))
		return REACHES;
	for (size_t i = 0; i < search->searched_count; i++)
		if (is_same_place(search->searched[i], from.entry))
			return CANNOT_REACH; /* by any way that has not been counted */

	const GArray *sites =
		search->searched_count < MAX_SEARCHED ? sites_at(from.entry, &is_complete) : NULL;

	if (!sites)
		return MAY_REACH;
	search->searched[search->searched_count++] = from.entry;

	enum reach best = is_complete ? CANNOT_REACH : MAY_REACH;

	for (guint i = 0; i < sites->len && best != REACHES; i++) {
		const struct pp_call_site *site = &g_array_index(sites, struct pp_call_site, i);
		enum reach reach =
			site->is_tail_call
				? search_from(search,
					      destination_of(search, from.entry.binary, site))
				: CANNOT_REACH;

		best = MAX(best, reach);
	}
	return best;
}

static enum reach reach_from(struct path_search *search, struct destination from)
{
	search->searched_count = 0;
	return search_from(search, from);
}

/* The tail calls of one function that may lead to the callee. */
struct exits {
	size_t count;
	enum reach reach;		 /* the best of theirs */
	const struct pp_call_site *site; /* the last */
	struct destination to;		 /* of the last */
	bool may_differ;		 /* in where they go, or in which function they name */
};

static struct exits find_exits(struct path_search *search, struct pp_code_place function)
{
	struct exits exits = { 0 };
	bool is_complete = false;
	const GArray *sites = sites_at(function, &is_complete);

	for (guint i = 0; sites && i < sites->len; i++) {
		const struct pp_call_site *site = &g_array_index(sites, struct pp_call_site, i);

		if (!site->is_tail_call)
			continue;

		struct destination to = destination_of(search, function.binary, site);
		enum reach reach = reach_from(search, to);

		if (reach == CANNOT_REACH)
			continue;
		exits.may_differ |=
			exits.count > 0 && (!is_same_place(to.entry, exits.to.entry) ||
					    site->callee.addr != exits.site->callee.addr);
		exits.count++;
		exits.reach = MAX(exits.reach, reach);
		exits.site = site;
		exits.to = to;
	}
	exits.may_differ |= !is_complete;
	return exits;
}

static const struct pp_call_site *site_of_call(struct pp_code_place call)
{
	bool has_all_tail_calls;
	const GArray *sites = sites_at(call, &has_all_tail_calls);

	for (guint i = 0; sites && i < sites->len; i++) {
		const struct pp_call_site *site = &g_array_index(sites, struct pp_call_site, i);

		if (!site->is_start && site->svma == call.svma + 1)
			return site;
	}
	return NULL;
}

/*
 * Which of the functions that are folded at `function` was meant by the branch at `from`. Its
 * `site` may be NULL. The branches of folded code do not tell, since they are those of several.
 */
static struct pp_meant_function meant_by(struct pp_code_place from, const struct pp_call_site *site,
					 const char *symbol, struct pp_code_place function)
{
	struct pp_meant_function meant = { 0 };

	if (!pp_folded_name(function.binary, function.svma) ||
	    pp_folded_name(from.binary, from.svma))
		return meant;
	site = site ?: site_of_call(from);
	if (site && site->callee.addr)
		meant = pp_debug_info_callee(from.binary->debug_info, site);
	if (symbol)
		meant.name = pp_symbolizer_name(from.binary->symbolizer, symbol);
	return meant.name && pp_folded_has(function.binary, function.svma, meant.name)
		       ? meant
		       : (struct pp_meant_function){ 0 };
}

void pp_follow_call(struct pp_code_place caller, struct pp_code_place callee,
		    struct pp_call_path *path_ret)
{
	struct path_search search;
	struct pp_code_place from = caller;
	const struct pp_call_site *site = NULL;

	search.callee = callee;
	*path_ret = (struct pp_call_path){ 0 };

	struct destination to = decode(&search, caller.binary, caller.svma + 1, false);

	while (!is_callee(&search, to)) {
		struct exits exits = find_exits(&search, to.entry);
		/*
		 * The first function has surely run, unless another binary's was bound in its
		 * place. Any other needs the proof of a whole chain of jumps to the callee.
		 */
		enum reach needed = path_ret->count == 0 && !to.symbol ? MAY_REACH : REACHES;

		if (exits.reach < needed || path_ret->count == PP_MAX_TAIL_CALLERS)
			return;

		struct pp_tail_caller *step = &path_ret->tail_callers[path_ret->count++];

		*step = (struct pp_tail_caller){
			.place = to.entry,
			.is_at_jump = exits.count == 1 && !exits.may_differ && exits.site->svma,
			.meant = meant_by(from, site, to.symbol, to.entry),
		};
		if (step->is_at_jump)
			step->place.svma = exits.site->svma - !exits.site->is_start;
		if (exits.may_differ)
			return;
		from = step->place;
		site = exits.site;
		to = exits.to;
	}
	path_ret->callee = meant_by(from, site, to.symbol, callee);
}

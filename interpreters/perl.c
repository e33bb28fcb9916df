/*
 * Perl has a list of stacks (PERL_SI), each with an array of contexts: one for each block, loop,
 * eval and call. A statement is a COP, which has a file and a line. PL_curcop is the one that runs,
 * and each context has the one that made it. Subs that are written in C have no context.
 */
#include "interpreters/perl.h"

#include "format/text.h"
#include "interpreters/base/chain.h"
#include "interpreters/base/description.h"
#include "interpreters/base/own_state.h"

enum { FIRST_MINOR = 26, LAST_MINOR = 44 };

enum { SI_STACK = 0, SI_CXSTACK = 8, SI_PREV = 16, SI_CXIX = 32 };
enum { CX_OLDCOP = 16, CX_RETOP = 48, OP_TYPE = 32, COP_LINE = 36, COP_FILE = 48 };
enum { SV_FLAGS = 8, SV_U = 16, GV_NAME = 32, GV_STASH = 40, HEK_KEY = 8 };
enum { CV_STASH = 32, CV_START = 40, CV_GV = 56, CV_FILE = 64, CV_FLAGS = 92, CV_DEPTH = 96 };
enum { HV_MAX = 24, HV_AUX = 32, AUX_NAME_COUNT = 28 };

enum { SVT_PVGV = 9, SVT_PVAV = 11, SVT_PVHV = 12, SVT_PVCV = 13, HV_HAS_AUX = 1 << 25 };
enum { CV_IS_ANON = 1 << 7, CV_IS_NAMED = 1 << 15 };
enum { CXT_NULL = 0, CXT_SUB = 9, CXT_EVAL = 11, CXT_MASK = 0xf };
enum { CXP_EVAL_IS_BLOCK = 0xc0, CXP_SUB_RE_FAKE = 0x80 };

/* The `function` of a link is a CV, or this for the code of a file or of a string. */
enum { TOP_LEVEL = 1 };

struct perl_reading {
	struct pp_chain chain;
	const struct pp_perl *perl;
	uint64_t curcop, curstackinfo;
};

static const struct pp_perl *perl_of(const struct pp_chain *chain)
{
	return ((const struct perl_reading *)chain)->perl;
}

static bool is_evaluator(struct pp_chain *chain, int32_t place)
{
	return pp_chain_is_in(chain, place, perl_of(chain)->standard_loop) ||
	       pp_chain_is_in(chain, place, perl_of(chain)->debug_loop);
}

static uint32_t flags_of(const struct pp_chain *chain, uint64_t sv)
{
	return pp_chain_word(chain, sv + SV_FLAGS) >> 32;
}

/* The body of an SV of this type, or 0. */
static uint64_t body_of(const struct pp_chain *chain, uint64_t sv, uint8_t type)
{
	return sv && (uint8_t)flags_of(chain, sv) == type ? pp_chain_word(chain, sv) : 0;
}

static struct pp_extent text_of(const struct pp_chain *chain, uint64_t hek)
{
	return (struct pp_extent){ hek ? hek + HEK_KEY : 0, pp_chain_word(chain, hek) >> 32 };
}

/* The HEK with the name of a package, or 0. */
static uint64_t package_name(const struct pp_chain *chain, uint64_t stash)
{
	uint64_t body = body_of(chain, stash, SVT_PVHV), aux = body + HV_AUX;

	if (!body || !(flags_of(chain, stash) & HV_HAS_AUX))
		return 0;
	if (perl_of(chain)->minor < 36)
		aux = pp_chain_word(chain, stash + SV_U) +
		      (pp_chain_word(chain, body + HV_MAX) + 1) * sizeof(uint64_t);
	uint64_t name = pp_chain_word(chain, aux);

	/* One with aliases has an array of names. */
	return (uint32_t)pp_chain_word(chain, aux + AUX_NAME_COUNT) ? pp_chain_word(chain, name)
								    : name;
}

/* A C string, or 0. Without threads a file is a glob, named "_<" and the path. */
static uint64_t file_of(const struct pp_chain *chain, uint64_t cop)
{
	uint64_t file = pp_chain_word(chain, cop + COP_FILE);

	if (perl_of(chain)->is_threaded)
		return file;
	uint64_t glob = body_of(chain, file, SVT_PVGV);

	return glob ? pp_chain_word(chain, glob + GV_NAME) + HEK_KEY + sizeof("_<") - 1 : 0;
}

static uint32_t line_of(const struct pp_chain *chain, uint64_t cop)
{
	return pp_chain_word(chain, cop + COP_LINE);
}

/* That of the first statement, if the sub begins with one. */
static uint32_t first_line_of(const struct pp_chain *chain, uint64_t body)
{
	enum { OP_TYPE_MASK = 0x1ff };
	uint64_t op = pp_chain_word(chain, body + CV_START);
	uint64_t type = pp_chain_word(chain, op + OP_TYPE) & OP_TYPE_MASK;
	uint64_t name = pp_chain_word(chain, perl_of(chain)->op_names_avma + type * sizeof(name));

	return pp_memory_has_text(&chain->annotation->memory, name, "nextstate")
		       ? line_of(chain, op)
		       : 0;
}

/* Returns the first line, which is only needed to tell anonymous subs apart. */
static uint32_t describe_sub(const struct pp_chain *chain, uint64_t cv,
			     struct pp_description *description)
{
	uint64_t body = body_of(chain, cv, SVT_PVCV);
	uint32_t flags = pp_chain_word(chain, body + CV_FLAGS);
	uint64_t name = pp_chain_word(chain, body + CV_GV);
	uint64_t stash = pp_chain_word(chain, body + CV_STASH);

	if (!(flags & CV_IS_NAMED)) {
		uint64_t glob = body_of(chain, name, SVT_PVGV);

		name = pp_chain_word(chain, glob + GV_NAME);
		stash = pp_chain_word(chain, glob + GV_STASH);
	}
	uint64_t package = package_name(chain, stash);

	if (package) {
		pp_describe_text(description, text_of(chain, package));
		pp_describe_literal(description, "::");
	}
	pp_describe_text(description, text_of(chain, name));
	return flags & CV_IS_ANON ? first_line_of(chain, body) : 0;
}

static uint32_t function_id(const struct pp_chain *chain, uint64_t function, uint64_t file)
{
	struct pp_description description;
	uint32_t first_line = 0;

	pp_describe_name(&description, &chain->annotation->memory);
	if (function == TOP_LEVEL)
		pp_describe_literal(&description, "<main>");
	else
		first_line = describe_sub(chain, function, &description);
	pp_describe_file(&description);
	pp_describe_c_string(&description, file);
	return pp_description_id(&description, &chain->process->functions, PP_RUNTIME_PERL,
				 first_line);
}

/* The `detail` of a link is its statement, or 0 for a sub that has not come to one. */
static uint64_t frame_of(struct pp_chain *chain, const struct pp_link *link)
{
	uint64_t cop = link->detail;
	uint64_t file =
		cop ? file_of(chain, cop)
		    : pp_chain_word(chain, body_of(chain, link->function, SVT_PVCV) + CV_FILE);
	uint32_t *id = pp_chain_id(chain, pp_hash_pair(link->function, file));

	if (!*id && !(*id = function_id(chain, link->function, file)))
		return 0;
	return pp_interpreted_frame(*id, cop ? line_of(chain, cop) : PP_POSITION_UNKNOWN);
}

/*
 * A context is counted before it is filled in, and what it then holds may be of an earlier call.
 * The sub runs only while its depth is above the one that the context has saved.
 */
static struct pp_link link_of_sub(const struct pp_chain *chain, uint64_t context, uint64_t cop)
{
	uint64_t cv_avma = context + (perl_of(chain)->minor < 32 ? 64 : 72);
	uint64_t cv = pp_chain_word(chain, cv_avma), body = body_of(chain, cv, SVT_PVCV);
	int32_t old_depth = pp_chain_word(chain, cv_avma + sizeof(cv));

	if (!body || (int32_t)pp_chain_word(chain, body + CV_DEPTH) <= old_depth)
		return (struct pp_link){ 0 };
	/* Until its first statement, PL_curcop is the caller's. */
	if (old_depth == 0 && cop == pp_chain_word(chain, context + CX_OLDCOP))
		cop = 0;
	return (struct pp_link){ .function = cv,
				 .detail = cop,
				 .is_entry = !pp_chain_word(chain, context + CX_RETOP) };
}

/* `*cop` is the statement that runs inside the context, and becomes the one that runs outside. */
static bool visit_context(struct pp_chain *chain, uint64_t context, uint64_t *cop)
{
	uint8_t flags = pp_chain_word(chain, context), type = flags & CXT_MASK;
	uint64_t outer_cop = pp_chain_word(chain, context + CX_OLDCOP);
	struct pp_link link = { 0 };

	if (type == CXT_NULL || (type == CXT_SUB && (flags & CXP_SUB_RE_FAKE))) {
		/* The block of a sort, or code in a pattern, is a part of the sub that has it. */
		link.is_entry = true;
	} else if (type == CXT_SUB) {
		link = link_of_sub(chain, context, *cop);
		*cop = outer_cop;
	} else if (type == CXT_EVAL && !(flags & CXP_EVAL_IS_BLOCK)) {
		link = (struct pp_link){ .function = *cop != outer_cop ? TOP_LEVEL : 0,
					 .detail = *cop,
					 .is_entry = !pp_chain_word(chain, context + CX_RETOP) };
		*cop = outer_cop;
	}
	return pp_chain_visit(chain, link);
}

static bool has_call_of(const struct pp_chain *chain, struct pp_extent code)
{
	const struct pp_walk *walk = chain->annotation->walk;

	return pp_place_in_code(walk, (int32_t)walk->depth - 1, code.avma, code.size) >= 0;
}

/* The main program has no context. It is no caller of END blocks, or of the sub of a thread. */
static bool visit_main(struct pp_chain *chain, uint64_t cop)
{
	bool is_running = has_call_of(chain, perl_of(chain)->run);

	if (!file_of(chain, cop) || (!is_running && !has_call_of(chain, perl_of(chain)->parse)))
		return true;
	return pp_chain_visit(
		chain,
		(struct pp_link){ .function = TOP_LEVEL, .detail = cop, .is_entry = is_running });
}

static bool follow(struct pp_chain *chain)
{
	const struct perl_reading *reading = (const struct perl_reading *)chain;
	size_t context_size = reading->perl->minor < 32 ? 96 : 104;
	uint64_t cop = reading->curcop;

	for (uint64_t stack = reading->curstackinfo; stack;
	     stack = pp_chain_word(chain, stack + SI_PREV)) {
		uint64_t contexts = pp_chain_word(chain, stack + SI_CXSTACK);
		uint64_t counts = pp_chain_word(chain, stack + SI_CXIX);
		int32_t last = (int32_t)counts, most = (int32_t)(counts >> 32);

		if (!contexts || last < -1 || last > most ||
		    !pp_chain_visit(chain, (struct pp_link){ 0 }))
			return false;
		for (int32_t i = last; i >= 0; i--) {
			if (!visit_context(chain, contexts + i * context_size, &cop))
				return false;
		}
	}
	return visit_main(chain, cop);
}

/* In a PerlInterpreter, Icurcop is followed by Icurstack and Icurstackinfo. */
static uint64_t curcop_in(const struct pp_perl *perl, uint64_t state)
{
	return state + (perl->minor < 34 ? 224 : 208);
}

/* Itop_env moves with the version and the build, but is the only pointer to the C stack nearby. */
static bool is_own_state(struct pp_annotation *annotation, const void *perl, uint64_t state)
{
	enum { FIRST_TOP_ENV = 704, LAST_TOP_ENV = 960, CURSTACK = 8, CURSTACKINFO = 16 };
	struct pp_memory *memory = &annotation->memory;
	uint64_t stack = pp_word_at(memory, curcop_in(perl, state) + CURSTACKINFO);

	if (!stack || !pp_word_at(memory, curcop_in(perl, state) + CURSTACK))
		return false;
	for (uint64_t avma = state + FIRST_TOP_ENV; avma <= state + LAST_TOP_ENV;
	     avma += sizeof(avma)) {
		/* Istart_env follows it, and begins with a je_prev of NULL. */
		if (pp_is_on_own_stack(annotation, pp_word_at(memory, avma)) &&
		    !pp_word_at(memory, avma + sizeof(avma)))
			return (uint8_t)(pp_word_at(memory, pp_word_at(memory, stack + SI_STACK) +
								    SV_FLAGS) >>
					 32) == SVT_PVAV;
	}
	return false;
}

static bool find_state(struct perl_reading *reading)
{
	struct pp_chain *chain = &reading->chain;
	struct pp_annotation *annotation = chain->annotation;
	const struct pp_perl *perl = reading->perl;
	uint64_t state = annotation->thread->hint;

	if (perl->curcop_avma) {
		reading->curcop = pp_chain_word(chain, perl->curcop_avma);
		reading->curstackinfo = pp_chain_word(chain, perl->curstackinfo_avma);
		return pp_is_on_own_stack(annotation, pp_chain_word(chain, perl->top_env_avma)) ||
		       pp_chain_has_call(chain);
	}
	if (!state || !is_own_state(annotation, perl, state))
		state = pp_find_own_state(annotation, chain->object, is_own_state, perl);
	if (!state)
		return false;
	annotation->thread->hint = state;
	reading->curcop = pp_chain_word(chain, curcop_in(perl, state));
	reading->curstackinfo = pp_chain_word(chain, curcop_in(perl, state) + 2 * sizeof(state));
	return true;
}

void pp_perl_read(struct pp_interpreter *interpreter, struct pp_annotation *annotation)
{
	static const struct pp_chain_reader reader = { PP_RUNTIME_PERL, is_evaluator, follow,
						       frame_of };
	struct perl_reading reading = { .chain = { .reader = &reader,
						   .annotation = annotation,
						   .process = interpreter->process,
						   .object = interpreter->object },
					.perl = pp_perl_of(interpreter) };

	if (find_state(&reading) && reading.curstackinfo)
		pp_chain_weave(&reading.chain);
	else
		pp_chain_miss(&reading.chain);
}

static unsigned exported_byte(const struct pp_elf *elf, const char *name)
{
	uint8_t byte = 0;

	pp_memory_copy(elf->memory, pp_elf_export(elf, name), &byte, sizeof(byte));
	return byte;
}

enum pp_identity pp_perl_identify(const struct pp_elf *elf, struct pp_interpreter *interpreter)
{
	unsigned major = exported_byte(elf, "PL_revision"),
		 minor = exported_byte(elf, "PL_version");

	if (major)
		pp_format(interpreter->version, sizeof(interpreter->version), "%u.%u.%u", major,
			  minor, exported_byte(elf, "PL_subversion"));
	*pp_perl_of(interpreter) = (struct pp_perl){
		.curcop_avma = pp_elf_export(elf, "PL_curcop"),
		.curstackinfo_avma = pp_elf_export(elf, "PL_curstackinfo"),
		.top_env_avma = pp_elf_export(elf, "PL_top_env"),
		.op_names_avma = pp_elf_export(elf, "PL_op_name"),
		.standard_loop = pp_elf_export_extent(elf, "Perl_runops_standard"),
		.debug_loop = pp_elf_export_extent(elf, "Perl_runops_debug"),
		.parse = pp_elf_export_extent(elf, "perl_parse"),
		.run = pp_elf_export_extent(elf, "perl_run"),
		.minor = minor,
		.is_threaded = pp_elf_export(elf, "PL_thr_key"),
	};
	/* Odd versions are for development. */
	return major == 5 && minor >= FIRST_MINOR && minor <= LAST_MINOR && minor % 2 == 0
		       ? PP_IS_READABLE
		       : PP_IS_UNKNOWN_VERSION;
}

#include "tests/unit/support/made_scripts.h"

#include <glib.h>
#include <string.h>

#include "interpreters/perl.h"
#include "interpreters/php.h"
#include "interpreters/ruby/frames.h"
#include "interpreters/ruby/layout.h"
#include "tests/unit/support/woven_stack.h"

/* The walk's stack pointers are all 0, so a small number is an address on its stack. */
enum { BASE_AVMA = 0x100000, ON_STACK = 8, CODE_AVMA = 0x400000, EVALUATOR_AVMA = 0x400100 };

static uint64_t words[1024];
static size_t used;

static void set(uint64_t object, size_t offset, uint64_t value, size_t size)
{
	memcpy((char *)words + (object - BASE_AVMA) + offset, &value, size);
}

struct made_field {
	uint16_t offset;
	uint64_t value;
};

static uint64_t make(size_t size, const struct made_field *fields, size_t count)
{
	uint64_t object = BASE_AVMA + used * sizeof(*words);

	used += (size + 7) / 8;
	g_assert(used < G_N_ELEMENTS(words));
	for (size_t i = 0; i < count; i++)
		set(object, fields[i].offset, fields[i].value, fields[i].offset % 8 ? 4 : 8);
	return object;
}

/* An object of zeros, but for some fields: words, or 32 bits where the offset is not aligned. */
#define MAKE(size, ...)                                                                            \
	make(size, (struct made_field[]){ __VA_ARGS__ },                                           \
	     G_N_ELEMENTS(((struct made_field[]){ __VA_ARGS__ })))

static uint64_t with_text(uint64_t object, size_t offset, const char *text)
{
	memcpy((char *)words + (object - BASE_AVMA) + offset, text, strlen(text));
	return object;
}

static uint64_t php_string(const char *text)
{
	return with_text(MAKE(40, { 4, 6 }, { 16, strlen(text) }), 24, text);
}

static uint64_t php_frame(const struct pp_php_layout *layout, uint64_t name, uint64_t scope,
			  uint32_t line, uint64_t caller)
{
	uint64_t op = MAKE(32, { 24, line });
	uint64_t function =
		MAKE(184, { 0, 2 }, { 8, name }, { 16, scope }, { layout->last, 1 },
		     { (layout->last | 7) + 1, op }, { layout->filename, php_string("/app") });

	return MAKE(56, { 0, op }, { 24, function }, { 40, caller ? 0 : 1 << 17 }, { 48, caller });
}

static uint64_t make_php(unsigned version, struct pp_interpreter *interpreter)
{
	const struct pp_php_layout *layout = &pp_php_layouts[version];
	uint64_t frame = php_frame(layout, php_string("run"), MAKE(16, { 8, php_string("Cart") }),
				   9, php_frame(layout, 0, 0, 7, 0));

	*pp_php_of(interpreter) = (struct pp_php){
		.globals_avma = MAKE(520, { layout->current_execute_data, frame }),
		.evaluator = { EVALUATOR_AVMA, 0x100 },
		.layout = *layout,
	};
	return 0;
}

enum { RUBY_STRING = 5, RUBY_NOEMBED = 1 << 13, RUBY_IMEMO = 0x1a };

static uint64_t ruby_string(const char *text)
{
	return MAKE(32, { 0, RUBY_STRING | RUBY_NOEMBED }, { 16, strlen(text) },
		    { 24, with_text(MAKE(16, { 0, 0 }), 0, text) });
}

/* Its code has one entry of lines up to position 60, and another from there. */
static void ruby_frame(const struct pp_ruby_layout *layout, uint64_t frame, const char *name,
		       uint32_t line, uint64_t method, uint64_t flags)
{
	uint64_t label = ruby_string(name), code = CODE_AVMA + 0x800;
	uint64_t lines = MAKE(24, { 0, 1 }, { 12, line });
	uint64_t index = MAKE(128, { 48, 1 }, { 64, 1 << (60 - 54) });
	uint64_t body = MAKE(152, { 4, 100 }, { 8, code }, { 64, ruby_string("/app") },
			     { 72, label }, { 80, label }, { layout->insns_info, lines },
			     { layout->insns_info + 16, 2 }, { layout->insns_info + 24, index });

	set(frame, 0, code + 61 * sizeof(*words), 8);
	set(frame, 16, MAKE(24, { 0, RUBY_IMEMO | 7 << 12 }, { 16, body }), 8);
	set(frame, 32, MAKE(24, { 0, method }, { 16, flags }) + 16, 8);
}

static uint64_t ruby_class(struct pp_ruby *ruby)
{
	enum { T_CLASS = 2, CLASSPATH_ID = 4001 };
	uint64_t name = ruby_string("Cart");

	ruby->classpath_id = CLASSPATH_ID;
	if (ruby->layout.classpath)
		return MAKE(160, { 0, T_CLASS }, { ruby->layout.classpath, name });
	uint64_t table = MAKE(56, { 40, 1 }, { 48, MAKE(24, { 8, CLASSPATH_ID }, { 16, name }) });
	uint64_t shapes = MAKE(64, { 40, CLASSPATH_ID }, { 48, 1 });

	ruby->vm_avma = MAKE(8, { 0, MAKE(8, { 0, shapes }) - 376 });
	return MAKE(40, { 0, T_CLASS | UINT64_C(1) << 32 }, { 24, MAKE(16, { 8, table }) },
		    { 32, MAKE(8, { 0, name }) });
}

static uint64_t make_ruby(unsigned version, struct pp_interpreter *interpreter)
{
	enum { METHOD_FRAME = 0x11110003, FINISHING_TOP_FRAME = 0x44440023 };
	const struct pp_ruby_layout *layout = &pp_ruby_layouts[version];
	struct pp_ruby *ruby = pp_ruby_of(interpreter);
	uint64_t size = 2 * (uint64_t)layout->frame_size, frames = MAKE(size, { 0, 0 });

	*ruby = (struct pp_ruby){ .layout = *layout,
				  .data = { BASE_AVMA, 256 },
				  .evaluator = { EVALUATOR_AVMA, 0x100 } };
	uint64_t method = MAKE(40, { 0, RUBY_IMEMO | 6 << 12 }, { 16, MAKE(40, { 0, 0 }) },
			       { 32, ruby_class(ruby) });

	ruby_frame(layout, frames, "run", 9, method, METHOD_FRAME);
	ruby_frame(layout, frames + layout->frame_size, "<main>", 7, 0, FINISHING_TOP_FRAME);
	uint64_t ec = MAKE(56, { 0, frames }, { 8, size / 8 }, { 16, frames }, { 24, ON_STACK });

	return MAKE(56, { layout->thread_ec, ec });
}

static uint64_t perl_key(const char *text)
{
	return with_text(MAKE(24, { 4, strlen(text) }), 8, text);
}

static uint64_t perl_value(uint32_t flags, uint64_t body)
{
	return MAKE(24, { 0, body }, { 12, flags });
}

static uint64_t perl_statement(const struct pp_perl *perl, uint32_t line)
{
	uint64_t file = perl->is_threaded ? with_text(MAKE(8, { 0, 0 }), 0, "/app")
					  : perl_value(9, MAKE(48, { 32, perl_key("_</app") }));

	return MAKE(56, { 36, line }, { 48, file });
}

static uint64_t make_perl(unsigned version, struct pp_interpreter *interpreter)
{
	static const uint8_t minors[PP_MADE_PERLS] = { 26, 32, 36, 44 };
	struct pp_perl *perl = pp_perl_of(interpreter);

	*perl = (struct pp_perl){ .standard_loop = { EVALUATOR_AVMA, 0x100 },
				  .run = { CODE_AVMA, 0x100 },
				  .minor = minors[version],
				  .is_threaded = minors[version] != 36 };
	uint64_t name = perl_key("Cart");
	uint64_t stash = perl_value(12 | 1 << 25, MAKE(72, { 32, perl->minor < 36 ? 0 : name }));

	set(stash, 16, MAKE(48, { 8, name }), 8);
	uint64_t glob = perl_value(9, MAKE(48, { 32, perl_key("run") }, { 40, stash }));
	uint64_t sub = perl_value(13, MAKE(104, { 56, glob }, { 96, 1 }));
	uint64_t context = MAKE(104, { 0, 9 }, { 16, perl_statement(perl, 7) }, { 48, 1 },
				{ perl->minor < 32 ? 64 : 72, sub });
	uint64_t values = perl_value(11, 0), stack = MAKE(48, { 0, values }, { 8, context });
	uint16_t curcop = perl->minor < 34 ? 224 : 208;
	uint64_t state = MAKE(792, { curcop, perl_statement(perl, 9) }, { curcop + 8, values },
			      { curcop + 16, stack }, { 776, ON_STACK });

	if (!perl->is_threaded) {
		perl->curcop_avma = state + curcop;
		perl->curstackinfo_avma = state + curcop + 16;
		perl->top_env_avma = state + 776;
	}
	return state;
}

/* Only words that are in use are chosen, since they matter most, unless the first byte is odd. */
static void spoil(struct pp_cursor *cursor)
{
	uint8_t high = pp_cursor_u8(cursor), low = pp_cursor_u8(cursor), how = pp_cursor_u8(cursor);
	size_t index = (high / 2 * 256 + low) % used;

	while (high % 2 == 0 && words[index] == 0 && index + 1 < used)
		index++;
	if (how < 64)
		words[index] ^= UINT64_C(1) << how;
	else if (how < 80)
		words[index] = (uint64_t)how - 66;
	else if (how < 96)
		words[index] = BASE_AVMA + (index + how - 90) * sizeof(*words);
	else
		words[index] = words[(index + (size_t)how * how) % used];
}

static char *describe(const struct pp_annotation *annotation)
{
	GString *text = g_string_new("");

	for (const uint64_t *frame = annotation->input; frame < annotation->input_end; frame++) {
		if (pp_annotation_kind(*frame) == PP_ANNOTATION_UNREAD)
			g_string_append(text, "?;");
		if (!pp_interpreted_id(*frame))
			continue;
		struct pp_function_record function = pp_made_function(pp_interpreted_id(*frame));

		g_string_append_printf(text, "%.*s %.*s:%u;", (int)function.name.size,
				       (const char *)function.name.data, (int)function.file.size,
				       (const char *)function.file.data,
				       pp_interpreted_position(*frame));
	}
	return g_string_free(text, false);
}

char *pp_read_made_script(struct pp_bytes input)
{
	static const struct made_language {
		enum pp_runtime_id runtime;
		unsigned versions;
		/* Returns the thread's hint. */
		uint64_t (*make)(unsigned version, struct pp_interpreter *interpreter);
		void (*read)(struct pp_interpreter *interpreter, struct pp_annotation *annotation);
	} languages[] = { { PP_RUNTIME_PHP, PP_MADE_PHPS, make_php, pp_php_read },
			  { PP_RUNTIME_RUBY, PP_MADE_RUBIES, make_ruby, pp_ruby_read },
			  { PP_RUNTIME_PERL, PP_MADE_PERLS, make_perl, pp_perl_read } };
	static const uint64_t frames[] = { 0x500000, CODE_AVMA, EVALUATOR_AVMA, CODE_AVMA + 0x200 };
	static uint64_t buffer[PP_STACK_MAX_FRAMES];
	struct pp_cursor cursor = pp_cursor_over(input.data, input.size);
	uint8_t choice = pp_cursor_u8(&cursor), version = choice % 128 % PP_MADE_SCRIPTS;
	const struct made_language *language = languages;
	struct pp_interpreter interpreter = { .process = pp_made_interpreted_process(),
					      .object = { CODE_AVMA, 0x1000 } };
	const struct pp_target target = { .stack = { (void *)words, BASE_AVMA, sizeof(words) } };
	g_autofree struct pp_walk *walk = g_malloc0(pp_walk_size());

	for (; version >= language->versions; language++)
		version -= language->versions;
	memset(words, 0, sizeof(words));
	used = 0;
	struct pp_reader_thread thread = { .hint = language->make(version, &interpreter) };
	struct pp_annotation annotation = { .thread = &thread,
					    .regs = &(struct pp_regs){ .known = PP_REGS_PRESERVED },
					    .walk = walk,
					    .memory.target = &target,
					    .buffer = buffer,
					    .input = frames,
					    .input_end = frames + G_N_ELEMENTS(frames) };

	*walk = (struct pp_walk){ frames, G_N_ELEMENTS(frames),
				  .stop = choice & 128 ? PP_STOP_NO_RULE : PP_STOP_ROOT };
	while (cursor.left >= 3)
		spoil(&cursor);
	language->read(&interpreter, &annotation);
	pp_check_woven_stack(&annotation, language->runtime);
	return describe(&annotation);
}

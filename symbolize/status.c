#include "symbolize/status.h"

#include <errno.h>

#include "symbolize/debuginfod.h"

static enum pp_symbols_level level_of(const struct pp_binary *binary)
{
	if (binary->go && !binary->has_other_code)
		return PP_SYMBOLS_DEBUG_INFO;
	if (binary->debug_info && !pp_debug_info_missing_split_file(binary->debug_info))
		return PP_SYMBOLS_DEBUG_INFO;
	if (binary->debug_file || binary->mini_debug_info ||
	    (binary->file && binary->file->has_symtab))
		return PP_SYMBOLS_FUNCTIONS;
	if (binary->file)
		return PP_SYMBOLS_EXPORTED;
	return binary->failure.other_build ? PP_SYMBOLS_MISMATCH : PP_SYMBOLS_NO_FILE;
}

static bool is_from_distribution(const char *path)
{
	return g_regex_match_simple("^(/usr)?/(s?bin|lib|lib64|libexec)/", path, 0, 0);
}

static bool is_from_glibc(const char *name)
{
	return g_regex_match_simple("^(lib(c|m|mvec|resolv)|ld-linux-(x86-64|aarch64))\\.so", name,
				    0, 0);
}

static const char *advice_for_package(const struct pp_binary *binary)
{
	if (pp_locator_lacks_debuginfod(binary->symbolizer->locator))
		return "install libdebuginfod1, without which DEBUGINFOD_URLS has no effect";
	if (is_from_glibc(binary->name))
		return "install libc6-dbg (Debian, Ubuntu) or glibc-debuginfo";
	if (pp_debuginfod_is_wanted())
		return "install its -dbgsym or -debuginfo package; DEBUGINFOD_URLS gave nothing";
	return "install its -dbgsym or -debuginfo package, or set DEBUGINFOD_URLS";
}

static const char *problem_of_missing_file(const struct pp_binary *binary)
{
	if (binary->is_image)
		return "is damaged in the recording";
	switch (binary->failure.error) {
	case 0:
	case ENOENT:
		return "was not found";
	case ENOEXEC:
		return "is not a 64-bit ELF file";
	default:
		return pp_symbolizer_intern(binary->symbolizer, "cannot be read (%s)",
					    g_strerror(binary->failure.error));
	}
}

/* For a binary that was found, but whose DWARF is missing in whole or in part. */
static void explain_debug_info(const struct pp_binary *binary, struct pp_symbols_status *status)
{
	struct pp_symbolizer *symbolizer = binary->symbolizer;
	bool stripped = status->level == PP_SYMBOLS_EXPORTED;

	status->problem = stripped ? "is stripped" : "has no debug information";
	if (binary->go)
		status->problem = stripped ? "is stripped of the names of its C code"
					   : "has no debug information for its C code";
	if (binary->debug_info) {
		status->problem =
			pp_symbolizer_intern(symbolizer, "lacks its split debug file %s",
					     pp_debug_info_missing_split_file(binary->debug_info));
		status->advice = "put the .dwo files of this build where the compiler wrote them, "
				 "or its .dwp file beside it";
	} else if (binary->missing_dwz_file) {
		status->problem = pp_symbolizer_intern(symbolizer, "lacks its shared debug file %s",
						       binary->missing_dwz_file);
		status->advice = "pass a folder that holds that file with --symbols";
	} else if (binary->has_damaged_dwarf) {
		status->problem = "has damaged debug information";
		status->advice = "reinstall or rebuild it";
	} else if (binary->debug_failure.other_build) {
		status->problem =
			pp_symbolizer_intern(symbolizer, "%s, and %s is from another build",
					     status->problem, binary->debug_failure.other_build);
		status->advice = "pass a folder with this build's debug file with --symbols";
	} else if (stripped && binary->file->is_partial) {
		status->problem = "had no file left, so only its exported functions have names";
		status->advice = "pass a folder with a copy of it with --symbols";
	} else if (binary->is_image) {
		status->advice = "install the kernel's debug package";
	} else if (is_from_distribution(binary->identity.paths->pdata[0])) {
		status->advice = advice_for_package(binary);
	} else if (binary->go) {
		status->advice = "link it without -s and -w";
	} else if (stripped) {
		status->advice =
			"pass a folder with an unstripped copy or its debug file with --symbols";
	} else {
		status->advice = "build it with -g for inlined functions and lines";
	}
}

struct pp_symbols_status pp_describe_symbols(const struct pp_binary *binary)
{
	struct pp_symbols_status status = { .level = level_of(binary) };

	switch (status.level) {
	case PP_SYMBOLS_NO_FILE:
		status.problem = problem_of_missing_file(binary);
		status.advice = "say where it is with --symbols or --sysroot";
		break;
	case PP_SYMBOLS_MISMATCH:
		status.problem =
			*binary->identity.build_id
				? "has changed since it was recorded (its build id differs)"
				: "has changed since it was recorded";
		status.advice = "record again, or pass a folder with the old build with --symbols";
		break;
	case PP_SYMBOLS_EXPORTED:
	case PP_SYMBOLS_FUNCTIONS:
		explain_debug_info(binary, &status);
		break;
	case PP_SYMBOLS_DEBUG_INFO:
		break;
	}
	return status;
}

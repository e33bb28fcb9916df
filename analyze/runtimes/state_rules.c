#include "analyze/runtimes/state_rules.h"

#include <fnmatch.h>
#include <glib.h>
#include <string.h>

/* An interpreter that has no reader. */
#define UNREAD(name, file_names, functions)                                                        \
	{                                                                                          \
		.runtime = (name), .language = (name), .libraries = (file_names),                  \
		.signature = (functions)                                                           \
	}

const struct pp_state_rule pp_state_rules[] = {
	{
		// The runtime's own flags come with each sample. These rules add the threads that
		// wait inside the allocator, and serve the versions that have no flag.
		.runtime = "CoreCLR",
		.id = PP_RUNTIME_CORECLR,
		.libraries = "libcoreclr.so|libclrgc*.so",
		.relay_libraries = "libclrjit.so", // .NET 6
		.signature = "coreclr_execute_assembly",
		.pause_waits = "*pthread_cond_wait*|*pthread_mutex_lock*",
		.own_waits = "*System.Threading.*",
		.collector_threads = ".NET Server GC",
		.background_threads = ".NET BGC",
		.advice = ".NET methods have no names here. They need `dotnet` in PREPROF_RUNTIMES "
			  "if that is set, "
			  "a version that preprof knows, a writable output folder, no limit on the "
			  "size of files, "
			  "and no DOTNET_PerfMapEnabled=0.",
	},
	{
		// Threads that Mono stops with a signal, in sigsuspend, were in native code.
		.runtime = "Mono",
		.id = PP_RUNTIME_MONO,
		.libraries = "mono|mono-sgen|mono-boehm|libmono*-2.0.so*",
		.managed_libraries = "*.dll.so|*.exe.so",
		.pause_waits = "*sem_wait*",
		.own_waits = "*System.Threading.*|*System_Threading_*",
		.collector_threads = "SGen worker",
	},
	{
		.runtime = "HotSpot",
		.id = PP_RUNTIME_HOTSPOT,
		.libraries = "libjvm.so",
		.traps = "SafepointSynchronize::block*|SafepointSynchronize::handle_polling_page*|"
			 "SafepointMechanism::process*|VMThread::execute*|"
			 "*::attempt_allocation_slow*|*::mem_allocate_work*|*::alloc_page_stall*|"
			 "*::handle_alloc_failure*|GCLocker::stall_until_clear*",
		.collector_threads = "VM Thread|GC Thread#*|ParGC Thread#*",
		.background_threads = "G1 Conc#*|G1 Main Marker|[XZ]Worker*|[XZ]Driver*|"
				      "Shenandoah GC*|ShenWorker*",
		.advice = "Java methods have no names here. They need `java` in PREPROF_RUNTIMES "
			  "if that is set, a version of the JVM that preprof knows, and from "
			  "outside the right to trace it.",
	},
	{
		// Only the GIL uses a condition variable; its other locks are semaphores. So
		// `lock_waits` finds the GIL even in a stripped build.
		.runtime = "CPython",
		.id = PP_RUNTIME_CPYTHON,
		.libraries = "libpython[23]*",
		.signature = "_PyEval_EvalFrameDefault",
		.managed_functions = "_PyEval_EvalFrameDefault*",
		.is_interpreter = true,
		.traps = "take_gil*|drop_gil*|tstate_wait_attach*|stop_the_world*|gc_collect_main*|"
			 "collect_with_callback*|_PyGC_Collect*",
		.lock_waits = "*pthread_cond_timedwait*|*pthread_cond_wait*",
		.language = "Python",
		.programs = "*python*",
		.versions = "the releases of CPython from 3.8 to 3.15",
		.own_functions = "Py*|_Py*",
		.shown_functions = "Py_InitializeFromConfig|Py_FinalizeEx|_Py_Finalize|take_gil|"
				   "gc_collect_main|collect",
	},
	{
		.runtime = "PHP",
		.id = PP_RUNTIME_PHP,
		.libraries = "php|php[5-9]|php[5-9][.0-9]*|php-fpm*|php-cgi*|phpdbg*|libphp*",
		.signature = "zend_execute*|zend_call_function",
		.is_interpreter = true,
		.traps = "zend_gc_collect_cycles",
		.language = "PHP",
		.versions = "PHP 8.0 to 8.5, but not its thread-safe builds",
		.own_functions = "zend_*|_zend_*|ZEND_*|php_*|zif_*|zim_*|execute_ex*",
		.shown_functions = "php_module_startup|php_module_shutdown|php_request_startup|"
				   "php_request_shutdown|compile_file|zend_gc_collect_cycles",
	},
	{
		.runtime = "CRuby",
		.id = PP_RUNTIME_RUBY,
		.libraries = "ruby|ruby[1-9]|ruby[1-9][.0-9]*|libruby.so*|libruby[-0-9]*",
		.signature = "ruby_run_node|ruby_exec_node|rb_vm_exec|rb_eval_string*",
		.is_interpreter = true,
		.traps = "gc_start|gc_continue|gc_marks_continue|gc_sweep_continue",
		.language = "Ruby",
		.versions = "the releases of CRuby from 3.1 to 4.0",
		.own_functions = "rb_*|ruby_*|vm_*",
		.shown_functions = "ruby_setup|ruby_options|ruby_cleanup|gc_start|gc_continue|"
				   "gc_marks_continue|gc_sweep_continue",
	},
	{
		.runtime = "Perl",
		.id = PP_RUNTIME_PERL,
		.libraries = "perl|perl5*|miniperl|libperl.so*",
		.signature = "Perl_runops_*",
		.is_interpreter = true,
		.language = "Perl",
		.versions = "the releases of Perl from 5.26 to 5.44",
		.own_functions = "Perl*|perl_*|S_*",
		.shown_functions = "perl_construct|perl_parse|perl_clone|perl_destruct|"
				   "Perl_regexec_flags",
	},
	{
		.runtime = "node",
		.id = PP_RUNTIME_NODE,
		.libraries = "node|nodejs|libnode.so*",
		.managed_functions = "Builtins_*",
		.traps = "v8::internal::Heap::CollectGarbage*",
	},
	{
		// Its compiler joins a type's name and a method's with two underscores.
		.runtime = "NativeAOT",
		.signature = "__managed__Main|S_P_CoreLib_*",
		.managed_functions = "[A-Za-z]*_*__*|__managed__Main",
		.traps = "Thread::WaitForGC*|*::GCHeap::GarbageCollectGeneration*|"
			 "*::gc_heap::wait_for_gc_done*",
	},
	{
		// But for some assembly, its functions have a dot, which cgo's C functions lack.
		.runtime = "Go",
		.signature = "runtime.goexit|runtime.mstart|runtime.mcall",
		.managed_functions = "*.*",
		.runtime_functions = "runtime.*|internal/*|runtime/internal/*|gcWriteBarrier|gogo|"
				     "aeshashbody|cmpbody|countbody|indexbody|indexbytebody|"
				     "memeqbody|callRet",
		// A sample that comes with Go's own signal finds its first instruction.
		.hidden_functions = "runtime.asyncPreempt",
		.native_functions = "syscall.*Syscall*",
		.traps = "runtime.gcAssistAlloc|runtime.gcStart|runtime.stopTheWorld*",
	},
	UNREAD("Lua", "lua|lua5*|liblua.so*|liblua[-5]*", "lua_pcall*|lua_resume|luaV_execute"),
	UNREAD("LuaJIT", "luajit*|libluajit*", NULL),
	UNREAD("Tcl", "tclsh*|libtcl[0-9]*", "TclNRRunCallbacks"),
	UNREAD("R", "libR.so", "Rf_eval"),
	UNREAD("bash", "bash", NULL),
	UNREAD("sh", "dash|ash|ksh|ksh93|mksh", NULL),
	UNREAD("zsh", "zsh|zsh-[0-9]*", NULL),
	UNREAD("awk", "awk|gawk|gawk-[0-9]*|mawk|nawk|original-awk", NULL),
	UNREAD("PyPy", "libpypy*-c.so", NULL),
	UNREAD("Erlang", "beam.smp", NULL),
	UNREAD("Guile", "libguile-*", NULL),
	UNREAD("Octave", "liboctinterp.so*", NULL),
	UNREAD("OCaml bytecode", "ocamlrun", "caml_interprete"),
	UNREAD("QuickJS", "qjs|libquickjs.so*|libqjs.so*", "JS_CallInternal"),
};
const size_t pp_state_rule_count = G_N_ELEMENTS(pp_state_rules);
_Static_assert(G_N_ELEMENTS(pp_state_rules) <= 8 * sizeof(pp_rule_set), "widen pp_rule_set");

/* Before glibc 2.34 each is a link to a file such as libc-2.17.so. */
const char pp_system_libraries[] =
	"libc.so*|libpthread.so*|librt.so*|libdl.so*|ld-linux*|*vdso*|"
	"libc-2.*.so|libpthread-2.*.so|librt-2.*.so|libdl-2.*.so|ld-2.*.so";

const char pp_collector_functions[] =
	"gc_collect_main*|collect_with_callback*|_PyGC_Collect*|zend_gc_collect_cycles|gc_start|"
	"gc_continue|gc_marks_continue|gc_sweep_continue|v8::internal::Heap::CollectGarbage*|"
	"???::GCHeap::GarbageCollectGeneration*|runtime.gcBgMarkWorker*|runtime.gcAssistAlloc|"
	"runtime.bgsweep";

bool pp_patterns_match(const char *patterns, const char *name)
{
	while (patterns && *patterns) {
		size_t length = strcspn(patterns, "|");
		// Every function is tried against the table, and most differ in the first letter.
		bool may_match = *patterns == *name || strchr("*?[\\", *patterns);
		g_autofree char *pattern = may_match ? g_strndup(patterns, length) : NULL;

		if (pattern && fnmatch(pattern, name, 0) == 0)
			return true;
		patterns += length + (patterns[length] == '|');
	}
	return false;
}

const struct pp_state_rule **pp_rules_by_module(const struct pp_profile *profile)
{
	const struct pp_state_rule **rules = g_new0(typeof(*rules), profile->modules->len + 1);

	for (size_t r = 0; r < pp_state_rule_count; r++)
		for (size_t i = 0; i < profile->modules->len; i++)
			if (pp_patterns_match(pp_state_rules[r].libraries,
					      pp_profile_module(profile, i)->name))
				rules[i] = &pp_state_rules[r];
	for (size_t i = 0; i < profile->functions->len; i++) {
		const struct pp_function *function = pp_profile_function(profile, i);

		if (function->module == PP_NONE || function->kind != PP_FUNCTION_NATIVE)
			continue;
		for (size_t r = 0; r < pp_state_rule_count && !rules[function->module]; r++)
			if (pp_patterns_match(pp_state_rules[r].signature, function->name))
				rules[function->module] = &pp_state_rules[r];
	}
	return rules;
}

const char *pp_interpreted_language(uint64_t runtime)
{
	for (size_t i = 0; i < pp_state_rule_count && runtime != PP_RUNTIME_OTHER; i++)
		if (pp_state_rules[i].id == runtime)
			return pp_state_rules[i].language;
	return NULL;
}

bool pp_is_interpreter_file(const struct pp_state_rule *rule, const char *file_name)
{
	return rule->language && (pp_patterns_match(rule->libraries, file_name) ||
				  pp_patterns_match(rule->programs, file_name));
}

enum pp_thread_role pp_thread_role(const char *thread_name)
{
	for (size_t i = 0; i < pp_state_rule_count; i++) {
		if (pp_patterns_match(pp_state_rules[i].collector_threads, thread_name))
			return PP_THREAD_COLLECTS;
		if (pp_patterns_match(pp_state_rules[i].background_threads, thread_name))
			return PP_THREAD_COLLECTS_IN_BACKGROUND;
	}
	return PP_THREAD_ORDINARY;
}

uint8_t *pp_thread_roles(const struct pp_image *image)
{
	uint8_t *roles = g_new(uint8_t, image->threads->len);

	for (size_t i = 0; i < image->threads->len; i++)
		roles[i] =
			pp_thread_role(g_array_index(image->threads, struct pp_raw_thread, i).name);
	return roles;
}

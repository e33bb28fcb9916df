/* How the kernel and the loader will start a program, and so whether a library can be preloaded. */
#ifndef PP_CLI_LAUNCH_PRELOADABLE_H
#define PP_CLI_LAUNCH_PRELOADABLE_H

enum pp_loading {
	PP_LOADING_PRELOADS, /* or nothing is known against it */
	PP_LOADING_STATIC,
	PP_LOADING_SETUID, /* these three only where they take effect for this process */
	PP_LOADING_SETGID,
	PP_LOADING_CAPABILITIES,
	PP_LOADING_32_BIT,
	PP_LOADING_MUSL,
};

/*
 * Check `program`, which is looked for in PATH as execvp would. For a script its interpreter is
 * checked, also through env. `*interpreter_ret` is then the interpreter's path, to be freed with
 * g_free; otherwise NULL.
 */
enum pp_loading pp_loading_of(const char *program, char **interpreter_ret);

#endif

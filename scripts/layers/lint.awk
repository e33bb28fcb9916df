# The rules that lint checks. Beside the facts of facts.awk it reads those that scan.awk prints,
# and "file PATH" for each file in the product's folders.

BEGIN {
	# What each top-level folder may take from the others, whatever the order of the rows.
	may_take["include"] = "^$"
	may_take["format"] = "^format/"
	may_take["unwind"] = "^unwind/|^format/([^/]*|stream/stream|go/[^/]*)\\.h$"
	may_take["interpreters"] = "^(interpreters|unwind|format)/"
	may_take["locks"] = "^(locks|unwind|format)/|^interpreters/base/pthread\\.h$"
	may_take["preload"] = "^(preload|locks|interpreters|unwind|format)/"
	may_take["symbolize"] = "^(symbolize|format)/"
	may_take["analyze"] = "^(analyze|format)/|^symbolize/symbolize\\.h$"
	may_take["outside"] = "^(outside|locks|interpreters|unwind|format)/|^analyze/base/"
	may_take["output"] = "^(output|analyze|format)/|^symbolize/symbolize\\.h$"
	may_take["cli"] = "^(cli|output|analyze|format)/|^(symbolize/symbolize|outside/[^/]*|outside/proc/.*)\\.h$"

	ELFUTILS_HEADERS = "^(elfutils/|(libelf|gelf|dwarf)\\.h$)"
	# Compilers call these unasked. The library has its own, in a file string.c.
	COMPILER_CALLS = "^(memcpy|memmove|memset|memcmp|bcmp|memchr|strlen|strcmp)$"
	# These are still libc's, though libpreprof-heap.so interposes them.
	ALLOCATOR_CALLS = "^(malloc|calloc|realloc|free)$"
	LINKER_SYMBOLS = "^(__(start|stop)_pp_.*|_GLOBAL_OFFSET_TABLE_|_DYNAMIC|__ehdr_start)$"
	LOADER_SYMBOLS = "^(_dl_find_object|_rtld_global)$"
	# The host only hands these over, to be run on the sampler thread.
	HANDED_OVER = "^(pp_job_.*|pp_sampler_main|pp_component_.*)$"
	SYSCALL_LIST = "preload/signal_safe/base/syscalls.def"
	MAKES_SYSCALLS = "^preload/signal_safe/(arch/|base/sys\\.c$)"
}

function top_folder(path)
{
	sub(/\/.*/, "", path)
	return path
}

# The CPU whose folder, or file, this is; or "".
function cpu_of(path)
{
	return match(path, /\/(x86_64|aarch64)[\/.]/) ? substr(path, RSTART + 1, RLENGTH - 2) : ""
}

function with_suffix(path, suffix)
{
	sub(/\.[ch]$/, suffix, path)
	return path
}

# `from` includes or calls `to`, as `action` says. A call counts as taking the header of `to`.
function check_direction(place, from, to, action)
{
	if (with_suffix(to, ".h") !~ may_take[top_folder(from)])
		complain(place, action ", which " top_folder(from) "/ may not use", "imports")
	else if (row_of(to) == "")
		complain(place, action ", which lies in no row of LAYERS", "rows")
	else if (row_of(from) != "" && height[row_of(to)] > height[row_of(from)])
		complain(place, action ", but " row_of(to) " is above " row_of(from), "downward")
}

function check_include(file, place, written,    header)
{
	header = substr(written, 2, length(written) - 2)
	if (written !~ /^["<]/)
		complain(place, "includes " written ", a macro, which cannot be checked", "imports")
	else if (header ~ ELFUTILS_HEADERS && top_folder(file) != "symbolize")
		complain(place, "includes " header ", but only symbolize/ uses libelf and libdw", "imports")
	else if (header ~ ELFUTILS_HEADERS || header == "config.h")
		return
	else if (written ~ /^"/ || top_folder(header) in may_take)
		check_direction(place, file, header, "includes " header)
}

function check_host_use(place, from, to, name)
{
	if (context_of(from) == HOST && context_of(to) == SAMPLER && name !~ HANDED_OVER)
		complain(place, "[host] code uses " name " of " to ", which is [sampler]", "host")
}

function check_outside_use(from, name)
{
	if (!context_of(from) || context_of(from) > SAMPLER || name ~ LINKER_SYMBOLS || name ~ LOADER_SYMBOLS)
		return
	complain(from, "[" context_name[context_of(from)] "] code uses " name ", from outside the library", "no-libc")
}

function check_references(    i, program, from, to, name)
{
	for (i = 1; i <= references; i++) {
		program = reference_program[i]
		from = reference_source[i]
		name = reference_name[i]
		if (!((program, name) in definer) || name ~ ALLOCATOR_CALLS) {
			if (program == "library")
				check_outside_use(from, name)
		} else if (name !~ COMPILER_CALLS) {
			to = definer[program, name]
			check_direction(from, from, to, "uses " name " of " to)
			check_host_use(from, from, to, name)
			if (!((program, from, to) in edge_name)) {
				edge_name[program, from, to] = name
				callees[program, from] = callees[program, from] " " to
			}
		}
	}
}

# Search breadth first from `start`, and report the shortest way back to it, if there is one.
function check_cycle_through(program, start,    queue, head, tail, came_from, next_ones, count, i, at, way)
{
	queue[head = tail = 1] = start
	for (; head <= tail && !(start in came_from); head++) {
		count = split(callees[program, queue[head]], next_ones)
		for (i = 1; i <= count; i++) {
			if (!(next_ones[i] in came_from)) {
				came_from[next_ones[i]] = queue[head]
				queue[++tail] = next_ones[i]
			}
		}
	}
	if (!(start in came_from))
		return
	at = start
	do {
		is_on_reported_cycle[at] = 1
		way = " uses " edge_name[program, came_from[at], at] " of " at (way == "" ? "" : ", which" way)
		at = came_from[at]
	} while (at != start)
	complain(start, substr(way, 2), "cycle")
}

function check_cycles(    i)
{
	for (i = 1; i <= objects; i++)
		if (!(object_source[i] in is_on_reported_cycle))
			check_cycle_through(object_program[i], object_source[i])
}

function check_declaration(kind, header, place, name,    own, source)
{
	own = with_suffix(header, ".c")
	# Another CPU's headers are judged by a build for that CPU.
	if (cpu_of(header) != "" && !(cpu_of(header) in is_built_cpu))
		return
	if (header ~ /^include\/|\/arch\.h$/ || (header, name) in has_body || (own, name) in defines)
		return
	if (name in function_source) {
		source = function_source[name]
		# A function of libc's that the library interposes is still a foreign one.
		if (name ~ /^pp_/ || context_of(source) != HOST)
			complain(place, "declares " name ", which " source " defines", "header")
	} else if (name in variable_source) {
		if (!(own in exists))
			complain(place, "declares the variable " name ", and there is no " own, "header")
	} else if (kind == "prototype" && name ~ /^pp_/ && (own in is_built || !(own in exists))) {
		complain(place, "declares " name ", which nothing defines", "header")
	}
}

function check_rows_exist(    row)
{
	for (row in height)
		if (!(row in exists))
			complain("LAYERS:" height[row], row " does not exist, or has no files of its own", "rows")
}

function check_syscalls(    name)
{
	if (!(SYSCALL_LIST in exists))
		complain(SYSCALL_LIST, "does not exist", "syscalls")
	for (name in listed_syscall)
		if (!(name in used_syscall))
			complain(listed_syscall[name], "nothing in preload/ makes the call " name, "syscalls")
}

function check_later(    i, word)
{
	for (i = 1; i <= later_count; i++) {
		split(later[i], word)
		if (word[1] != "mention")
			check_declaration(word[1], word[2], word[2] ":" word[3], word[4])
		else if (word[4] in inline_source)
			check_host_use(word[2] ":" word[3], word[2], inline_source[word[4]], word[4])
	}
}

$1 == "object" && $2 == "library" {
	is_built_cpu[cpu_of(source_of($3))] = 1
}

$1 == "symbol" && $5 !~ /^[Uvw]$/ {
	symbol_source = source_of($3)
	defines[symbol_source, $4] = 1
	if ($5 !~ /^[TWi]$/)
		variable_source[$4] = symbol_source
	else if (!($4 in function_source))
		function_source[$4] = symbol_source
	else if (function_source[$4] != symbol_source)
		complain(symbol_source, "defines " $4 ", and so does " function_source[$4], "defined-twice")
}

$1 == "file" {
	folder = $2
	sub(/\/[^\/]*$/, "", folder)
	exists[$2] = exists[folder] = 1
	if ($2 ~ /\.(c|h|def)$/ && top_folder($2) != "include" && row_of($2) == "")
		complain($2, "lies in no row of LAYERS", "rows")
}

$1 == "include" {
	check_include($2, $2 ":" $3, $4)
}

# Each CPU may define a tag in its own way.
$1 == "tag" {
	cpu = cpu_of($2)
	earlier = cpu == "" ? tag_place[$4] : cpu_tag_place[cpu, $4] cpu_tag_place["", $4]
	if (earlier != "")
		complain($2 ":" $3, "defines the tag " $4 ", and so does " earlier, "defined-twice")
	else
		tag_place[$4] = cpu_tag_place[cpu, $4] = $2 ":" $3
}

$1 == "body" {
	has_body[$2, $4] = 1
	inline_source[$4] = $2
}

# These can be judged only when every file has been read.
$1 == "prototype" || $1 == "declared" || $1 == "mention" {
	later[++later_count] = $0
}

$1 == "mention" && $4 == "pp_arch_syscall" && $2 !~ MAKES_SYSCALLS {
	complain($2 ":" $3, "uses pp_arch_syscall, and so goes round the list of system calls", "syscalls")
}

$1 == "syscall" && $2 == SYSCALL_LIST {
	listed_syscall[$4] = $2 ":" $3
}

$1 == "syscall_use" && top_folder($2) == "preload" {
	used_syscall[$4] = 1
}

$1 == "lone_end" {
	complain($2 ":" $3, "a comment that starts with text ends in a lone */", "comment")
}

END {
	check_rows_exist()
	check_references()
	check_cycles()
	check_later()
	check_syscalls()
}

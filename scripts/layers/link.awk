# The rule that every build checks: the library's [signal-safe] objects link by themselves, and so
# do those up to [blocking], and those up to [sampler].
#
# Only symbols that the library defines are judged, so whatever a user's CFLAGS make the compiler
# call (gcov, a sanitizer) passes. The link of the library itself refuses those that nothing defines.

function check_link(    i, from, to, name)
{
	for (i = 1; i <= objects; i++)
		if (object_program[i] == "library" && row_of(object_source[i]) == "")
			complain(object_source[i], "lies in no row of LAYERS", "rows")
	for (i = 1; i <= references; i++) {
		from = reference_source[i]
		name = reference_name[i]
		if (reference_program[i] != "library" || !(("library", name) in definer))
			continue
		to = definer["library", name]
		if (context_of(from) && context_of(from) <= SAMPLER && context_of(to) > context_of(from))
			complain(from, "[" context_name[context_of(from)] "] code needs " name " of " to \
				", which is [" context_name[context_of(to)] "]", "link")
	}
}

END {
	check_link()
}

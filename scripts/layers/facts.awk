# Load LAYERS and the objects' symbols for link.awk and lint.awk. The input has one fact a line:
#
#   layers LINE_OF_LAYERS
#   object PROGRAM OBJECT               PROGRAM is "library" or "tools"
#   symbol PROGRAM OBJECT NAME TYPE     a global symbol, with the letter that nm gives its type

BEGIN {
	# A context may use those with a lower number.
	split("signal-safe blocking sampler host tools", context_name)
	for (number in context_name)
		context_number["[" context_name[number] "]"] = number + 0
	SAMPLER = context_number["[sampler]"]
	HOST = context_number["[host]"]
}

function complain(place, text, rule)
{
	print place ": " text " [" rule "]"
}

# The row that a file lies in: its own if it has one, else its folder's. "" if there is neither.
function row_of(path)
{
	if (path in height)
		return path
	sub(/\/[^\/]*$/, "", path)
	return path in height ? path : ""
}

# The number of a file's context, or 0.
function context_of(path)
{
	return row_context[row_of(path)] + 0
}

# Automake puts the program's name before that of an object that is built with the program's flags.
function source_of(object)
{
	sub(/\/(libpreprof_so|libpreprof_heap_so|libtools_a|preprof)-/, "/", object)
	sub(/\.o$/, ".c", object)
	return object
}

$1 == "layers" {
	layers_line++
	sub(/#.*/, "")
	if ($2 ~ /^\[/) {
		if (!(context = context_number[$2]))
			complain("LAYERS:" layers_line, $2 " is not a context", "rows")
	} else if ($2 in height) {
		complain("LAYERS:" layers_line, $2 " has two rows", "rows")
	} else if ($2 != "") {
		if (!context)
			complain("LAYERS:" layers_line, $2 " is in no context", "rows")
		height[$2] = layers_line
		row_context[$2] = context
	}
}

$1 == "object" {
	objects++
	object_program[objects] = $2
	object_source[objects] = source_of($3)
	is_built[source_of($3)] = 1
}

$1 == "symbol" && $5 ~ /^[Uvw]$/ {
	references++
	reference_program[references] = $2
	reference_source[references] = source_of($3)
	reference_name[references] = $4
}

$1 == "symbol" && $5 !~ /^[Uvw]$/ {
	# Compilers put weak helpers into many objects. The lowest context's copy serves all above it.
	if (!(($2, $4) in definer) || context_of(source_of($3)) < context_of(definer[$2, $4]))
		definer[$2, $4] = source_of($3)
}

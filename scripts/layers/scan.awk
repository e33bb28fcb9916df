# Read C files and print what the rules need to know of them, as "FACT FILE LINE NAME":
#
#   include    NAME is the header, in its quotes or angle brackets
#   tag        a struct, union or enum with that tag is defined
#   prototype  a header declares NAME with a parameter list, and it is not static
#   declared   a header's declaration names NAME otherwise: a variable, or a function by a typedef
#   body       a header defines the function NAME
#   mention    the file's first use of a name that starts with pp_
#   syscall    PP_SYSCALL(NAME
#   syscall_use   pp_sys(NAME or PP_CALL(NAME
#   lone_end   a comment has text on its first line and only its closing mark on its last
#
# Nothing is preprocessed: all branches of an #if are read, and what a macro generates is not seen.

function fact(kind, name)
{
	print kind, FILENAME, FNR, name
}

# The line without its comments, and with "" in place of each string or character literal.
function code_of(rest,    code, found, end)
{
	for (code = ""; ; ) {
		if (comment_line) {
			if (!(end = index(rest, "*/")))
				return code
			if (comment_starts_with_text && comment_line < FNR && $0 ~ /^[ \t]*\*\/[ \t\\]*$/)
				fact("lone_end", "-")
			comment_line = 0
			rest = substr(rest, end + 2)
		}
		if (!match(rest, /\/\*|\/\/|"([^"\\]|\\.)*"|'([^'\\]|\\.)*'/))
			return code rest
		found = substr(rest, RSTART, RLENGTH)
		code = code substr(rest, 1, RSTART - 1) " "
		rest = substr(rest, RSTART + RLENGTH)
		if (found == "//")
			return code
		if (found == "/*") {
			comment_line = FNR
			comment_starts_with_text = rest ~ /[^* \t\\]/
		} else {
			code = code "\"\" "
		}
	}
}

function is_name(token)
{
	return token ~ /^[A-Za-z_]/
}

function is_tag_keyword(token)
{
	return token == "struct" || token == "union" || token == "enum"
}

# Recognizes `struct NAME {`, with or without attributes before the name.
function follow_tag(token)
{
	if (is_tag_keyword(token)) {
		in_tag = 1
		tag = ""
		attribute_depth = 0
	} else if (!in_tag || token == "__attribute__") {
		return
	} else if (attribute_depth || previous == "__attribute__") {
		attribute_depth += (token == "(") - (token == ")")
	} else if (is_name(token)) {
		tag = token
	} else {
		if (token == "{" && tag != "")
			fact("tag", tag)
		in_tag = 0
	}
}

function follow_uses(token)
{
	if (token ~ /^pp_/ && !is_tag_keyword(previous) && !((FILENAME, token) in mentioned)) {
		mentioned[FILENAME, token] = 1
		fact("mention", token)
	}
	if (previous == "(" && before_previous == "PP_SYSCALL" && !in_directive)
		fact("syscall", token)
	if (previous == "(" && (before_previous == "pp_sys" || before_previous == "PP_CALL"))
		fact("syscall_use", token)
}

function start_declaration()
{
	pending = function_name = ""
	is_private = parentheses = 0
}

function hold(kind, name)
{
	pending = pending kind " " FILENAME " " FNR " " name "\n"
}

# Collects the names of a declaration at file scope, and prints them at its semicolon.
function follow_declaration(token)
{
	if (braces || token == "{") {
		if (!braces && previous == ")" && function_name != "") {
			fact("body", function_name)
			start_declaration()
		}
		braces += (token == "{") - (token == "}")
		return
	}
	# In `type (*pointer)(...)` the name before the parenthesis is not that of a function.
	if (previous == "(" && is_name(before_previous) && token != "*" && before_previous != "__attribute__") {
		hold("prototype", before_previous)
		if (parentheses == 1)
			function_name = before_previous
	}
	if (token == "typedef" || token == "static" || token == "_Static_assert")
		is_private = 1
	else if (is_name(token) && !parentheses && !is_tag_keyword(previous))
		hold("declared", token)
	parentheses += (token == "(") - (token == ")")
	if (token == ";") {
		if (!is_private)
			printf "%s", pending
		start_declaration()
	}
}

FNR == 1 {
	comment_line = braces = in_tag = continues = 0
	start_declaration()
}

!comment_line && /^[ \t]*#[ \t]*include/ {
	header = $0
	sub(/^[ \t]*#[ \t]*include[ \t]*/, "", header)
	fact("include", match(header, /^("[^"]*"|<[^>]*>)/) ? substr(header, 1, RLENGTH) : header)
}

{
	line = code_of($0)
	in_directive = continues || line ~ /^[ \t]*#/
	continues = in_directive && /\\$/
	while (match(line, /[A-Za-z0-9_]+|[^ \t\\]/)) {
		word = substr(line, RSTART, RLENGTH)
		line = substr(line, RSTART + RLENGTH)
		follow_tag(word)
		follow_uses(word)
		if (!in_directive && FILENAME ~ /\.h$/)
			follow_declaration(word)
		before_previous = previous
		previous = word
	}
	if (in_directive && !continues)
		previous = before_previous = ""
}

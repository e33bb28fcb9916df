# Completion for preprof and preprof-run. Commands, options and their values come from --help.
# shellcheck disable=SC2154 # _init_completion sets cur, prev, words, cword and split

# Offer those of the words in $1 that begin as the current one does.
_preprof_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur")
}

# Print what follows option $2 in help $1, as in "-o, --output=DIR". Fail if it takes no value.
_preprof_value_of() {
	local line option="^ +(-[[:alpha:]], )?(--[[:alnum:]-]+)=([^ ]+)"

	while IFS= read -r line; do
		if [[ $line =~ $option && ($2 == "${BASH_REMATCH[2]}" || "$2, " == "${BASH_REMATCH[1]}") ]]; then
			echo "${BASH_REMATCH[3]}"
			return
		fi
	done <<<"$1"
	return 1
}

_preprof_offer_value() {
	case $1 in
	*'|'*) _preprof_offer "$(tr '|' '\n' <<<"$1" | grep -v '[[:upper:]]')" ;;
	DIR) _filedir -d ;;
	PATH | FILE | *.*) _filedir ;;
	PID*) _pids ;;
	esac
}

# If the cursor is in the program's part of the line, complete as for that program.
_preprof_offer_program() {
	local help=$1 i

	# COMP_WORDS, unlike words, has "=" as a word of its own.
	for ((i = $2; i <= COMP_CWORD; i++)); do
		if [[ ${COMP_WORDS[i]} == -- ]] && ((i < COMP_CWORD)); then
			_command_offset $((i + 1))
			return 0
		elif [[ ${COMP_WORDS[i]} != -* ]]; then
			_command_offset "$i"
			return 0
		elif _preprof_value_of "$help" "${COMP_WORDS[i]}" >/dev/null; then
			[[ ${COMP_WORDS[i + 1]-} == = ]] && ((i++))
			((i++))
		fi
	done
	return 1
}

_preprof() {
	# shellcheck disable=SC2034 # the functions of bash-completion use them
	local cur prev words cword split help value program=$1
	_init_completion -s || return
	__expand_tilde_by_ref program

	if [[ $program == *preprof-run ]]; then
		help=$("$program" --help 2>/dev/null)
		_preprof_offer_program "$help" 1 && return
	elif ((cword == 1)); then
		_preprof_offer "--help --version $("$program" --help 2>/dev/null |
			sed -En '/^Commands:/,/^$/s/^  ([a-z]+) .*/\1/p')"
		return
	else
		help=$("$program" "${words[1]}" --help 2>/dev/null)
		[[ ${words[1]} == record || ${words[1]} == top ]] && _preprof_offer_program "$help" 2 && return
	fi

	if value=$(_preprof_value_of "$help" "$prev"); then
		_preprof_offer_value "$value"
	elif [[ $cur == -* ]]; then
		_preprof_offer "$(sed -En 's/^ +(-[[:alpha:]], )?(--[[:alnum:]-]+).*/\2/p' <<<"$help")"
	else
		_filedir
	fi
}

complete -F _preprof preprof preprof-run

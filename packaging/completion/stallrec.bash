# Completes stallrec's commands, options and sources, as its --help lists them, and JVMs for -p.

_stallrec() {
    local program=${1/#\~\//$HOME/} word=$2 previous=$3 words head='' help i
    for ((i = 1; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == -- ]]; then
            # The rest is a command of its own, which bash-completion knows how to complete.
            if declare -F _command_offset >/dev/null; then _command_offset $((i + 1)); fi
            return
        fi
    done
    if [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    elif [[ $word == = ]]; then
        word=
    fi
    if [[ $word == *,* ]]; then
        head=${word%,*}, word=${word##*,}
    fi

    help=$("$program" --help 2>/dev/null)
    case $previous in
    -o | --output | --cgroup)
        COMPREPLY=()
        compopt -o dirnames 2>/dev/null
        return
        ;;
    -p | --pid) words=$("$program" list 2>/dev/null | awk '$1 ~ /^[0-9]+$/ { print $1 }') ;;
    -e | --sources) words="default $(sed -n '/^Sources/,$s/^  [* ] \([a-z]*\) .*/\1/p' <<<"$help")" ;;
    *)
        if [[ $word == -* ]]; then
            words=$(sed -n 's/^  \(-[A-Za-z], \)\{0,1\}\(--[a-z-]*\).*/\2/p' <<<"$help")
        elif ((COMP_CWORD == 1)); then
            words=$(sed -n '1,/^$/s/^ *stallrec \([a-z][a-z]*\) .*/\1/p' <<<"$help")
        fi
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -P "$head" -W "$words" -- "$word")
}

complete -F _stallrec stallrec

# Completes stallview's commands, options and their choices, as its --help lists them.

_stallview() {
    local program=${1/#\~\//$HOME/} word=$2 previous=$3 words help value
    if [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    elif [[ $word == = ]]; then
        word=
    fi

    if ((COMP_CWORD == 1)) || [[ $previous == help ]]; then
        words="--help --version $("$program" --help 2>/dev/null |
            sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\) .*/\1/p')"
        [[ $word == -* ]] || words=${words#--help --version}
    else
        help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null)
        value=$(sed -n "s/^  ${previous//[^a-z-]/} \([^ ]*\).*/\1/p" <<<"$help")
        if [[ $previous == --* && $value ]]; then
            words=$(grep -A1 -e "^  $previous " <<<"$help" |
                sed -n '/^ *(.*; by default/{s/;.*//;s/ or / /;s/[(,]//g;p;}')
            [[ $previous != --kind ]] || words+=$(sed -n '/^Kinds:/{s/^Kinds://;s/[,.]//g;p;}' <<<"$help")
            [[ $value == FILE ]] || compopt +o default 2>/dev/null
        elif [[ $word == -* ]]; then
            words="--help $(sed -n 's/^  \(-[a-z], \)\{0,1\}\(--[a-z-]*\).*/\2/p' <<<"$help")"
        fi
    fi
    # shellcheck disable=SC2207 # The words hold no blanks, and macOS's bash has no mapfile.
    COMPREPLY=($(compgen -W "$words" -- "$word"))
}

complete -o default -F _stallview stallview

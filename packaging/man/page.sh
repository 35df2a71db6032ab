#!/bin/sh
# Usage: page.sh PROGRAM TEMPLATE
# Prints a man page. The template is scdoc's, and its lines "@PART [COMMAND]" are filled
# from --help, so that the two cannot differ. help.awk names the parts.
set -eu

program=$1 template=$2
convert=$(dirname "$0")/help.awk

read_help() {
    help=$("$program" ${1:+"$1"} --help)
}

part() {
    printf '%s\n' "$help" | awk -v wanted="$1" -f "$convert"
}

source=$(
    while IFS= read -r line; do
        case $line in
        @each-command)
            read_help
            for command in $(part command-names); do
                read_help "$command"
                printf '\n## %s\n\n' "$command"
                for name in usage summary options text; do part $name; done
                echo Examples:
                part examples
            done
            ;;
        @*)
            name=${line%% *}
            command=${line#"$name"}
            read_help "${command# }"
            part "${name#@}"
            ;;
        *) printf '%s\n' "$line" ;;
        esac
    done <"$template"
)
printf '%s\n' "$source" | cat -s | scdoc

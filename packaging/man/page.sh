#!/bin/sh
# Usage: page.sh PROGRAM TEMPLATE
# Prints a man page. The template is scdoc's, and its lines "@PART" are filled from the program's
# --help, so that the two cannot differ. help.awk names the parts.
set -eu

program=$1 template=$2
convert=$(dirname "$0")/help.awk

# Usage: part NAME [COMMAND]
part() {
    help=$("$program" ${2:+"$2"} --help)
    printf '%s\n' "$help" | awk -v wanted="$1" -f "$convert"
}

source=$(
    while IFS= read -r line; do
        case $line in
        @each-command)
            for command in $(part command-names); do
                printf '\n## %s\n\n' "$command"
                for name in usage summary options text; do part $name "$command"; done
                echo Examples:
                part examples "$command"
            done
            ;;
        @*)
            # shellcheck disable=SC2086 # A part, and perhaps a command.
            part ${line#@}
            ;;
        *) printf '%s\n' "$line" ;;
        esac
    done <"$template"
)
printf '%s\n' "$source" | cat -s | scdoc

# Prints one part of a --help text for scdoc. `wanted` is usage, summary (the line after it),
# options, filters, logs, sources, examples, text (all else), or command-names.

function escaped(text) {
    gsub(/[\\*_]/, "\\\\&", text)
    sub(/^[-.#|:;[]/, "\\\\&", text)
    return text
}

function literal(text) {
    if (!in_literal)
        print "\n```"
    in_literal = 1
    gsub(/\\/, "&&", text)
    print text
}

function end_literal() {
    if (in_literal)
        print "```\n"
    in_literal = 0
}

# A term, two blanks or more and its meaning; or, further in, more of the last meaning.
function entry(text,    gap) {
    gap = text ~ /^      / ? -1 : 0
    sub(/^ +/, "", text)
    if (gap == 0) {
        gap = match(text "  ", /  +/)
        print "\n*" escaped(substr(text, 1, gap - 1)) "*"
        text = substr(text, gap + RLENGTH)
    }
    if (text != "")
        print "\t" escaped(text)
}

BEGIN {
    headed["Options:"] = "options"
    headed["Filters:"] = "filters"
    headed["Load-test logs:"] = "logs"
    headed["Commands:"] = "commands"
    headed["Examples:"] = "examples"
    headed["Sources (* by default):"] = "sources"
}

$0 == "" {
    if (part == wanted) {
        end_literal()
        print ""
    }
    part = ""
    next
}
$0 in headed { part = headed[$0]; next }
sub(/^Usage: /, "") { part = "usage" }
part == "usage" && !/^ *stall(rec|view) / { part = "summary" }
part == "" { part = /^  -/ ? "options" : /^  stallview / ? "examples" : "text" }

part == "commands" && wanted == "command-names" { print $1 }
part != wanted { next }
part == "options" || part == "filters" || part == "logs" { entry($0); next }
part == "sources" {
    name = $1 == "*" ? $2 : $1
    print "\n*" name "*" ($1 == "*" ? " (default)" : "")
    sub(/^[ *]+[^ ]+ +/, "")
    print "\t" escaped($0)
    next
}
part == "usage" || /^ / { sub(/^ +/, ""); literal($0); next }
{ end_literal(); print escaped($0) }

END {
    end_literal()
    print ""
}

stallview(1)

# NAME

stallview - tell from a recording why a Java service was slow

# SYNOPSIS

@usage

# DESCRIPTION

*stallview* turns what *stallrec*(1) recorded into a verdict, tables, flame
graphs and reports. It needs no root, and nothing of the recorded host. Without
*-o*, output goes to standard output.

@text

# COMMANDS

@each-command

# FILTERS

*stallview* COMMAND *--help* tells whether a command takes these.

@filters summary

# LOAD-TEST LOGS

@logs summary

# ENVIRONMENT

*XDG_CACHE_HOME*
	Imports are kept in its folder _stallview_. By default _~/.cache_.

*STALLVIEW_CACHE_SIZE*
	The bound of that folder, by default 2G. 0 turns the cache off.

*TMPDIR*
	Where temporary files go.

*TERM*
	If "dumb", there is no progress bar.

# EXAMPLES

@examples

# SEE ALSO

*stallrec*(1), and the manual in _share/doc/stallview_ under the prefix of the
installation, such as _/usr_.

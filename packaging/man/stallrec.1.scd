stallrec(1)

# NAME

stallrec - record what stalls a running JVM

# SYNOPSIS

@usage

# DESCRIPTION

*stallrec* records page faults, waits, safepoints, CPU samples and requests,
with their Java stacks. The JVM needs no flag, agent or restart. A recording is
a folder of numbered segments, which *stallview*(1) reads on any machine.

When every probe is attached, a line that starts with "stallrec: recording" goes
to standard error, and a script can start its load.

It needs Linux with BTF, and root or capabilities. *stallrec check* names what
is missing.

# OPTIONS

@options

# SOURCES

*-e default,locks* adds one to the default ones. A default source that the host
or the JVM cannot give is skipped and noted. One that is named must work.

@sources

# ENVIRONMENT

*NO_COLOR*
	If not empty, *top* uses no bold or reverse text.

*TERM*
	If "dumb", there is no status line, and *top* prints plain lines.

*STALLREC_BTF*
	The kernel's BTF, where it is not in _/sys/kernel/btf_.

*STALLREC_DEBUG*
	If 1, shows why the kernel refused a program.

# EXIT STATUS

0 when done, 1 on failure and 2 for wrong usage. With a COMMAND, the status of
that command.

# EXAMPLES

@examples

# SEE ALSO

*stallview*(1), and the manual in _share/doc/stallrec_ under the prefix of the
installation, such as _/usr_.

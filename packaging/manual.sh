#!/bin/bash
# usage: manual.sh LANEWISE OUTPUT
# Writes the man page from the program's own help, so that the two cannot differ.
set -euo pipefail
lanewise=$1

command_section() {
    "$lanewise" "$1" --help | sed 's/\\/\\e/g; s/-/\\-/g' | awk -v name="$1" '
        /^usage: / { printf ".SS %s\n.B %s\n", name, substr($0, 8); next }
        /^Options:$/ { part = "options"; next }
        /^Examples:$/ { part = "examples"; print ".EX"; next }
        /^$/ { print ".PP"; next }
        part == "options" && /^  \\-/ { sub(/^  /, ""); sub(/  +/, "\n\\\\\\&"); print ".TP\n.B " $0; next }
        part == "options" { sub(/^ +/, "") }
        { print "\\&" $0 }
        END { print ".EE" }' | sed 's/^\\\\&/\\\&/'
}

{
    cat <<END
.TH LANEWISE 1 "" "$("$lanewise" --version)"
.SH NAME
lanewise \- profile and check CUDA programs, with a GPU or without one
.SH SYNOPSIS
.B lanewise
.I COMMAND
.RI [ ARGUMENT ...]
.SH DESCRIPTION
lanewise runs an unmodified CUDA program and says why it is slow, at which source line, what the fix is worth, and how
it would run on another GPU. Without a GPU, it executes the PTX on the CPU. Build with
.B nvcc \-lineinfo \-g
to get source lines.
.SH COMMANDS
END
    for name in $("$lanewise" --help | awk '/^  [a-z]/ { print $1 }'); do
        command_section "$name"
    done
    cat <<'END'
.SH EXIT STATUS
.B run
exits as the program did, or with 125 if lanewise failed, 126 if the program cannot be executed and 127 if it is not
found. The other commands exit with 0, with 1 if they found something, and with 2 for bad input.
.SH ENVIRONMENT
.TP
.B LANEWISE_THREADS
The host threads of the cpu engine.
.TP
.B NO_COLOR
Turns colour off.
.SH FILES
.TP
.I ~/.cache/lanewise
Compiled code, which can be deleted at any time.
.TP
.I ~/.config/lanewise
GPUs that you have added, calibrations and learned models.
.SH SEE ALSO
The manual, in
.I share/doc/lanewise
beside this page's
.I share/man
folder.
END
} >"$2"

# shellcheck shell=dash
# For a guest's script, what tests/lib/record.js does on the host. A run NAME leaves the
# recording NAME, and the workload's answers in NAME.answers.

# Usage: await PID FILE PATTERN COUNT. Fails if the process ends first.
await() {
    until [ "$(grep -c "$3" "$2")" -ge "$4" ]; do
        kill -0 "$1" || { cat "$2" && return 1; }
        sleep 0.2
    done
}

# Usage: start_workload NAME COMMAND...
start_workload() {
    name=$1 answers=1
    shift
    mkfifo "/tmp/$name"
    : >"$name.answers"
    "$@" <"/tmp/$name" >>"$name.answers" &
    workload=$!
    exec 3>"/tmp/$name"
    await "$workload" "$name.answers" '^{' "$answers"
}

# Usage: attach [OPTION]...
attach() {
    : >"$name.log"
    stallrec -p "$workload" -o "$name" "$@" 2>>"$name.log" 3>&- &
    recorder=$!
    await "$recorder" "$name.log" '^stallrec: recording' 1
}

step() {
    echo "$1" >&3
    answers=$((answers + 1))
    await "$workload" "$name.answers" '^{' "$answers"
}

# Ends the recorder, and then the workload.
finish() {
    kill -TERM "$recorder"
    wait "$recorder" || { cat "$name.log" && return 1; }
    exec 3>&-
    wait "$workload"
}

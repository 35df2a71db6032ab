#include "record/kernel/socket_probes.h"

#include "common/alloc.h"
#include "common/error.h"

int socket_probes_load(const struct probes *probes, struct probe_set *set)
{
    static const struct {
        const char *program, *function;
        int arguments;
    } stand_ins[] = {
        {"on_read_return", "tcp_recvmsg", 5},
        {"on_older_read_return", "tcp_recvmsg", 6}, /* before Linux 5.19 */
        {"on_write_return", "tcp_sendmsg", 3},
        {"on_sendfile_return", "tcp_sendpage", 5},
        {"on_unix_read_return", "unix_stream_recvmsg", 4},
        {"on_unix_write_return", "unix_stream_sendmsg", 3},
    };
    bool has_tracepoints = probes_have_tracepoint(probes, "sock_send_length");
    for (size_t i = 0; i < COUNT_OF(stand_ins); i++)
        if (probe_set_program(set, stand_ins[i].program) &&
            (has_tracepoints ||
             probes_argument_count(probes, stand_ins[i].function) != stand_ins[i].arguments))
            probe_set_leave_out(set, stand_ins[i].program);
    int err = probe_set_load(set);
    if (err && !has_tracepoints)
        return fail(err,
                    "without the tracepoint sock_send_length (Linux 6.3) it needs fexit, and %s",
                    error_message());
    return err;
}

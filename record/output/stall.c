#include "record/output/stall.h"

#include "common/alloc.h"

#define STALL_OF(row, ...) \
    (struct stall) \
    { \
        .ts = (row)->ts, .dur = (row)->dur, .pid = (row)->pid, .tid = (row)->tid, \
        .thread_id = (row)->thread_id, .vthread = (row)->vthread, .stack_id = (row)->stack_id, \
        __VA_ARGS__ \
    }

bool stall_of_row(const struct row_type *type, const void *row, struct stall *stall)
{
    bool is_stall = true;
    if (type == &fault_type) {
        const struct fault_row *fault = row;
        *stall = STALL_OF(fault, .cause = stall_cause_of_fault(fault->major, fault->huge),
                          .detail = fault->path ?: fault->region);
    } else if (type == &wait_type) {
        const struct wait_row *wait = row;
        *stall =
            STALL_OF(wait, .cause = stall_cause_of_wait(wait->cause, wait->pinned),
                     .detail = wait->pinned, .is_wait = true,
                     .awaited = awaited_owner(wait->pid, wait->owner_tid, wait->owner_vthread),
                     .rival_tid = MAX_OF(wait->rival_tid, 0),
                     .rival = wait->rival_tid == RIVAL_IS_HYPERVISOR ? "hypervisor" : wait->rival);
        if (!stall->awaited.pid && wait->waker_pid)
            stall->awaited = awaited_owner(wait->waker_pid, wait->waker_tid, wait->waker_vthread);
        is_stall = wait_is_stall(stall->cause, wait->idle, false);
    } else if (type == &compaction_type) {
        const struct compaction_row *compaction = row;
        *stall = STALL_OF(compaction, .cause = CAUSE_COMPACTION, .detail = compaction->result);
    } else if (type == &reclaim_type) {
        const struct reclaim_row *reclaim = row;
        *stall = STALL_OF(reclaim, .cause = CAUSE_RECLAIM, .detail = reclaim->scope);
    } else if (type == &safepoint_type) {
        const struct safepoint_row *safepoint = row;
        *stall = STALL_OF(safepoint, .cause = CAUSE_SAFEPOINT, .detail = safepoint->operation);
    } else if (type == &trace_type) {
        const struct trace_row *trace = row;
        *stall = STALL_OF(trace, .cause = cause_id_of(trace->source), .detail = trace->text);
        is_stall = cause_has(stall->cause, IS_CALL);
    } else {
        return false;
    }
    return is_stall && stall->dur > 0;
}

bool stall_of_open_wait(const struct open_wait_row *wait, struct stall *stall)
{
    *stall = STALL_OF(wait, .cause = stall_cause_of_wait(wait->cause, wait->pinned),
                      .detail = wait->class ?: wait->pinned, .is_wait = true,
                      .awaited = awaited_owner(wait->pid, wait->owner_tid, wait->owner_vthread));
    return wait_is_stall(stall->cause, wait->idle, wait->unmounted);
}

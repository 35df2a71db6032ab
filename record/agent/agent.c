/*
 * The JVM TI agent. It calls an empty marker at each edge of a mount, and the recorder's uprobes on
 * the markers do the rest. The kernel keeps `stallrec_agent_switch` above 0 for as long as such a
 * probe exists, and one sleepy thread turns the JVM's events on and off to match.
 *
 * It is linked against nothing, so that one file fits any C library that a JVM runs on.
 */
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>

#include "record/agent/contract.h"
#include "record/agent/jvmti.h"

#define EXPORTED __attribute__((visibility("default")))
/* The kernel finds a semaphore by its place in the file, so it cannot be in .bss. */
#define IN_FILE __attribute__((section(".data")))

EXPORTED IN_FILE volatile uint16_t stallrec_agent_switch;
EXPORTED IN_FILE volatile uint32_t stallrec_agent_state;

/* A uprobe emulates a nop, where most other instructions would cost it a second trap. */
#define MARKER(name) \
    void name(void); \
    __asm__(".pushsection .text\n.globl " #name "\n.protected " #name "\n.type " #name \
            ", %function\n" #name ":\n.cfi_startproc\nnop\nret\n.cfi_endproc\n.size " #name \
            ", . - " #name "\n.popsection")

MARKER(stallrec_agent_mount);
MARKER(stallrec_agent_unmount);
MARKER(stallrec_agent_end);

enum {
    LOOK_PERIOD_NS = 50 * 1000 * 1000,
    MAX_EVENTS = 4,
    NO_STATE = -1,
};

static const char THREAD_NAME[] = "stallrec agent";

static interface java_vm, jvmti;
static int events[MAX_EVENTS], event_count;

/* java.lang.VirtualThread, its field `state`, and some values of that. */
static reference vthread_class, state_field;
static int running, blocking, waiting, timed_waiting;

/* Whether the virtual thread on this carrier has come to wait at a monitor. */
static _Thread_local bool is_at_monitor;

/* The JVM also reports a yield that failed, as an unmount and a mount. A pinned thread never left
 * its carrier, so nothing has set it to RUNNING again, and its mount goes on. */
static void on_mount(interface env, interface jni, reference thread)
{
    is_at_monitor = false;
    if (stallrec_agent_switch && GetIntField(jni, thread, state_field) == running)
        stallrec_agent_mount();
}

/* A thread that yields has said why in its state. One that is still RUNNING has ended, unless
 * a monitor is taking it off its carrier. */
static void on_unmount(interface env, interface jni, reference thread)
{
    if (!stallrec_agent_switch)
        return;
    int state = GetIntField(jni, thread, state_field);
    if (state == running && !is_at_monitor)
        stallrec_agent_end();
    else if (state != blocking && state != waiting && state != timed_waiting)
        stallrec_agent_unmount();
}

/* An unmount at a monitor may be reported once the frames have left the carrier, too late for a
 * stack. So it is marked here, just before. */
static void on_monitor(interface env, interface jni, reference thread)
{
    if (stallrec_agent_switch && thread && IsInstanceOf(jni, thread, vthread_class)) {
        is_at_monitor = true;
        stallrec_agent_unmount();
    }
}

static int state_named(interface jni, const char *name)
{
    reference field = GetStaticFieldID(jni, vthread_class, name, "I");
    ExceptionClear(jni);
    return field ? GetStaticIntField(jni, vthread_class, field) : NO_STATE;
}

static bool find_states(interface jni)
{
    reference class = FindClass(jni, "java/lang/VirtualThread");
    state_field = class ? GetFieldID(jni, class, "state", "I") : NULL;
    ExceptionClear(jni);
    if (!state_field)
        return false;
    vthread_class = NewGlobalRef(jni, class);
    running = state_named(jni, "RUNNING");
    blocking = state_named(jni, "BLOCKING");
    waiting = state_named(jni, "WAITING");
    timed_waiting = state_named(jni, "TIMED_WAITING");
    return running != NO_STATE;
}

static bool add_extension_event(const char *id, any_function callback)
{
    static struct extension_event *all;
    static int count;
    if (!all && GetExtensionEvents(jvmti, &count, &all))
        return false;
    for (int i = 0; i < count; i++)
        if (strcmp(all[i].id, id) == 0) {
            events[event_count++] = all[i].index;
            return SetExtensionEventCallback(jvmti, all[i].index, callback) == 0;
        }
    return false;
}

static bool add_monitor_events(void)
{
    static const struct capabilities wanted = {.can_generate_monitor_events = 1};
    static const any_function callbacks[] = {
        [EVENT_MONITOR_WAIT - EVENT_VM_INIT] = (any_function)on_monitor,
        [EVENT_MONITOR_CONTENDED_ENTER - EVENT_VM_INIT] = (any_function)on_monitor,
    };
    events[event_count++] = EVENT_MONITOR_WAIT;
    events[event_count++] = EVENT_MONITOR_CONTENDED_ENTER;
    return !AddCapabilities(jvmti, &wanted) &&
           !SetEventCallbacks(jvmti, callbacks, sizeof callbacks);
}

/* Mounts go on last, so that none is begun whose end would be missed. */
static bool prepare(interface jni)
{
    static const struct capabilities wanted = {.can_support_virtual_threads = 1};
    return (jvmti || !GetEnv(java_vm, &jvmti, JVMTI_VERSION_21)) && find_states(jni) &&
           !AddCapabilities(jvmti, &wanted) && (blocking == NO_STATE || add_monitor_events()) &&
           add_extension_event("com.sun.hotspot.events.VirtualThreadUnmount",
                               (any_function)on_unmount) &&
           add_extension_event("com.sun.hotspot.events.VirtualThreadMount", (any_function)on_mount);
}

static bool set_events(bool on)
{
    bool is_done = true;
    for (int i = 0; i < event_count; i++)
        is_done &= SetEventNotificationMode(jvmti, on, events[i], NULL) == 0;
    return is_done;
}

/* This thread is one of the JVM's only for the moment of a change. */
static void turn(bool on)
{
    struct attach_arguments arguments = {JNI_VERSION_21, THREAD_NAME, NULL};
    interface jni;
    if (AttachCurrentThreadAsDaemon(java_vm, &jni, &arguments))
        return;
    bool is_done = (event_count || prepare(jni)) && set_events(on);
    if (!is_done)
        set_events(false);
    DetachCurrentThread(java_vm);
    stallrec_agent_state = !is_done ? AGENT_REFUSED : on ? AGENT_ON : AGENT_OFF;
}

/* The kernel wakes nobody when it changes a semaphore. */
static void *follow_switch(void *unused)
{
    prctl(PR_SET_NAME, THREAD_NAME);
    while (stallrec_agent_state != AGENT_REFUSED) {
        bool on = stallrec_agent_switch != 0;
        if (on != (stallrec_agent_state == AGENT_ON))
            turn(on);
        nanosleep(&(struct timespec){.tv_nsec = LOOK_PERIOD_NS}, NULL);
    }
    return NULL;
}

static void start_following(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, follow_switch, NULL))
        stallrec_agent_state = AGENT_REFUSED;
}

EXPORTED int Agent_OnLoad(interface vm, char *options, void *reserved);
EXPORTED int Agent_OnAttach(interface vm, char *options, void *reserved);

/* It never fails, which would keep the JVM from starting: also not on a JDK before 21. */
int Agent_OnLoad(interface vm, char *options, void *reserved)
{
    static const any_function callbacks[] = {start_following};
    if (java_vm)
        return 0;
    java_vm = vm;
    if (GetEnv(vm, &jvmti, JVMTI_VERSION_21) ||
        SetEventCallbacks(jvmti, callbacks, sizeof callbacks) ||
        SetEventNotificationMode(jvmti, true, EVENT_VM_INIT, NULL))
        stallrec_agent_state = AGENT_REFUSED;
    return 0;
}

int Agent_OnAttach(interface vm, char *options, void *reserved)
{
    if (!java_vm) {
        java_vm = vm;
        start_following();
    }
    return 0;
}

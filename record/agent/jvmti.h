/*
 * The little of JNI and JVM TI that the agent uses, so that it builds without a JDK. Both are
 * tables of functions, whose places their specifications fix.
 */
#pragma once

#include <stdint.h>

typedef void (*any_function)(void);
typedef const any_function *const *interface; /* JavaVM *, JNIEnv * or jvmtiEnv * */
typedef struct opaque *reference;             /* to an object or a field */

#define CALL(result, table, place, parameters, ...) \
    ((result(*) parameters)(*(table))[place])(table, ##__VA_ARGS__)

enum {
    JNI_VERSION_21 = 0x00150000,
    JVMTI_VERSION_21 = 0x30150000,

    EVENT_VM_INIT = 50, /* the first in the table of callbacks */
    EVENT_MONITOR_WAIT = 73,
    EVENT_MONITOR_CONTENDED_ENTER = 75,
};

struct attach_arguments {
    int32_t version;
    const char *name;
    reference group;
};

struct capabilities {
    unsigned : 28;
    unsigned can_generate_monitor_events : 1;
    unsigned : 3;
    unsigned : 12;
    unsigned can_support_virtual_threads : 1;
    unsigned : 19;
    unsigned reserved[2];
};

struct extension_event {
    int32_t index;
    const char *id, *description;
    int32_t parameter_count;
    void *parameters;
};

#define DetachCurrentThread(vm) CALL(int, vm, 5, (interface))
#define GetEnv(vm, ...) CALL(int, vm, 6, (interface, interface *, int), __VA_ARGS__)
#define AttachCurrentThreadAsDaemon(vm, ...) \
    CALL(int, vm, 7, (interface, interface *, struct attach_arguments *), __VA_ARGS__)

#define FindClass(jni, name) CALL(reference, jni, 6, (interface, const char *), name)
#define ExceptionClear(jni) CALL(void, jni, 17, (interface))
#define NewGlobalRef(jni, object) CALL(reference, jni, 21, (interface, reference), object)
#define IsInstanceOf(jni, ...) \
    CALL(uint8_t, jni, 32, (interface, reference, reference), __VA_ARGS__)
#define GetFieldID(jni, ...) \
    CALL(reference, jni, 94, (interface, reference, const char *, const char *), __VA_ARGS__)
#define GetIntField(jni, ...) CALL(int, jni, 100, (interface, reference, reference), __VA_ARGS__)
#define GetStaticFieldID(jni, ...) \
    CALL(reference, jni, 144, (interface, reference, const char *, const char *), __VA_ARGS__)
#define GetStaticIntField(jni, ...) \
    CALL(int, jni, 150, (interface, reference, reference), __VA_ARGS__)

/* The specification of JVM TI counts from 1. */
#define SetEventNotificationMode(jvmti, ...) \
    CALL(int, jvmti, 2 - 1, (interface, int, int, reference, ...), __VA_ARGS__)
#define SetEventCallbacks(jvmti, ...) \
    CALL(int, jvmti, 122 - 1, (interface, const any_function *, int), __VA_ARGS__)
#define GetExtensionEvents(jvmti, ...) \
    CALL(int, jvmti, 125 - 1, (interface, int *, struct extension_event **), __VA_ARGS__)
#define SetExtensionEventCallback(jvmti, ...) \
    CALL(int, jvmti, 126 - 1, (interface, int, any_function), __VA_ARGS__)
#define AddCapabilities(jvmti, wanted) \
    CALL(int, jvmti, 142 - 1, (interface, const struct capabilities *), wanted)

/* A library with thread-local data, for which musl makes room beside each later thread's struct. */
_Thread_local char thread_local_data[1000];

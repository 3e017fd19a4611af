// JVMTI announces only Java threads. The compilers', the collectors' and those of native libraries announce
// themselves here, because each library's calls of pthread_create are redirected.
#include "capture.h"

#include "../shim/imports.h"
#include "../shim/shim.h"

#include <pthread.h>
#include <stdlib.h>

int __real_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

struct start {
    void *(*function)(void *);
    void *argument;
};

// Kept apart, so that run_thread has nothing on its stack and ends in a jump. It is then in no sample.
__attribute__((noinline)) static struct start begin_thread(struct start *allocated) {
    struct start start = *allocated;
    free(allocated);
    jprof_thread_add((struct jprof_new_thread){.id = jprof_own_id(), .kind = JPROF_NATIVE, .origin = JPROF_CREATED},
                     "");
    return start;
}

static void *run_thread(void *argument) {
    struct start start = begin_thread(argument);
    return start.function(start.argument);
}

static int create_thread(pthread_t *thread, const pthread_attr_t *attr, void *(*function)(void *), void *argument) {
    struct start *start = jprof_current_engine() != NULL && !jprof_go_dead ? malloc(sizeof *start) : NULL;
    if (start == NULL) {
        return __real_pthread_create(thread, attr, function, argument);
    }
    *start = (struct start){function, argument};
    int error = __real_pthread_create(thread, attr, run_thread, start);
    if (error != 0) {
        free(start);
    }
    return error;
}

void jprof_follow_new_threads(void) {
    static struct jprof_redirect redirect = {
        .name = "pthread_create", .from = (void (*)(void))__real_pthread_create, .to = (void (*)(void))create_thread};
    if (jprof_current_engine() != NULL) {
        jprof_redirect_imports(&redirect);
    }
}

static pthread_key_t exit_key;
static bool has_exit_key;

static void on_exit_of_thread(void *unused) {
    (void)unused;
    jprof_thread_exit();
}

static void create_exit_key(void) {
    has_exit_key = pthread_key_create(&exit_key, on_exit_of_thread) == 0;
}

void jprof_follow_exit(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_exit_key);
    if (has_exit_key) {
        pthread_setspecific(exit_key, &exit_key);
    }
}

#include "api.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

// The shim would make a thread of pthread_create's one of Go's.
int __real_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

struct errand {
    char *patterns, *perf_events;
    enum jprof_errand kind;
    struct jprof_text result;
    sem_t done;
    _Atomic int holders; // the one who waits may leave first
};

static void release(struct errand *e) {
    if (--e->holders == 0) {
        free(e->patterns);
        free(e->perf_events);
        free(e->result.bytes);
        free(e);
    }
}

static jbyteArray to_java(JNIEnv *env, const char *text) {
    jbyteArray array = (*env)->NewByteArray(env, (jsize)strlen(text));
    if (array != NULL) {
        (*env)->SetByteArrayRegion(env, array, 0, (jsize)strlen(text), (const jbyte *)text);
    }
    return array;
}

static void read_copy(JNIEnv *env, jclass agent, struct errand *e) {
    jmethodID read = (*env)->GetStaticMethodID(env, agent, "read", "([B[B)[B");
    jbyteArray patterns = read != NULL ? to_java(env, e->patterns) : NULL;
    jbyteArray perf_events = patterns != NULL ? to_java(env, e->perf_events) : NULL;
    jbyteArray values =
        perf_events != NULL ? (*env)->CallStaticObjectMethod(env, agent, read, patterns, perf_events) : NULL;
    jprof_forget_exception(env);
    jsize size = values != NULL ? (*env)->GetArrayLength(env, values) : 0;
    char *grown = size != 0 ? realloc(e->result.bytes, e->result.size + (size_t)size) : NULL;
    if (grown != NULL) {
        (*env)->GetByteArrayRegion(env, values, 0, size, (jbyte *)grown + e->result.size);
        e->result = (struct jprof_text){grown, e->result.size + (size_t)size};
    }
}

static void read_copies(JNIEnv *env, struct errand *e) {
    for (uint32_t copy = 0; copy < JPROF_API_COPIES && e->holders > 1 && jprof_PushLocalFrame(env, 8) == 0; copy++) {
        jclass agent = jprof_api_copy(env, copy);
        if (agent != NULL) {
            read_copy(env, agent, e);
        }
        jprof_PopLocalFrame(env, NULL);
    }
}

static void *run(void *argument) {
    struct errand *e = argument;
    JNIEnv *env = jprof_attach();
    if (env != NULL) {
        switch (e->kind) {
        case JPROF_DISCOVER:
            jprof_api_discover(env);
            break;
        case JPROF_READ:
            read_copies(env, e);
            break;
        case JPROF_REST:
            jprof_meter_rest();
        }
        jprof_detach();
        sem_post(&e->done);
    }
    release(e);
    return NULL;
}

bool jprof_api_errand(enum jprof_errand kind, const char *patterns, const char *perf_events, int seconds,
                      struct jprof_text *result) {
    struct errand *e = malloc(sizeof *e);
    if (e == NULL) {
        return false;
    }
    *e = (struct errand){.kind = kind, .patterns = strdup(patterns), .perf_events = strdup(perf_events), .holders = 2};
    sem_init(&e->done, 0, 0);
    pthread_t thread;
    int status = -1;
    if (e->patterns != NULL && e->perf_events != NULL && __real_pthread_create(&thread, NULL, run, e) == 0) {
        pthread_detach(thread);
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_sec += seconds;
        while ((status = sem_timedwait(&e->done, &until)) != 0 && errno == EINTR) {
        }
    } else {
        e->holders--;
    }
    if (status == 0) {
        *result = e->result;
        e->result.bytes = NULL;
    }
    release(e);
    return status == 0;
}

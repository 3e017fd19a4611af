// The kernel counts for its own threads. A virtual thread's counts are those of its carriers while it is mounted.
#include "api.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

// The order of Region.java.
enum {
    WALL,
    CPU,
    FAULTS,
    SWITCHES,
    PERF,
    COUNTS = PERF + JPROF_REGION_EVENTS,
    EPOCH = COUNTS
};

struct jprof_region_event jprof_region_events[JPROF_REGION_EVENTS];
_Atomic uint64_t jprof_meter_epoch;

// A thread holds descriptors only while it runs in a region, so none outlasts a thread or a watcher for long.
struct meter {
    uint32_t depth;
    uint32_t open; // a bit for each descriptor
    int fd[JPROF_REGION_EVENTS];
    int64_t offset[COUNTS]; // from the carrier's counts to the thread's
};

static _Atomic uint64_t descriptors;

static void open_events(struct meter *m) {
    for (int i = 0; i < JPROF_REGION_EVENTS; i++) {
        struct jprof_region_event *event = &jprof_region_events[i];
        struct rlimit files;
        if (!event->wanted || m->open >> i & 1 || getrlimit(RLIMIT_NOFILE, &files) != 0) {
            continue;
        }
        errno = EMFILE; // most descriptors are the application's
        m->fd[i] = ++descriptors <= files.rlim_cur / 4 ? jprof_open_perf_event(event->attr, 0) : -1;
        if (m->fd[i] >= 0) {
            m->open |= 1U << i;
        } else {
            event->refused = (uint32_t)errno;
            descriptors--;
        }
    }
}

static void close_events(struct meter *m) {
    for (int i = 0; m->open != 0; i++, m->open >>= 1) {
        if (m->open & 1) {
            close(m->fd[i]);
            descriptors--;
        }
    }
}

// A multiplexed event is scaled by its time enabled over its time running.
static int64_t read_event(int fd) {
    struct {
        uint64_t count, enabled, running;
    } value;
    if (read(fd, &value, sizeof value) != sizeof value || value.running == 0) {
        return 0;
    }
    return (int64_t)((double)value.count * ((double)value.enabled / (double)value.running));
}

// Adds the counts of the kernel's thread, times a sign.
static void add_counts(const struct meter *m, int64_t *to, int64_t sign) {
    struct rusage usage = {0};
    struct timespec cpu = {0};
    getrusage(RUSAGE_THREAD, &usage);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu);
    to[CPU] += sign * (cpu.tv_sec * 1000000000L + cpu.tv_nsec);
    to[FAULTS] += sign * (usage.ru_minflt + usage.ru_majflt);
    to[SWITCHES] += sign * (usage.ru_nvcsw + usage.ru_nivcsw);
    for (int i = 0; m->open >> i != 0; i++) {
        to[PERF + i] += m->open >> i & 1 ? sign * read_event(m->fd[i]) : 0;
    }
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static jvmtiEnv *_Atomic jvmti; // of its own, for the storage of each virtual thread
static int mount, unmount;
static atomic_bool following;

static struct meter *stored(void) {
    void *m = NULL;
    (*jvmti)->GetThreadLocalStorage(jvmti, NULL, &m);
    return m;
}

static void JNICALL on_unmount(jvmtiEnv *own, JNIEnv *env, jthread thread) {
    (void)own, (void)env, (void)thread;
    struct meter *m = stored();
    if (m != NULL) {
        add_counts(m, m->offset, 1);
        close_events(m);
    }
}

static void JNICALL on_mount(jvmtiEnv *own, JNIEnv *env, jthread thread) {
    (void)own, (void)env, (void)thread;
    struct meter *m = stored();
    if (m != NULL) {
        open_events(m);
        add_counts(m, m->offset, -1);
    }
}

static bool notify(jvmtiEventMode mode) {
    return (*jvmti)->SetEventNotificationMode(jvmti, mode, (jvmtiEvent)mount, NULL) == JVMTI_ERROR_NONE &&
           (*jvmti)->SetEventNotificationMode(jvmti, mode, (jvmtiEvent)unmount, NULL) == JVMTI_ERROR_NONE;
}

static bool follow_mounts(void) {
    static const union {
        uint64_t bits;
        jvmtiCapabilities set;
    } virtual_threads = {1ULL << 44}; // JDK 8's header lacks the name
    if (following) {
        return true;
    }
    jvmtiEnv *own = NULL;
    pthread_mutex_lock(&mutex);
    if (jvmti == NULL && (*jprof_vm)->GetEnv(jprof_vm, (void **)&own, JVMTI_VERSION_1_2) == JNI_OK) {
        (*own)->AddCapabilities(own, &virtual_threads.set);
        jprof_on_mounts(own, on_mount, on_unmount, &mount, &unmount);
        jvmti = own;
    }
    following = following || (jvmti != NULL && notify(JVMTI_ENABLE));
    pthread_mutex_unlock(&mutex);
    return following;
}

void jprof_meter_rest(void) {
    pthread_mutex_lock(&mutex);
    if (jprof_meter_epoch % 2 == 0 && atomic_exchange(&following, false)) {
        notify(JVMTI_DISABLE);
    }
    pthread_mutex_unlock(&mutex);
}

static struct meter *meter_of(bool virtual, bool begin) {
    static __thread struct meter own;
    if (!virtual) {
        return &own;
    }
    if (begin ? !follow_mounts() : jvmti == NULL) {
        return NULL;
    }
    struct meter *m = stored();
    if (m == NULL && begin) {
        m = calloc(1, sizeof *m);
        (*jvmti)->SetThreadLocalStorage(jvmti, NULL, m);
    }
    return m;
}

JNIEXPORT jboolean JNICALL Java_jprof_Agent_isWatched(JNIEnv *env, jclass agent) {
    (void)env, (void)agent;
    return jprof_meter_epoch % 2;
}

JNIEXPORT void JNICALL Java_jprof_Agent_meter(JNIEnv *env, jclass agent, jlongArray to, jboolean virtual,
                                              jboolean begin) {
    (void)agent;
    int64_t counts[COUNTS + 1] = {[EPOCH] = (int64_t)jprof_meter_epoch};
    struct meter *m = meter_of(virtual, begin);
    if (m != NULL) {
        if (begin) {
            m->depth++;
            open_events(m);
        }
        add_counts(m, counts, 1);
        for (int i = CPU; i < COUNTS; i++) {
            counts[i] += m->offset[i];
        }
        if (!begin && --m->depth == 0) {
            close_events(m);
            if (virtual) {
                (*jvmti)->SetThreadLocalStorage(jvmti, NULL, NULL);
                free(m);
            }
        }
    }
    counts[WALL] = jprof_now();
    (*env)->SetLongArrayRegion(env, to, 0, COUNTS + 1, (const jlong *)counts);
}

// Go's runtime dies if it cannot start a thread, and the application may use up all that a limit allows.
// So Go's threads are started ahead of need, and wait in a pool until Go asks for one.
#include "shim.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    FEWEST_WAITING = 2,          // however many Go has taken
    STACK_SIZE = 2 * 1024 * 1024 // glibc's default follows ulimit -s. Goroutines have stacks of their own
};

struct thread {
    struct thread *next;
    pthread_t handle;
    pid_t id;
    sem_t *has_arena; // if set, the thread allocates at once, and posts this
    sem_t assigned;
    void *(*function)(void *); // NULL dismisses the thread
    void *argument;
    bool is_sysmon;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct thread *pool;
static int waiting;
static atomic_int working, ever_assigned;

// Initial-exec storage needs no allocation at its first use, which may be in a signal handler.
static __thread bool on_go_thread __attribute__((tls_model("initial-exec")));

int __real_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

bool jprof_on_go_thread(void) {
    return on_go_thread;
}

// The first thread runs Go's constructor and the second its scheduler, which starts sysmon before any other.
enum {
    SYSMON = 3
};

bool jprof_scheduler_runs(void) {
    return ever_assigned >= SYSMON;
}

// Timer slack lets the kernel lengthen a thread's sleeps. Go's threads often sleep for microseconds, and
// its monitor thread, sysmon, asks to wake every 20 us while any goroutine runs or has just blocked in C.
enum {
    SLACK_NS = 2 * 1000 * 1000
};

static _Atomic pid_t sysmon_id;
static _Atomic int64_t sysmon_slack = SLACK_NS;

// Without privilege, a thread can set only its own slack. The signal also ends sysmon's present sleep.
void jprof_set_sysmon_slack(int64_t nanoseconds) {
    if (atomic_exchange(&sysmon_slack, nanoseconds) != nanoseconds && sysmon_id != 0) {
        syscall(SYS_tgkill, getpid(), sysmon_id, SIGURG);
    }
}

void jprof_apply_slack(void) {
    if (syscall(SYS_gettid) == sysmon_id) {
        prctl(PR_SET_TIMERSLACK, sysmon_slack);
    }
}

// From Linux 6.12, a thread with a short slice gets a busy core as soon as it wakes, though no more
// time in all. Ticks are then punctual, and samples are read before a collection frees their code.
// A seccomp filter may kill for sched_setattr, as systemd's ~@resources does.
static void ask_for_short_slices(void) {
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attr;
    if (prctl(PR_GET_SECCOMP) <= 0 && syscall(SYS_sched_getattr, 0, &attr, sizeof attr, 0) == 0 &&
        attr.policy == SCHED_OTHER) {
        attr.runtime = 100 * 1000;
        syscall(SYS_sched_setattr, 0, &attr, 0);
    }
}

static void *run(void *argument) {
    struct thread *self = argument;
    self->id = (pid_t)syscall(SYS_gettid);
    prctl(PR_SET_NAME, JPROF_THREAD_NAME);
    if (self->has_arena != NULL) {
        void *volatile block = malloc(1);
        free(block);
        sem_post(self->has_arena);
    }
    while (sem_wait(&self->assigned) != 0) {
    }
    if (self->function == NULL) {
        return NULL;
    }
    on_go_thread = true;
    prctl(PR_SET_TIMERSLACK, SLACK_NS);
    if (self->is_sysmon) {
        sysmon_id = self->id;
    }
    ask_for_short_slices();
    // A thread begins with every signal blocked. Go then unblocks some by a raw system call, and the
    // SIGURG left pending here lets the dispatcher block again those that belong to others.
    syscall(SYS_tgkill, getpid(), self->id, SIGURG);
    self->function(self->argument);
    pthread_mutex_lock(&mutex); // whoever assigned the work may still be in sem_post
    working--;
    pthread_mutex_unlock(&mutex);
    free(self);
    return NULL;
}

// This and the next need the mutex.
static bool add(sem_t *has_arena) {
    struct thread *thread = malloc(sizeof *thread);
    if (thread == NULL) {
        return false;
    }
    *thread = (struct thread){.next = pool, .has_arena = has_arena};
    sem_init(&thread->assigned, 0, 0);
    pthread_attr_t attr;
    pthread_attr_init(&attr);
    pthread_attr_setstacksize(&attr, STACK_SIZE);
    sigset_t all, old;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    int error = __real_pthread_create(&thread->handle, &attr, run, thread);
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    pthread_attr_destroy(&attr);
    if (error != 0) {
        free(thread);
        return false;
    }
    pool = thread;
    waiting++;
    return true;
}

static struct thread *take(void) {
    struct thread *thread = pool;
    if (thread != NULL) {
        pool = thread->next;
        waiting--;
    }
    return thread;
}

bool jprof_pool_add(bool with_arena) {
    static sem_t has_arena;
    sem_init(&has_arena, 0, 0);
    pthread_mutex_lock(&mutex);
    bool added = add(with_arena ? &has_arena : NULL);
    pthread_mutex_unlock(&mutex);
    while (added && with_arena && sem_wait(&has_arena) != 0) {
    }
    return added;
}

void jprof_pool_shrink(int size) {
    pthread_mutex_lock(&mutex);
    int count = 0;
    for (struct thread *thread = pool; count < waiting - size; thread = thread->next, count++) {
        sem_post(&thread->assigned);
    }
    for (; count > 0; count--) {
        struct thread *thread = take();
        pthread_join(thread->handle, NULL);
        // A thread counts against the limits for a moment after it can be joined.
        for (int tries = 0; tries < 100 && syscall(SYS_tgkill, getpid(), thread->id, 0) == 0; tries++) {
            usleep(100);
        }
        free(thread);
    }
    pthread_mutex_unlock(&mutex);
}

int jprof_pool_run(pthread_t *handle, void *(*function)(void *), void *argument) {
    pthread_mutex_lock(&mutex);
    while ((waiting <= FEWEST_WAITING || waiting + working < JPROF_POOL_SIZE) && add(NULL)) {
    }
    struct thread *thread = take();
    if (thread != NULL) {
        *handle = thread->handle;
        pthread_detach(thread->handle);
        thread->function = function;
        thread->argument = argument;
        thread->is_sysmon = ++ever_assigned == SYSMON;
        working++;
        sem_post(&thread->assigned);
    }
    pthread_mutex_unlock(&mutex);
    return thread != NULL ? 0 : EAGAIN;
}

// Only Go's runtime calls this on a thread of Go's. Other code there calls __real_pthread_create.
int __wrap_pthread_create(pthread_t *handle, const pthread_attr_t *attr, void *(*function)(void *), void *argument) {
    if (!on_go_thread) {
        return __real_pthread_create(handle, attr, function, argument);
    }
    return jprof_pool_run(handle, function, argument);
}

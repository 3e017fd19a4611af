// The shim keeps the Go runtime from harming the JVM that hosts it.
#ifndef JPROF_SHIM_H
#define JPROF_SHIM_H

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// limits.c: whether the process's limits have room for the agent.

// What the agent must leave to the JVM.
enum jprof_headroom {
    JPROF_FOR_JVM_START, // all that a JVM takes as it starts
    JPROF_AS_MUCH_AGAIN  // as many threads and descriptors, and as much address space, as the agent takes
};

// Why the agent cannot start. The code is an errno.
struct jprof_shortage {
    int code;
    const char *text;
};

// Fills the pool of threads and returns NULL, or takes nothing.
const struct jprof_shortage *jprof_check_limits(enum jprof_headroom headroom);
bool jprof_addresses_are_limited(void);

// threads.c: Go's threads.

#define JPROF_THREAD_NAME "jprof"

enum {
    JPROF_POOL_SIZE = 12 // the threads that the agent holds from its start, at work or waiting
};

// With with_arena, it returns once the new thread has called malloc.
bool jprof_pool_add(bool with_arena);
// Ends the waiting threads that were added last.
void jprof_pool_shrink(int size);
// Like pthread_create, for a detached thread of Go's.
int jprof_pool_run(pthread_t *handle, void *(*function)(void *), void *argument);
bool jprof_on_go_thread(void);
// False while Go's runtime is still initialising itself.
bool jprof_scheduler_runs(void);
void jprof_set_sysmon_slack(int64_t nanoseconds);
// Completes that call. The dispatcher runs it when one of Go's threads gets SIGURG.
void jprof_apply_slack(void);

// runtime.c: Go's start and its death.

// True once Go has had a fatal error. Nothing may wait for Go after that.
extern atomic_bool jprof_go_dead;

// Starts the runtime on a thread of its own, unless it runs already. After a shortage it may be called again.
const struct jprof_shortage *jprof_start_go(enum jprof_headroom headroom);
bool jprof_go_started(void);
void jprof_restore_file_limit(void);
// Ends all work on the calling Go thread, for good, in place of ending the process.
_Noreturn void jprof_park(void);

// signals.c: who handles which signal.

// libc's own sigaction, past libjsig and past our wrapper.
int jprof_sigaction(int signal, const struct sigaction *action, struct sigaction *old);
// Does what would have happened to a signal under the disposition saved.
void jprof_chain(const struct sigaction *saved, int signal, siginfo_t *info, void *context);
void jprof_install_dispatcher(void);

// crash.c: getting out of the way of the JVM's crash report.

// Where our handler of SIGTRAP, if there is one, keeps the action that it passes other traps to.
extern struct sigaction *_Atomic jprof_behind_trap;
// jvm is an address in the JVM's library.
void jprof_watch_for_crash(uintptr_t jvm);

// guard_*.c: reading memory that another thread may unmap. Safe in a signal handler.

// Returns the number of bytes copied before a fault.
size_t jprof_copy(void *to, uintptr_t from, size_t size);
bool jprof_load(uintptr_t from, uint64_t *value);
// Makes a faulting jprof_copy or jprof_load return. False for any other fault.
bool jprof_recover(void *context);
// Reports whether the kernel has only just set up a call of SIGTRAP's handler.
bool jprof_is_entering_trap(const void *context);
// Lets guarded reads work in a handler that has interrupted this context.
void jprof_allow_faults(const void *context);
uintptr_t jprof_context_pc(const void *context);

// mailbox.c: how a JVM thread asks Go for something, without running Go.

enum {
    JPROF_NO_ANSWER = -1
};

// Returns Go's answer, or JPROF_NO_ANSWER if Go does not run or the time is up.
int jprof_ask(int command, const char *text, int timeout_ms);
// The text is valid until the answer.
int jprof_next_command(const char **text);
void jprof_answer(int answer);

#endif

// What runs on a sampled thread: the copy of its state into a ring, and the table of threads.
#ifndef JPROF_CAPTURE_H
#define JPROF_CAPTURE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

// ring.c: records from many writers to Go. A writer never waits.

enum {
    JPROF_RING_SIZE = 16 << 20,
    JPROF_WAKE_MARK = 2 << 20,
    JPROF_MAX_RINGS = 8,
    JPROF_RECORD_ALIGN = 64
};

// sample.Event, sample.Activity, sample.Timer and sample.Moment explain these.
enum jprof_event {
    JPROF_CPU,
    JPROF_WALL,
    JPROF_WALL_FROM,
    JPROF_WALL_UNTIL,
    JPROF_ALLOC,
    JPROF_LOCK,
    JPROF_COUNTER,
    JPROF_MAX_COUNTERS = 8,
    JPROF_EVENTS = JPROF_COUNTER + JPROF_MAX_COUNTERS
};
enum jprof_activity {
    JPROF_RUNNING,
    JPROF_IN_CALL,
    JPROF_WAITING,
    JPROF_ENTERING
};
enum jprof_timer {
    JPROF_OTHER_TIMER,
    JPROF_RANDOM,
    JPROF_TICK,
    JPROF_TICK_IN_JAVA,
    JPROF_TICK_IN_SYSCALL
};
enum jprof_moment {
    JPROF_FIRST,
    JPROF_LATER,
    JPROF_LAST
};

enum jprof_record_type {
    JPROF_PADDING,
    JPROF_SAMPLE,
    JPROF_THREAD,
    JPROF_CLOCK
};

struct jprof_record {
    _Atomic uint64_t stamp; // set last, when the record is whole
    uint32_t size;
    uint16_t type;
    uint16_t slot; // of the thread that it is about
};

struct jprof_ring {
    // The count of bytes reserved in the high half, and of bytes read in the low half. One word lets
    // the reader rewind an empty ring, so that the same few pages serve and stay in the cache.
    _Alignas(64) _Atomic uint64_t positions;
    char *data;
};

struct jprof_rings {
    struct jprof_ring ring[JPROF_MAX_RINGS];
    uint32_t count;
    uint64_t secret; // a whole record's stamp is this, exclusive-or its offset
    _Atomic int64_t lost_samples[JPROF_EVENTS], lost_weight[JPROF_EVENTS];
    _Atomic uint32_t awake;
    _Atomic uint32_t wake_mark; // a ring with this many unread bytes wakes the reader
};

extern struct jprof_rings jprof_rings;

// Returns NULL if the ring is full. Small records still fit when large ones no longer do.
struct jprof_record *jprof_reserve(uint16_t slot, uint16_t type, uint64_t size);
void jprof_commit(struct jprof_record *record);
// The unread bytes in this thread's ring.
uint32_t jprof_backlog(uint16_t slot);
void jprof_wake(void);
// Returns after the time, on jprof_wake, or once a ring has this many unread bytes.
void jprof_sleep(int64_t nanoseconds, uint32_t bytes);

// threads.c: a slot for each thread of the process.

enum {
    JPROF_MAX_THREADS = 1 << 16,
    JPROF_CHANGES = 1 << 11,
    JPROF_MAX_NAME = 512
};

enum jprof_thread_kind {
    JPROF_JAVA,
    JPROF_NATIVE,
    JPROF_JIT,
    JPROF_GC,
    JPROF_VM
};

struct jprof_thread {
    _Atomic uintptr_t vm;  // its JavaThread; 0 if it has none, or the VM's layout is unknown
    _Atomic uintptr_t ref; // a JNI reference to its Thread, if the engine wants one
    _Atomic int64_t ended; // its CPU time when it left the JVM, or 0
    _Atomic bool exited;   // its last CPU time has been reported, and it has no timers
    int64_t reported;      // the CPU time in its latest clock record
    _Atomic uint64_t java_id;
    uint64_t mounted_id; // this and the class are of the virtual thread that was last seen on it
    uint32_t mounted_class;
    _Atomic uint32_t serial;
    _Atomic uint32_t kind;
};

struct jprof_threads {
    _Atomic int32_t id[JPROF_MAX_THREADS]; // 0 for a free slot
    struct jprof_thread slot[JPROF_MAX_THREADS];
    _Atomic uint32_t count; // slots that have ever been used
    _Atomic uint32_t changes;
    _Atomic uint32_t changed[JPROF_CHANGES]; // the latest slots whose thread has been announced
};

extern struct jprof_threads jprof_threads;

// How a thread came to our notice.
enum jprof_origin {
    JPROF_FOUND,    // by another thread
    JPROF_ATTACHED, // it has entered the JVM, and may have run for long before
    JPROF_CREATED   // it has just begun, so all of its CPU time is the recording's
};

struct jprof_new_thread {
    int32_t id;
    uint32_t kind, origin;
    uintptr_t vm, ref;
    uint64_t java_id;
};

// Starts and stops a thread's timers. An engine without any leaves both NULL.
struct jprof_engine {
    void (*watch)(uint16_t slot);
    void (*unwatch)(uint16_t slot);
    bool wants_references;
};

// Opens the table.
void jprof_set_engine(const struct jprof_engine *engine);
// Frees every slot, and takes no more threads.
void jprof_close_table(void);
// Returns NULL while the table is closed.
const struct jprof_engine *jprof_current_engine(void);
void jprof_thread_add(struct jprof_new_thread thread, const char *name);
// The calling thread leaves the JVM.
void jprof_thread_end(void);
// The calling thread is about to exit. Reports its last CPU time, and its name if it is not Java's.
void jprof_thread_exit(void);
// Writes a clock record for each thread that has run since its last one.
void jprof_report_clocks(void);
// Gives every thread new timers.
void jprof_restart_timers(void);
// Frees a slot that still has this serial.
void jprof_thread_free(uint16_t slot, uint32_t serial);
// Returns a reference that the table no longer holds, or 0. Only the one thread that uses references
// may delete them.
uintptr_t jprof_take_retired(void);
// Returns the calling thread's slot, or -1.
int jprof_own_slot(void);
int32_t jprof_own_id(void);

// kernel.c

int64_t jprof_now(void);
int64_t jprof_thread_cpu(int32_t id);

// A thread has three CPU clocks. The first two advance by a whole tick at each tick that finds it running.
enum jprof_clock {
    JPROF_ALL_TICKS,
    JPROF_USER_TICKS,
    JPROF_EXACT
};
clockid_t jprof_thread_clock(int32_t id, enum jprof_clock clock);
// Returns -1 on failure.
int64_t jprof_read_clock(clockid_t clock);

struct jprof_thread_record {
    struct jprof_record record;
    uint64_t kind; // a whole word, so that the name begins at the struct's size
    char name[];
};

struct jprof_clock_record {
    struct jprof_record record;
    int64_t cpu;
    uint8_t moment;
};

enum jprof_verdict {
    JPROF_NO,
    JPROF_YES,
    JPROF_UNKNOWN
};
// Reports whether a thread is on a core or waiting for one.
bool jprof_is_runnable(int32_t id);
// Asks the kernel whether a thread lost its core to the caller, which has run since woke. Other threads may want a core
// too, but they wait where they were woken or where they woke another, which is not where their time goes.
enum jprof_verdict jprof_was_displaced(int32_t id, int64_t woke);
// Returns the descriptor of a perf event on a thread, which is the caller's for 0, or -1.
int jprof_open_perf_event(const void *attr, int32_t id);

// lifetime.c: the start and the exit of threads that the JVM does not announce.

// Makes the threads that any loaded library creates from now on add themselves to the table.
void jprof_follow_new_threads(void);
// Makes the calling thread run jprof_thread_exit when it exits.
void jprof_follow_exit(void);

// capture.c: samples.

struct jprof_layout {
    uint64_t env, state, anchor, stack_base, stack_size, deopt_array, deopt_count, poll, object, virtual_thread;
    uint64_t allocated, allocation_start, allocation_top, pending_monitor, running_id;
    bool known, object_is_handle, compressed, coloured, forwarding;
    uint64_t base, shift, bad_mask;
    uint64_t thread_name, string_value, string_coder, array_length, array_data;
    uint64_t continuation_entry, continuation, tail, thread_id;
    uint64_t chunk_parent, chunk_size, chunk_sp, chunk_stack, chunk_bottom, chunk_arguments;
    uintptr_t unloads; // the address of the VM's count of unloaded classes, or 0
    uintptr_t sweeps;  // the address of its count of the code cache's sweeps, or 0
};

extern struct jprof_layout jprof_layout;

// Goes up when a collection pause begins and when it ends, so it is odd during one.
extern _Atomic uint64_t jprof_pauses;
// What sample.Epoch calls collections.
extern _Atomic uint64_t jprof_collections;
// The copies of the Java API that have set a label.
extern _Atomic uint32_t jprof_label_tables;

enum jprof_sample_flag {
    JPROF_INTERRUPTED = 1 << 0,
    JPROF_IN_JAVA = 1 << 1,
    JPROF_TRUNCATED = 1 << 2,
    JPROF_WIDE_NAME = 1 << 3, // UTF-16, not Latin-1
    JPROF_NAMED = 1 << 4,
    JPROF_UNMOUNTED = 1 << 5,
    // A sample with one of these has no stack.
    JPROF_LOST = 1 << 8,
    JPROF_UNREACHED = 1 << 9,
    JPROF_NOT_SAMPLED = 1 << 10,
};

enum {
    JPROF_REGISTERS = 17,
    JPROF_MAX_STACK = 4 << 20
};

// What a sample stands for. sample.Record explains the members.
struct jprof_charge {
    int64_t weight, actual, allocated;
    uintptr_t ref;
    uint16_t flags;
    uint8_t event, activity, timer;
    bool spare;
};

// A class's signature.
struct jprof_detail {
    const char *text;
    uint32_t size;
};

// The name, the labels, the detail and the stack follow, each padded to whole words.
struct jprof_sample {
    struct jprof_record record;
    struct jprof_charge charge;
    uint32_t name_size, labels_size, detail_size, stack_size;
    uint64_t unloads, collections, sweeps, rebuilding, poll, code, low, base;
    uint64_t mounted; // the id of the virtual thread that the name is of, or 0
    uint64_t context[JPROF_REGISTERS + 3];
};

// HotSpot's thread states.
enum {
    JPROF_STATE_IN_NATIVE = 4,
    JPROF_STATE_IN_VM = 6,
    JPROF_STATE_IN_JAVA = 8,
    JPROF_STATE_BLOCKED = 10
};

// Returns 0 for a thread without a JavaThread.
uint32_t jprof_thread_state(uint16_t slot);
// Reports whether a thread is in Java or in the VM.
bool jprof_is_executing(uint16_t slot);
// Returns the first such slot from this one on, or end.
uint32_t jprof_next_executing(uint32_t slot, uint32_t end);
// Gives each slot a number that most likely changes if its thread runs Java code, with its state in the low byte.
void jprof_hash_states(uint64_t *hashes, uint32_t slots);
// The bytes of stack that a sample of a Java thread would copy from this context, or 0.
uint64_t jprof_stack_in_use(uint16_t slot, const void *context);
int64_t jprof_allocated(uint16_t slot);
bool jprof_is_entering_monitor(uint16_t slot);
// Copies the calling thread, from its signal handler.
void jprof_capture_self(uint16_t slot, struct jprof_charge charge, const void *context,
                        const struct jprof_detail *detail);
// Copies a thread that is outside Java from its anchor. Returns false, and writes no sample, if its
// Java frames moved, or if there is no room for a sample that holds a reference.
bool jprof_capture_other(uint16_t slot, struct jprof_charge charge, const struct jprof_detail *detail);
// Copies an unmounted virtual thread, given JNI's local references to it and to its continuation. The
// record, if there is one, is the caller's to commit. All such records are in slot 0's ring.
struct jprof_record *jprof_capture_unmounted(struct jprof_charge charge, const uintptr_t *thread,
                                             const uintptr_t *continuation);
// Writes a sample without a stack. Returns false if even that found no room.
bool jprof_capture_weight(uint16_t slot, struct jprof_charge charge);
uint64_t jprof_unloads(void);
uint64_t jprof_sweeps(void);

// labels.c: what the Java API has set.

enum {
    JPROF_API_COPIES = 256,
    JPROF_MAX_LABELS = 16 << 10 // bytes in one sample
};

// Gives the memory of one level of a copy's table, or NULL. Calls of this and the next must not overlap.
void *jprof_label_level(uint32_t copy, int level, size_t *size);
void jprof_clear_labels(uint32_t copy);
// Copies the labels of the thread with this Java id, or only measures them if to is NULL. Each is a byte with the
// size of its key, one with that of its value, and both in UTF-16.
uint32_t jprof_copy_labels(uint64_t thread, char *to, uint32_t room);

// heap.c: what a sample needs from the Java heap.

// A series of reads that are valid together, or not at all.
struct jprof_reader {
    uint64_t pauses;
    bool failed;
    bool doubtful; // ZGC has not yet confirmed a reference, whose object may have moved
};

// A Thread object, and its Continuation if it is virtual.
struct jprof_objects {
    struct jprof_reader reader;
    uintptr_t thread, continuation;
};

// Finds the thread that runs on vm.
struct jprof_objects jprof_objects_of(uintptr_t vm);
bool jprof_is_mounted(uintptr_t vm);
// Gives the id of the virtual thread on a carrier, even while a collector is at work.
uint64_t jprof_mounted_id(struct jprof_objects objects, struct jprof_thread *carrier);
// Copies a thread's name, of at most JPROF_MAX_NAME bytes, and describes it in sample.
void jprof_copy_name(struct jprof_objects objects, char *to, struct jprof_sample *sample);
// Copies a virtual thread's frozen frames, or only measures them if to is NULL.
uint64_t jprof_copy_frozen(struct jprof_objects objects, char *to, uint64_t room);

#endif

// Package shim keeps the Go runtime from harming the JVM that hosts it. Its C half checks the process's
// limits, starts the runtime with an environment and threads of its own, routes signals, and turns Go's
// death into a parked thread. No Go code ever runs on a thread of the JVM's.
package shim

/*
#cgo CFLAGS: -D_GNU_SOURCE
#cgo LDFLAGS: -Wl,--wrap=sigaction -Wl,--wrap=pthread_create -Wl,--wrap=abort -Wl,--wrap=x_cgo_mmap -ldl
#include "shim.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>

static void set_dead(void) { jprof_go_dead = true; }
static bool is_dead(void) { return jprof_go_dead; }
static uintptr_t link_list(void) { return (uintptr_t)&_r_debug; }

// Looks a symbol up in the library that holds an address, wherever its loader has put it.
static uintptr_t symbol_beside(uintptr_t address, const char *name) {
    Dl_info info;
    void *library = dladdr((void *)address, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (library == NULL) {
        return 0;
    }
    uintptr_t symbol = (uintptr_t)dlsym(library, name);
    dlclose(library);
    return symbol;
}
*/
import "C"

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// ThreadName is the name of all the agent's own threads.
const ThreadName = C.JPROF_THREAD_NAME

// Go starts a goroutine whose panic turns the profiler off, and leaves the JVM alone.
func Go(run func()) {
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				C.set_dead()
				announcePanic()
				Say("the profiler has failed and is off; the JVM runs on: %v\n%s", cause, debug.Stack())
			}
		}()
		run()
	}()
}

var (
	panicked      = make(chan struct{})
	announcePanic = sync.OnceFunc(func() { close(panicked) })
)

// Panicked is closed when a goroutine has failed.
func Panicked() <-chan struct{} { return panicked }

// Dead reports whether the profiler is off for good: a goroutine has failed, or the JVM is crashing.
func Dead() bool { return bool(C.is_dead()) }

// Say prints a line on standard error. os.Stderr would end the process if that were a closed pipe.
func Say(format string, args ...any) {
	_, _ = unix.Write(unix.Stderr, fmt.Appendf(nil, "jprof: "+format+"\n", args...))
}

// Serve answers the commands that JVM threads send with jprof_ask. It never returns.
func Serve(answer func(command int, text string) int) {
	C.jprof_restore_file_limit()
	runtime.LockOSThread()
	for {
		var text *C.char
		command := C.jprof_next_command(&text)
		C.jprof_answer(C.int(answer(int(command), C.GoString(text))))
	}
}

// SetSysmonPeriod sets how long Go's monitor thread may sleep. It takes up to two periods to preempt a
// goroutine, or to free the processor of one that is blocked in C. That matters only when no processor is idle.
func SetSysmonPeriod(period time.Duration) { C.jprof_set_sysmon_slack(C.int64_t(period)) }

// BlockSignals undoes what attaching to the JVM does to the calling thread's mask: the JVM's handlers
// for these would run on a goroutine's stack.
func BlockSignals() {
	var set unix.Sigset_t
	for _, signal := range []unix.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGTERM, unix.SIGQUIT, unix.SIGUSR2} {
		set.Val[0] |= 1 << (signal - 1)
	}
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &set, nil)
}

// WatchForCrash turns the profiler off when the JVM begins to report a crash. jvm is an address in its library.
func WatchForCrash(jvm uint64) { C.jprof_watch_for_crash(C.uintptr_t(jvm)) }

// LinkList is the address of the dynamic linker's list of libraries.
func LinkList() uint64 { return uint64(C.link_list()) }

// Symbol gives the address of a symbol that the library at address exports, or 0.
func Symbol(address uint64, name string) uint64 {
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	return uint64(C.symbol_beside(C.uintptr_t(address), text))
}

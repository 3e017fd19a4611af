package hotspot

import (
	"strings"

	"jprof/internal/shared/schema"
)

// threadPrefixes are the beginnings of the names of the VM's own threads, cut to the kernel's 15 bytes.
var threadPrefixes = map[string][]string{
	schema.JITThread: {"C1 Compiler", "C2 Compiler", "JVMCI", "Sweeper thread", "CompilerThread"},
	schema.GCThread: {
		"GC ", "G1 ", "ParGC ", "CMS ", "Shenandoah", "StrDedup", "StringDedup",
		"ZWorker", "ZDriver", "ZDirector", "ZStat", "ZUncommitter", "ZUnmapper", "RuntimeWorker",
		"XWorker", "XDriver", "XDirector", "XStat", "XUncommitter", "XUnmapper",
	},
	schema.VMThread: {"VM Thread", "VM Periodic", "Service Thread", "Monitor Deflati", "AsyncLog", "ArchiveWorker"},
}

// ThreadKind tells what a thread that agents cannot see is for, from its name.
func ThreadKind(name string) string {
	for kind, prefixes := range threadPrefixes {
		for _, prefix := range prefixes {
			if strings.HasPrefix(name, prefix) {
				return kind
			}
		}
	}
	return schema.NativeThread
}

// threadLoops are the functions that the VM's threads run in, for JDK 8, which does not name them.
var threadLoops = map[string]string{
	"CompileBroker::compiler_thread_loop": "CompilerThread",
	"GCTaskThread::run":                   "GC Thread",
	"GangWorker::loop":                    "GC Thread",
	"ConcurrentMarkThread::run":           "G1 Main Marker",
	"ConcurrentG1RefineThread::run":       "G1 Refine",
	"ConcurrentMarkSweepThread::run":      "CMS Main Thread",
	"VMThread::run":                       "VM Thread",
	"WatcherThread::run":                  "VM Periodic Task Thread",
	"ServiceThread::service_thread_entry": "Service Thread",
}

// ThreadRunning names the thread that has function near the root of its stack, or gives "".
func ThreadRunning(function string) string { return threadLoops[function] }

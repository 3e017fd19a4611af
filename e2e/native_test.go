package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"jprof/internal/shared/schema"
	"jprof/internal/testutil/jvmtest"
)

func natives(t *testing.T, java jvmtest.Java, what, seconds string) jvmtest.Java {
	t.Helper()
	java.Args = []string{"Natives", filepath.Join(jvmtest.Use(t).Built, "libnatives.so"), what, seconds}
	return java
}

func TestNativeFrames(t *testing.T) {
	forPrivileges(t, func(t *testing.T, privilege jvmtest.Privilege) {
		stacks := natives(t, jvmtest.Java{Options: "interval=1ms", Privilege: privilege}, "compute", "1").Run(t).Stacks().With("Natives.compute")
		atLeast(t, 95, stacks.Where(func(s jvmtest.Stack) bool {
			return !s.Has("jni_CallStaticVoidMethod") && !s.Has("jni_GetStaticMethodID")
		}), "show the library's functions",
			has("Natives.main", "Natives.compute", "Java_Natives_compute", "hidden", "natives::mix"))
		atLeast(t, 100, stacks.With("Natives.callback"), "show the way back into Java",
			has("Natives.main", "Natives.compute", "Java_Natives_compute", "jni_CallStaticVoidMethod", "Natives.callback"))
	})
}

func TestDeletedLibraryKeepsItsExportedNames(t *testing.T) {
	jvmtest.Once(t)
	t.Parallel()
	java := natives(t, jvmtest.Java{Options: "interval=1ms"}, "deleted", "1")
	library, err := os.ReadFile(java.Args[1])
	if java.Args[1] = filepath.Join(t.TempDir(), "unpacked.so"); err != nil || os.WriteFile(java.Args[1], library, 0o755) != nil {
		t.Fatal("cannot copy the library")
	}
	atLeast(t, 25, java.Run(t).Stacks().With("Natives.compute"), "name what is exported", has("Java_Natives_compute", "natives::mix"))
}

func TestThreadThatTheJVMDoesNotKnow(t *testing.T) {
	jvmtest.Once(t)
	forPrivileges(t, func(t *testing.T, privilege jvmtest.Privilege) {
		p := natives(t, jvmtest.Java{Options: "interval=1ms", Privilege: privilege}, "apart", "1").Run(t)
		stacks := p.Stacks().On("apart")
		checkClose(t, "CPU time", stacks.CPU(), p.Truth("apart"), 10)
		atLeast(t, 60, stacks, "have native frames", func(s jvmtest.Stack) bool {
			return s.Has("run_apart", "natives::mix") && s.Kind == schema.NativeThread
		})
	})
}

func TestCompilerAndCollectorThreads(t *testing.T) {
	forPrivileges(t, func(t *testing.T, privilege jvmtest.Privilege) {
		stacks := jvmtest.Java{Options: "interval=1ms", Privilege: privilege, Args: []string{"-XX:+UseParallelGC", "-Xmn2m", "Demo", "1"}}.Run(t).Stacks()
		ofKind := func(kind string) jvmtest.Stacks {
			return stacks.Where(func(s jvmtest.Stack) bool { return s.Kind == kind && !s.Broken() })
		}
		atLeast(t, 90, ofKind(schema.JITThread), "are the compilers'", func(s jvmtest.Stack) bool {
			return s.Has("CompileBroker::compiler_thread_loop") && strings.Contains(s.Thread, "CompilerThre") || s.Thread == "Sweeper thread"
		})
		atLeast(t, 50, ofKind(schema.GCThread), "are the collector's", func(s jvmtest.Stack) bool {
			return strings.Contains(s.Thread, "GC Thread") && slices.ContainsFunc(s.Functions, func(f string) bool {
				return strings.HasPrefix(f, "PS") || strings.Contains(f, "Task")
			})
		})
	})
}

func TestKernelFrames(t *testing.T) {
	jvmtest.Once(t)
	t.Parallel()
	p, stacks := shares(jvmtest.Java{Options: "interval=1ms"}, "kernel", "1").Run(t).Profile()
	jvmtest.Need(t, hasComment(p, "timer: perf") && os.Geteuid() == 0, "perf and the kernel's symbols")
	atLeast(t, 80, stacks.With("Shares.first"), "are in the kernel's read", func(s jvmtest.Stack) bool {
		return s.Has("Shares.read", "vfs_read") && s.Sample.Location[0].Mapping.File == schema.KernelMapping
	})
}

func TestForeignCallsAndUpcalls(t *testing.T) {
	jdk := jvmtest.Use(t)
	jdk.Since(t, 21)
	t.Parallel()
	source := filepath.Join(jvmtest.Root, "testdata", "java21", "Foreign.java")
	stacks := jvmtest.Java{Options: "interval=500us", Args: []string{"--enable-preview", "--source", strconv.Itoa(jdk.Version), source, "1"}}.Run(t).Stacks()
	atLeast(t, 99, stacks.With("Foreign.compare"), "lead back through qsort", has("Foreign.main", "Foreign.sort", "qsort_r", "Foreign.compare"))
	atLeast(t, 99.5, stacks.On("main"), "are whole", whole)
}

package main

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"jprof/internal/shared/options"
	"jprof/internal/testutil/jvmtest"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func TestWhatAnotherUserPlantsIsNoMistake(t *testing.T) {
	jvmtest.Need(t, os.Geteuid() == 0, "root")
	for name, plant := range map[string]func() error{
		"link":      func() error { return os.Symlink("elsewhere", "p") },
		"pipe":      func() error { return unix.Mkfifo("p", 0o666) },
		"socket":    func() error { return unix.Mknod("p", unix.S_IFSOCK, 0) },
		"directory": func() error { return os.Mkdir("p", 0o777) },
	} {
		t.Chdir(t.TempDir())
		check(t, plant(), os.Lchown("p", 1000, 1000))
		if _, err := newStore(options.Config{File: "p"}, ""); err == nil || isMistake(err) {
			t.Errorf("a %s: %v", name, err)
		}
	}
	if _, err := newStore(options.Config{File: t.TempDir()}, ""); err == nil || !isMistake(err) {
		t.Errorf("our own directory: %v", err)
	}
}

func TestFailedFinalWriteIsTriedAgain(t *testing.T) {
	for name, end := range map[string]func(*recorder){
		"stop":  func(r *recorder) { _, _ = r.stop() },
		"exit":  func(r *recorder) { _ = r.awaitWrites() },
		"start": func(r *recorder) { r.exiting = true; _ = r.start(&plan{}) },
	} {
		for _, rotate := range []time.Duration{0, time.Second} {
			t.Chdir(t.TempDir())
			check(t, os.Mkdir("out", 0o777))
			config := options.Config{File: "out/p.pb.gz", Rotate: rotate, Keep: 1 << 20}
			s, err := newStore(config, "")
			check(t, err, os.Remove("out"))
			w := newWriter(s)
			r := &recorder{last: &finishedFile{plan: plan{config: config, file: w}}, uncollected: true}
			r.writer.Store(w)
			w.finish([]byte("final"))
			if r.status().Problem == "" {
				t.Fatal("a write without a folder has succeeded")
			}
			check(t, os.Mkdir("out", 0o777))
			end(r)
			files, _ := filepath.Glob("out/*.pb.gz")
			if len(files) != 1 {
				t.Fatalf("%s, rotate=%v: the folder holds %q", name, rotate, files)
			}
			if got, _ := os.ReadFile(files[0]); string(got) != "final" || w.problem() != nil {
				t.Errorf("%s, rotate=%v: got %q, %v", name, rotate, got, w.problem())
			}
		}
	}
}

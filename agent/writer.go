package main

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"jprof/internal/injvm/shim"
	"jprof/internal/shared/output"
)

// writeTimeout is how long anyone waits for the file system to take a file of this size.
func writeTimeout(size int) time.Duration {
	return 5*time.Second + time.Duration(size>>20)*time.Second
}

var errHangs = errors.New("its file system does not answer")

func hangs(path string) error { return fmt.Errorf("cannot write %s: %w", path, errHangs) }

// withTimeout runs work, which writes size bytes to path, and abandons it if the file system hangs.
func withTimeout[T any](path string, size int, work func() (T, error)) (result T, err error) {
	type outcome struct {
		result T
		err    error
	}
	done := make(chan outcome, 1)
	shim.Go(func() {
		result, err := work()
		done <- outcome{result, err}
	})
	select {
	case o := <-done:
		return o.result, o.err
	case <-time.After(writeTimeout(size)):
		return result, hangs(path)
	}
}

// writeFile writes one file, and gives up if the file system hangs.
func writeFile(path string, content []byte) error {
	_, err := withTimeout(path, len(content), func() (*output.File, error) {
		file, err := output.New(path)
		if err != nil {
			return nil, err
		}
		return file, file.Write(output.Bytes(content))
	})
	return err
}

// writer flushes a store on a goroutine of its own, so that a file system that hangs holds no lock.
type writer struct {
	store
	failed chan struct{} // receives after a failed write

	mu       sync.Mutex
	dirty    bool          // the store has content that no Flush has seen
	size     int           // of the latest content
	done     chan struct{} // closed when the goroutine ends; nil while none runs
	deadline time.Time     // past which the Flush in progress counts as hanging
	err      error         // of the last Flush
}

func newWriter(s store) *writer { return &writer{store: s, failed: make(chan struct{}, 1)} }

func (w *writer) update(content []byte) {
	w.Update(content)
	w.schedule(len(content))
}

func (w *writer) finish(content []byte) {
	w.Finish(content)
	w.schedule(len(content))
}

func (w *writer) schedule(size int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.dirty, w.size = true, size
	if w.done == nil {
		w.done, w.deadline = make(chan struct{}), time.Now().Add(writeTimeout(size))
		shim.Go(func() {
			for w.next() {
				w.report(w.Flush())
			}
		})
	}
}

// next reports whether the goroutine has another Flush to do.
func (w *writer) next() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.dirty {
		close(w.done)
		w.done = nil
		return false
	}
	w.dirty, w.deadline = false, time.Now().Add(writeTimeout(w.size))
	return true
}

// report prints a lasting failure once, and not at every checkpoint.
func (w *writer) report(err error) {
	w.mu.Lock()
	last := w.err
	w.err = err
	w.mu.Unlock()
	if err == nil {
		return
	}
	if last == nil || last.Error() != err.Error() {
		shim.Say("%v", err)
	}
	select {
	case w.failed <- struct{}{}:
	default:
	}
}

// problem says why the file is not current, or is nil.
func (w *writer) problem() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.done != nil && !time.Now().Before(w.deadline) {
		return hangs(w.Path())
	}
	return w.err
}

// wait returns when all content has been flushed, or a Flush hangs. Its result is the problem then.
func (w *writer) wait() error {
	for {
		w.mu.Lock()
		done, left, err := w.done, time.Until(w.deadline), w.err
		w.mu.Unlock()
		if done == nil {
			return err
		}
		if left <= 0 {
			return hangs(w.Path())
		}
		select {
		case <-done:
		case <-time.After(left):
		}
	}
}

// waitOrRetry is wait, with one more Flush if the last has failed: the disk may have room again by now.
func (w *writer) waitOrRetry() error {
	if err := w.wait(); err == nil || errors.Is(err, errHangs) {
		return err
	}
	w.mu.Lock()
	size := w.size
	w.mu.Unlock()
	w.schedule(size)
	return w.wait()
}

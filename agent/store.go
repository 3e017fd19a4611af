package main

import (
	"cmp"
	"os"
	"path/filepath"
	"sync"

	"jprof/internal/shared/options"
	"jprof/internal/shared/output"
)

// store is where the agent keeps a recording: in one file, or in one for each period. Only Flush
// touches the file system, and the other methods may be called while it runs.
type store interface {
	// Path is the name of the profile in progress.
	Path() string
	TakesUpdates() bool
	// Update sets the content of the profile in progress.
	Update(content []byte)
	// Finish sets its final content.
	Finish(content []byte)
	// Flush writes what has been set. Final content that it fails to write is kept for the next Flush.
	Flush() error
}

// newStore puts the default name into folder, or with "" into the JVM's own.
func newStore(c options.Config, folder string) (store, error) {
	if c.Rotate != 0 {
		s, err := output.NewSeries(cmp.Or(c.File, folder), os.Getpid(), int64(c.Keep))
		return series{s}, err
	}
	var f *output.File
	var err error
	if folder != "" {
		f, err = output.New(filepath.Join(folder, options.DefaultFile))
	} else {
		f, err = output.Profile(c.File, os.Getpid())
	}
	if err != nil {
		return nil, err
	}
	f.MakeAbsolute()
	return &oneFile{file: f, path: f.Path()}, nil
}

type series struct{ *output.Series }

func (series) TakesUpdates() bool { return true }

type oneFile struct {
	file *output.File
	err  error // of the last write

	mu      sync.Mutex
	path    string // the file's, as of the last Flush
	content []byte // nil once Flush has taken it, unless it is final and could not be written
	final   bool
}

func (f *oneFile) Path() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.path
}

func (f *oneFile) TakesUpdates() bool    { return f.file.TakesUpdates() }
func (f *oneFile) Update(content []byte) { f.set(content, false) }
func (f *oneFile) Finish(content []byte) { f.set(content, true) }

func (f *oneFile) set(content []byte, final bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.content, f.final = content, final
}

func (f *oneFile) Flush() error {
	f.mu.Lock()
	content, final := f.content, f.final
	f.content = nil
	f.mu.Unlock()
	switch {
	case content == nil:
	case final:
		f.err = f.file.Write(output.Bytes(content))
	default:
		f.err = f.file.Update(output.Bytes(content))
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.path = f.file.Path()
	// A stream may have taken a part, so it gets no second try.
	if f.err != nil && final && f.TakesUpdates() {
		f.content = content
	}
	return f.err
}

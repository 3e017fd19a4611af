package main

import (
	"cmp"
	"os"
	"path/filepath"

	"jprof/internal/shared/options"
	"jprof/internal/shared/output"
)

// store is where the agent keeps a recording: in one file, or in one for each period.
type store interface {
	// Path is the name of the profile in progress.
	Path() string
	TakesUpdates() bool
	Update(content []byte) error
	Finish(content []byte) error
}

// newStore puts the default name into folder, or with "" into the JVM's own.
func newStore(c options.Config, folder string) (store, error) {
	if c.Rotate != 0 {
		s, err := output.NewSeries(cmp.Or(c.File, folder), os.Getpid(), int64(c.Keep))
		return series{s}, err
	}
	if folder != "" {
		f, err := output.New(filepath.Join(folder, options.DefaultFile))
		return oneFile{f}, err
	}
	f, err := output.Profile(c.File, os.Getpid())
	return oneFile{f}, err
}

type series struct{ *output.Series }

func (series) TakesUpdates() bool { return true }

type oneFile struct{ *output.File }

func (f oneFile) Path() string                { return f.File.Path }
func (f oneFile) Update(content []byte) error { return f.File.Update(output.Bytes(content)) }
func (f oneFile) Finish(content []byte) error { return f.Write(output.Bytes(content)) }

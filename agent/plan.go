package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"

	"golang.org/x/sys/unix"

	"jprof/internal/injvm/session"
	"jprof/internal/shared/control"
	"jprof/internal/shared/options"
	"jprof/internal/shared/safepath"
)

// plan is a recording whose options and file have been checked.
type plan struct {
	text    string
	config  options.Config
	session *session.Session
	file    *writer // nil if the profile only travels over the socket
	spare   bool    // the agent chose the file, in a private folder
}

// destination says where a recording is kept.
type destination int

const (
	noFile    destination = iota
	namedFile             // the options' file, or the default name in the JVM's folder
	spareFile             // the options' file, or a private one in /tmp
)

func newPlan(text string, to destination) (p *plan, err error) {
	p = &plan{text: text}
	if p.config, err = options.Parse(text); err != nil {
		return nil, err
	}
	if p.session, err = session.Prepare(p.config); err != nil {
		return nil, err
	}
	if to == noFile {
		return p, nil
	}
	p.spare = to == spareFile && p.config.File == ""
	s, err := withTimeout(cmp.Or(p.config.File, "the profile"), 0, p.openStore)
	if err != nil && p.config.File == "" {
		return nil, defaultFileError{err}
	}
	if err != nil {
		return nil, err
	}
	p.file = newWriter(s)
	return p, nil
}

func (p *plan) openStore() (store, error) {
	if !p.spare {
		return newStore(p.config, "")
	}
	folder, err := os.MkdirTemp(control.Folder, fmt.Sprintf("jprof-%d-", os.Getpid()))
	if err != nil {
		return nil, err
	}
	return newStore(p.config, folder)
}

// defaultFileError is a failure to write a file that the user has not named.
type defaultFileError struct{ error }

func (e defaultFileError) Unwrap() error { return e.error }

// isMistake reports whether newPlan has failed because of the options, and not of the machine's state.
func isMistake(err error) bool {
	_, isDefault := errors.AsType[defaultFileError](err)
	_, isUntrusted := errors.AsType[safepath.UntrustedError](err)
	if isDefault || isUntrusted || errors.Is(err, errHangs) {
		return false
	}
	number, _ := errors.AsType[unix.Errno](err)
	switch number {
	case 0, unix.ENOENT, unix.ENOTDIR, unix.EISDIR, unix.EACCES, unix.EPERM, unix.EROFS, unix.ELOOP, unix.ENAMETOOLONG, unix.EINVAL:
		return true
	}
	return false
}

// removeSpare removes a spare file and its folder. Periods that nobody has collected stay.
func (p *plan) removeSpare() {
	if p.spare && p.config.Rotate == 0 {
		_ = os.Remove(p.file.Path())
	}
	if p.spare {
		_ = os.Remove(filepath.Dir(p.file.Path()))
	}
}

// canShare reports whether someone who asks for these options can share this recording.
func (p *plan) canShare(text string) bool {
	wanted, err := options.Parse(text)
	wanted.File, wanted.Duration, wanted.Rotate, wanted.Keep = p.config.File, p.config.Duration, p.config.Rotate, p.config.Keep
	return text == "" || err == nil && reflect.DeepEqual(wanted, p.config)
}

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"

	"jprof/internal/injvm/session"
	"jprof/internal/shared/control"
	"jprof/internal/shared/options"
)

// plan is a recording that has passed every check that can fail for the user's sake.
type plan struct {
	text    string
	config  options.Config
	session *session.Session
	file    store // nil if the profile only travels over the socket
	spare   bool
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
	folder := ""
	if p.spare = to == spareFile && p.config.File == ""; p.spare {
		folder, err = os.MkdirTemp(control.Folder, fmt.Sprintf("jprof-%d-", os.Getpid()))
	}
	if err == nil && to != noFile {
		p.file, err = newStore(p.config, folder)
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

// removeSpare leaves a file that the user has named, and periods that nobody has collected.
func (p *plan) removeSpare() {
	if p.spare && p.config.Rotate == 0 {
		_ = os.Remove(p.file.Path())
	}
	if p.spare {
		_ = os.Remove(filepath.Dir(p.file.Path()))
	}
}

// suits reports whether someone who asks for these options can share this recording.
func (p *plan) suits(text string) bool {
	wanted, err := options.Parse(text)
	wanted.File, wanted.Duration, wanted.Rotate, wanted.Keep = p.config.File, p.config.Duration, p.config.Rotate, p.config.Keep
	return text == "" || err == nil && reflect.DeepEqual(wanted, p.config)
}

package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/google/pprof/profile"

	"jprof/internal/cli/profile/model"
	"jprof/internal/cli/report"
	"jprof/internal/cli/report/display"
	"jprof/internal/cli/report/findings"
	"jprof/internal/cli/target/attach"
	"jprof/internal/shared/control"
	"jprof/internal/shared/output"
)

const summaryRows = 10

// saver writes a running JVM's profile as the calling user.
type saver struct {
	pattern string
	file    *output.File // nil for standard output
}

// prepare checks the file before the JVM is touched.
func (s *saver) prepare(p *attach.Process) (err error) {
	switch {
	case s.pattern == stdout && display.IsTerminal(os.Stdout):
		err = errors.New("a profile is not text; redirect standard output, or name a file with -o")
	case s.pattern == stdout:
	default:
		s.file, err = output.Profile(s.pattern, p.PID)
	}
	return err
}

// checkpoint leaves a failure for save to report.
func (s *saver) checkpoint(p *profile.Profile) {
	if s.file != nil {
		_ = s.file.Update(p.Write)
	}
}

// save writes the profile and prints its top. It may be the only copy, so it goes to a temporary file if the write fails.
func (s *saver) save(p *profile.Profile) error {
	if s.file == nil {
		return local(p.Write(os.Stdout))
	}
	if err := s.file.Write(p.Write); err != nil {
		if spare, spareErr := os.CreateTemp("", "jprof-*.pb.gz"); spareErr == nil {
			if errors.Join(p.Write(spare), spare.Close()) == nil {
				return local(fmt.Errorf("%w; the profile is in %s", err, spare.Name()))
			}
			_ = os.Remove(spare.Name())
		}
		return local(err)
	}
	tell("wrote %s", s.file.Path())
	return local(summarise(p))
}

// saveKept saves the answer to control.Dump or control.Stop.
func (s *saver) saveKept(agent *attach.Agent, reply control.Reply) error {
	p, periods, err := agent.Kept(reply)
	if err != nil {
		return err
	}
	if periods > 0 {
		tell("the recording rotates, and this is what it has kept: %v, from %d of its periods", time.Duration(p.DurationNanos).Round(100*time.Millisecond), periods)
	}
	return s.save(p)
}

// summarise prints a short top, beside the command's output. It changes p.
func summarise(p *profile.Profile) error {
	if traced, err := findings.New(p, findings.Options{Rows: summaryRows}); err == nil {
		return writeText(os.Stderr, traced)
	}
	m, err := model.New(p, model.Selection{})
	if err != nil {
		return err
	}
	return writeText(os.Stderr, report.NewTop(m, model.ByMethod, false, summaryRows))
}

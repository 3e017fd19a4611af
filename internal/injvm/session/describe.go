package session

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"jprof/internal/injvm/export"
	"jprof/internal/injvm/recording"
	"jprof/internal/shared/control"
	"jprof/internal/unwind/frames"
	"jprof/jvmti"
)

// identify names the process. Its arguments may hold secrets, and stay out.
func identify(env jvmti.Env) []string {
	command := env.Property("sun.java.command")
	program, _, _ := strings.Cut(command, " ")
	if path, _, isJar := strings.Cut(command+" ", ".jar "); isJar && path+".jar" == env.Property("java.class.path") {
		program = path + ".jar"
	}
	comments := []string{fmt.Sprintf("pid: %d", os.Getpid())}
	if program != "" {
		comments = append(comments, "program: "+frames.Text(filepath.Base(program)))
	}
	if host, err := os.Hostname(); err == nil {
		comments = append(comments, "host: "+frames.Text(host))
	}
	// A pusher can tell from this whether the id is one of those that it sees.
	return append(comments, "pid-space: "+control.OwnSpace())
}

// moment is where a profile begins or ends.
type moment struct {
	time time.Time
	cost time.Duration
}

func (s *Session) now() moment {
	s.reading.Lock()
	defer s.reading.Unlock()
	return moment{cmp.Or(s.ended, time.Now()), s.threads.cost()}
}

func (s *Session) describe(p *profile.Profile, begin, end moment) {
	s.reading.Lock()
	defer s.reading.Unlock()
	// By the wall clock one period ends just where the next begins, but that clock can be set.
	elapsed, cost := end.time.Sub(begin.time), end.cost-begin.cost
	if byWall := end.time.Round(0).Sub(begin.time); (byWall - elapsed).Abs() < time.Second {
		elapsed = max(byWall, 1)
	}
	p.TimeNanos, p.DurationNanos = begin.time.UnixNano(), int64(elapsed)
	p.Comments = slices.Concat(s.comments, s.engine.Comments(), p.Comments, s.earlier.comments(), []string{
		fmt.Sprintf("cost: %v of CPU on the agent's threads, %.2f%% of a core", cost.Round(10*time.Microsecond), 100*cost.Seconds()/elapsed.Seconds()),
		fmt.Sprintf("memory: %.1f MiB", float64(memoryInUse())/(1<<20)),
	})
}

// Cut ends a period and returns its profile. With keep, the period stays in the whole.
func (s *Session) Cut(keep bool) []byte {
	s.catchUp()
	begin, end := s.begins[recording.Period], s.now()
	s.begins[recording.Period] = end
	if !keep {
		s.begins[recording.Whole] = end
	}
	s.checkpoints = [2]checkpoints{}
	u := s.recording.Cut(keep)
	s.describe(u.Header, begin, end)
	return export.Encode(u)
}

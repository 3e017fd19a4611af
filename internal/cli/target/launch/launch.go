// Package launch runs a command so that every JVM that it starts loads the agent, and gathers
// their profiles. It may import only load.
package launch

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/pprof/profile"

	"jprof/internal/cli/profile/load"
)

// pidLabel tells the JVMs of a merged profile apart.
const pidLabel = "pid"

const profileSuffix = ".pb.gz"

// Launch is one run of a command.
type Launch struct {
	Dir      string   // where each JVM leaves its profile, if New has made it
	Withheld []string // variables of our environment that the command does not get

	agentFlag string
}

// New makes a private folder for the profiles. Options are the agent's, without "file".
func New(options []string) (*Launch, error) {
	temp, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	} else if strings.Contains(temp, ",") {
		return nil, fmt.Errorf("the agent cannot write to %s, because the path has a comma; set TMPDIR to another folder", temp)
	}
	dir, err := os.MkdirTemp(temp, "jprof-run-")
	if err != nil {
		return nil, fmt.Errorf("cannot make a folder for the profiles: %w; set TMPDIR", err)
	}
	// The time keeps two JVMs of a long build apart if they get the same process id.
	l, err := Into(strings.ReplaceAll(dir, "%", "%%")+"/%p.%t"+profileSuffix, options)
	if err != nil {
		_ = os.Remove(dir)
		return nil, err
	}
	l.Dir = dir
	return l, nil
}

// Into gives every JVM the same pattern for its file.
func Into(pattern string, options []string) (*Launch, error) {
	library, err := Library()
	if err != nil {
		return nil, err
	} else if strings.Contains(library, "=") {
		return nil, fmt.Errorf("a JVM cannot load %s, because the path has an equals sign; move jprof", library)
	}
	return &Launch{agentFlag: "-agentpath:" + library + "=" + strings.Join(append(slices.Clone(options), "file="+pattern), ",")}, nil
}

func (l *Launch) environment() []string {
	return slices.DeleteFunc(javaEnvironment(quote(l.agentFlag)), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(l.Withheld, name)
	})
}

// quote makes one word for HotSpot, which knows both kinds of quotes and no escapes.
func quote(word string) string {
	if !strings.ContainsAny(word, " \t\n\v\f\r'\"") {
		return word
	}
	return `"` + strings.ReplaceAll(word, `"`, `"'"'"`) + `"`
}

// Profile merges what the JVMs have written, and counts them. It is nil if none has.
func (l *Launch) Profile() (*profile.Profile, int, error) {
	names, err := fs.Glob(os.DirFS(l.Dir), "*"+profileSuffix)
	if err != nil || len(names) == 0 {
		return nil, 0, err
	}
	var all []*profile.Profile
	for _, name := range names {
		p, err := load.File(filepath.Join(l.Dir, name))
		if err != nil || len(names) == 1 {
			return p, 1, err
		}
		pid, _, _ := strings.Cut(name, ".")
		p.SetLabel(pidLabel, []string{pid})
		all = append(all, p)
	}
	// A JVM lacks the types of an event that it was refused, and those of tracing if it was killed.
	load.Widen(all)
	var sum load.Sum
	var end int64
	for i, p := range all {
		end = max(end, load.End(p))
		if err := sum.Add(names[i], p); err != nil {
			return nil, 0, err
		}
	}
	merged, err := sum.Profile()
	if err != nil {
		return nil, 0, fmt.Errorf("cannot merge the profiles: %w", err)
	}
	merged.DurationNanos = end - merged.TimeNanos // they ran side by side, so their lengths do not add up
	return merged, len(names), nil
}

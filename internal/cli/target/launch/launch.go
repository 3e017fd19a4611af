// Package launch runs a command so that every JVM that it starts loads the agent, and gathers
// their profiles.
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
	"jprof/internal/cli/target/scratch"
)

// pidLabel tells the JVMs of a merged profile apart.
const pidLabel = "pid"

const folderPrefix, profileSuffix = "jprof-run-", ".pb.gz"

// Launch is one run of a command.
type Launch struct {
	Folder   *scratch.Folder // the caller removes it
	Withheld []string        // variables of our environment that the command does not get

	agentFlag string
}

// New has each JVM write its profile to Folder. options are the agent's, without "file". Folder is in
// one of otherPlaces if no temporary folder has room.
func New(options []string, otherPlaces ...string) (*Launch, error) {
	folder, err := scratch.New(folderPrefix, otherPlaces...)
	if err != nil {
		return nil, err
	}
	// The time keeps two JVMs of a long build apart if they get the same process id.
	return newLaunch(folder, strings.ReplaceAll(folder.Path, "%", "%%")+"/%p.%t"+profileSuffix, options)
}

// Into gives every JVM the same pattern for its file. Folder then holds at most a copy of the agent.
func Into(pattern string, options []string, otherPlaces ...string) (*Launch, error) {
	folder, err := scratch.New(folderPrefix, otherPlaces...)
	if err != nil {
		return nil, err
	}
	return newLaunch(folder, pattern, options)
}

func newLaunch(folder *scratch.Folder, pattern string, options []string) (*Launch, error) {
	library, err := Library()
	if err == nil {
		library = folder.Offer(library)
	}
	if err == nil && strings.Contains(library, "=") {
		err = fmt.Errorf("a JVM cannot load %s, because the path has an equals sign; move jprof", library)
	}
	if err != nil {
		folder.Remove()
		return nil, err
	}
	return &Launch{Folder: folder, agentFlag: "-agentpath:" + library + "=" + strings.Join(append(slices.Clone(options), "file="+pattern), ",")}, nil
}

func (l *Launch) environment() []string {
	return slices.DeleteFunc(javaEnvironment(quote(l.agentFlag)), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(l.Withheld, name)
	})
}

// quote makes one word for HotSpot, which accepts both kinds of quotes and no escapes.
func quote(word string) string {
	if !strings.ContainsAny(word, " \t\n\v\f\r'\"") {
		return word
	}
	return `"` + strings.ReplaceAll(word, `"`, `"'"'"`) + `"`
}

// Profile merges what the JVMs have written, and counts them. It is nil if none has.
func (l *Launch) Profile() (*profile.Profile, int, error) {
	names, err := fs.Glob(os.DirFS(l.Folder.Path), "*"+profileSuffix)
	if err != nil || len(names) == 0 {
		return nil, 0, err
	}
	var all []*profile.Profile
	for _, name := range names {
		p, err := l.read(name)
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

func (l *Launch) read(name string) (p *profile.Profile, err error) {
	file, err := l.Folder.Open(name)
	var data []byte
	if err == nil {
		data, err = load.Contents(file, load.MaxBytes)
	}
	if err == nil {
		p, err = load.Parse(data)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", filepath.Join(l.Folder.Path, name), err)
	}
	return p, nil
}

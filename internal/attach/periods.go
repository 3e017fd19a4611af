package attach

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"

	"github.com/google/pprof/profile"

	"jprof/internal/control"
	"jprof/internal/kind"
	"jprof/internal/load"
	"jprof/internal/output"
)

// Kept gives the profile in an answer to control.Dump or control.Stop. If the recording rotates, that is
// one period, and it adds the earlier ones that are still on disk. It counts the periods, or gives 0.
func (a *Agent) Kept(reply control.Reply) (whole *profile.Profile, periods int, err error) {
	latest := output.PeriodOf(reply.Status.File)
	if whole, err = ProfileOf(reply); err != nil || latest.Recording == "" {
		return whole, 0, err
	}
	comments, batch := whole.Comments, []*profile.Profile{whole}
	folder, err := a.Folder(path.Dir(reply.Status.File))
	if errors.Is(err, fs.ErrNotExist) { // a pusher has sent all
		return whole, 1, nil
	} else if err != nil {
		return nil, 0, err
	}
	defer folder.Close()
	names, err := folder.Names()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, 0, err
	}
	// There may be thousands, so few are in memory at once.
	merge := func() error {
		whole, err = profile.Merge(batch)
		batch = append(batch[:0], whole)
		return err
	}
	pending := 0
	for _, name := range names {
		if p := output.PeriodOf(name); p.Recording != latest.Recording || p.Number >= latest.Number || p.Unfinished {
			continue
		}
		p, err := readPeriod(folder, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, 0, err
		}
		kind.DropLevels(p)
		const enough = 50_000
		if batch, periods, pending = append(batch, p), periods+1, pending+len(p.Sample); pending > max(enough, len(whole.Sample)) {
			if pending = 0; merge() != nil {
				return nil, 0, fmt.Errorf("%s is not of this recording", name)
			}
		}
	}
	if err := merge(); err != nil {
		return nil, 0, fmt.Errorf("cannot merge the periods in %s: %w", folder.Path, err)
	}
	whole.Comments = comments
	return whole, periods + 1, nil
}

func readPeriod(folder *Folder, name string) (*profile.Profile, error) {
	file, err := folder.Open(name, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	data, err := load.Contents(file, load.MaxBytes)
	var p *profile.Profile
	if err == nil {
		p, err = load.Parse(data)
	}
	return p, folder.Describe("read", name, err)
}

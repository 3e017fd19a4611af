package attach

import (
	"errors"
	"io/fs"
	"os"
	"path"

	"github.com/google/pprof/profile"

	"jprof/internal/cli/profile/load"
	"jprof/internal/shared/control"
	"jprof/internal/shared/output"
)

// Kept gives the profile in an answer to control.Dump or control.Stop. If the recording rotates, that is
// one period, and it adds the earlier ones that are still on disk. It counts the periods, or gives 0.
func (a *Agent) Kept(reply control.Reply) (_ *profile.Profile, periods int, err error) {
	last, err := ProfileOf(reply)
	if err != nil || !output.IsPeriod(reply.Status.File) {
		return last, 0, err
	}
	folder, err := a.Folder(path.Dir(reply.Status.File))
	var names []string
	if err == nil {
		defer folder.Close()
		names, err = folder.Names()
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) { // a pusher may have sent all, and removed it
		return nil, 0, err
	}
	var sum load.Sum
	_ = sum.Add("the last period", last) // the first always fits
	latest, comments := output.PeriodOf(reply.Status.File), last.Comments
	for _, name := range names {
		if p := output.PeriodOf(name); p.Recording != latest.Recording || p.Number >= latest.Number || p.Unfinished {
			continue
		}
		p, err := readPeriod(folder, name)
		if err == nil {
			periods, err = periods+1, sum.Add(name, p)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, 0, err
		}
	}
	whole, err := sum.Profile()
	if err != nil {
		return nil, 0, err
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

package output

import (
	"cmp"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"jprof/internal/shared/descriptors"
)

// PartSuffix follows the name of a period that is not finished.
const PartSuffix = ".part"

// Series is a folder of profiles, one for each period, that stays within a size.
type Series struct {
	stem    string // absolute
	members *regexp.Regexp
	tag     uint16 // tells apart recordings that begin in the same second under the same process id
	number  int
	name    string // of the period in progress

	keep    int64
	unseen  int64    // bytes written since the folder was last measured
	waiting []period // that could not be written yet
}

type period struct {
	path    string
	content []byte
}

// NewSeries prepares the files of a rotating recording. Their names begin as Profile expands pattern.
// Together with those that other processes have made from the same pattern, they take at most keep bytes.
func NewSeries(pattern string, pid int, keep int64) (*Series, error) {
	pattern = strings.TrimSuffix(cmp.Or(pattern, "profile-%p"), suffix)
	if info, err := os.Stat(pattern); strings.HasSuffix(pattern, "/") || err == nil && info.IsDir() {
		pattern = filepath.Join(pattern, "profile-%p")
	}
	stem, err := filepath.Abs(expand(pattern, pid))
	if err != nil {
		return nil, describe(pattern, err)
	}
	anyRun := strings.NewReplacer("%%", "%", "%p", `\d+`, "%t", `\d{8}-\d{6}`).Replace(regexp.QuoteMeta(strings.ToValidUTF8(filepath.Base(pattern), "\uFFFD")))
	s := &Series{
		stem: stem, tag: uint16(rand.Uint32()), keep: keep, unseen: keep,
		members: regexp.MustCompile(`^` + anyRun + `-\d{8}T\d{6}Z-[0-9a-f]{4}-\d{6,}\.pb\.gz(\.part)?$`),
	}
	s.next()
	_, err = New(s.Part())
	return s, err
}

func (s *Series) next() {
	s.number++
	s.name = fmt.Sprintf("%s-%s-%04x-%06d%s", s.stem, time.Now().UTC().Format("20060102T150405Z"), s.tag, s.number, suffix)
}

// Path is the name that the period in progress will have.
func (s *Series) Path() string { return s.name }

// Part is where that period is kept until then.
func (s *Series) Part() string { return s.name + PartSuffix }

// Update replaces the period in progress.
func (s *Series) Update(content []byte) error { return writeNew(s.Part(), content) }

// Finish ends the period. One that cannot be written waits in memory for the next call.
func (s *Series) Finish(content []byte) error {
	const mostWaiting = 16 << 20
	s.waiting = append(s.waiting, period{s.name, content})
	s.next()
	for size, i := 0, len(s.waiting)-1; i >= 0; i-- {
		if size += len(s.waiting[i].content); size > mostWaiting && i < len(s.waiting)-1 {
			s.waiting = slices.Delete(s.waiting, 0, i+1)
			break
		}
	}
	for len(s.waiting) > 0 {
		p := s.waiting[0]
		s.makeRoom(int64(len(p.content)))
		// By way of the part, so that no reader ever finds the period twice.
		if err := writeNew(p.path+PartSuffix, p.content); err != nil {
			return err
		}
		if err := os.Rename(p.path+PartSuffix, p.path); err != nil {
			return describe(filepath.Dir(p.path), err)
		}
		s.waiting = slices.Delete(s.waiting, 0, 1)
	}
	return nil
}

// writeNew names only the folder in its error, so that a lasting fault has one message.
func writeNew(path string, content []byte) error {
	f := &File{Path: path, folder: filepath.Dir(path)}
	return describe(f.folder, f.replace(Bytes(content), true))
}

// makeRoom deletes the oldest files. A folder may have thousands, so it leaves some slack, and
// looks again only when that is used up.
func (s *Series) makeRoom(needed int64) {
	slack := s.keep / 64
	if s.unseen += needed; s.unseen <= slack {
		return
	}
	s.unseen = 0
	folder := filepath.Dir(s.stem)
	var entries []fs.DirEntry
	_ = descriptors.Ensure(func() (err error) {
		entries, err = os.ReadDir(folder)
		return err
	})
	var files []fs.FileInfo
	for _, e := range entries {
		if !s.members.MatchString(e.Name()) {
			continue
		}
		if info, err := e.Info(); err == nil {
			files, needed = append(files, info), needed+info.Size()
		}
	}
	slices.SortStableFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, f := range files {
		if needed <= s.keep-slack {
			return
		}
		_ = os.Remove(filepath.Join(folder, f.Name()))
		needed -= f.Size()
	}
}

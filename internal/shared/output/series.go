package output

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// PartSuffix follows the name of a period that is not finished.
const PartSuffix = ".part"

// Series is a folder of profiles, one for each period, that stays within a size. Only Flush touches the
// file system, and the other methods may be called while it runs.
type Series struct {
	stem    string // absolute
	members *regexp.Regexp
	tag     uint16 // tells apart recordings that begin in the same second under the same process id
	keep    int64
	unseen  int64 // bytes written since the folder was last measured

	mu      sync.Mutex
	number  int
	name    string   // of the period in progress
	partial []byte   // its content, if that is not written yet
	waiting []period // finished, and not written yet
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
func (s *Series) Path() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.name
}

// Part is where that period is kept until then.
func (s *Series) Part() string { return s.Path() + PartSuffix }

// Update sets the content of the period in progress.
func (s *Series) Update(content []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.partial = content
}

// Finish ends the period in progress. Finished periods wait in memory until a Flush has written them;
// past a limit, the oldest are dropped.
func (s *Series) Finish(content []byte) {
	const mostWaiting = 16 << 20
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting, s.partial = append(s.waiting, period{s.name, content}), nil
	s.next()
	size := len(content)
	for i := len(s.waiting) - 2; i >= 0; i-- {
		size += len(s.waiting[i].content)
		if size > mostWaiting {
			s.waiting = slices.Delete(s.waiting, 0, i+1)
			break
		}
	}
}

// Flush writes the finished periods, oldest first, and then the one in progress. Only one goroutine
// at a time may call it.
func (s *Series) Flush() error {
	for {
		p, finished := s.nextToWrite()
		if !finished && p.content == nil {
			return nil
		}
		// The error names only the folder, so that a lasting fault has one message.
		err := inFolder(filepath.Dir(s.stem), func(folder string) error { return s.write(folder, p, finished) })
		if err != nil || !finished {
			return describe(filepath.Dir(s.stem), err)
		}
		s.mu.Lock()
		s.waiting = slices.DeleteFunc(s.waiting, func(other period) bool { return other.path == p.path })
		s.mu.Unlock()
	}
}

func (s *Series) nextToWrite() (p period, finished bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.waiting) > 0 {
		return s.waiting[0], true
	}
	p = period{s.name, s.partial}
	s.partial = nil
	return p, false
}

// write takes a finished period by way of its part too, so that no reader ever finds it twice.
func (s *Series) write(folder string, p period, finished bool) error {
	if finished {
		if err := s.makeRoom(folder, int64(len(p.content))); errors.Is(err, unix.EMFILE) {
			return err
		}
	}
	part := &File{path: p.path + PartSuffix, folder: folder}
	if err := part.writeAndRename(Bytes(p.content), finished); err != nil || !finished {
		return err
	}
	return os.Rename(part.at(filepath.Base(part.path)), part.at(filepath.Base(p.path)))
}

// makeRoom deletes the oldest files. A folder may have thousands, so it leaves some slack, and
// looks again only when that is used up.
func (s *Series) makeRoom(folder string, needed int64) error {
	slack := s.keep / 64
	s.unseen += needed
	if s.unseen <= slack {
		return nil
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	s.unseen = 0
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
			break
		}
		_ = os.Remove(filepath.Join(folder, f.Name()))
		needed -= f.Size()
	}
	return nil
}

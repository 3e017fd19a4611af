package spool

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"jprof/internal/cli/push/part"
	"jprof/internal/cli/target/attach"
)

const lockName = ".jprof-push"

// done is the position of a period that needs nothing more.
var done = part.Position{Samples: -1}

// ErrTaken is the result of opening a folder that another pusher is working on.
var ErrTaken = errors.New("another jprof push is sending its profiles")

// ledger remembers how much of each period one destination has acknowledged. Its file grows by a
// line for each acknowledgement.
type ledger struct {
	folder     *attach.Folder
	name       string
	lock, file *os.File
	positions  map[string]part.Position
	lines      int
}

func ledgerName(destination string) string {
	return fmt.Sprintf("%s-%08x", lockName, crc32.ChecksumIEEE([]byte(destination)))
}

// openLedger locks one byte for the destination. A pusher that removes files must be the only one, and
// locks every byte.
func openLedger(folder *attach.Folder, o Options) (l *ledger, err error) {
	l = &ledger{folder: folder, name: ledgerName(o.Destination)}
	if l.lock, err = folder.Open(lockName, os.O_RDWR|os.O_CREATE); err != nil {
		return nil, fmt.Errorf("%w; push keeps its progress in the folder, so it must be able to write there", err)
	}
	span := unix.Flock_t{Type: unix.F_WRLCK}
	if !o.Remove {
		span.Start, span.Len = int64(crc32.ChecksumIEEE([]byte(o.Destination))), 1
	}
	// On a file system without locks, pushers work but do not exclude each other.
	if err = unix.FcntlFlock(l.lock.Fd(), unix.F_OFD_SETLK, &span); errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
		err = fmt.Errorf("cannot use %s: %w", folder.Path, ErrTaken)
	} else if l.positions, err = readLedger(folder, l.name); err == nil {
		err = l.rewrite()
	}
	if err != nil {
		_ = l.lock.Close()
	}
	return l, err
}

func readLedger(folder *attach.Folder, name string) (map[string]part.Position, error) {
	const largest = 256 << 20
	file, err := folder.Open(name, os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return map[string]part.Position{}, nil
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return parseLedger(io.LimitReader(file, largest)), nil
}

func ledgerLine(name string, position part.Position) string {
	return fmt.Sprintf("%d/%d %q\n", position.Samples, position.Parts, name)
}

// parseLedger skips a line that a crash has cut short. That part is then sent again.
func parseLedger(r io.Reader) map[string]part.Position {
	positions := map[string]part.Position{}
	for lines := bufio.NewScanner(r); lines.Scan(); {
		numbers, quoted, _ := strings.Cut(lines.Text(), " ")
		name, err := strconv.Unquote(quoted)
		position := part.Position{Parts: 1} // older ledgers do not count parts, whose times were all the first's
		if count, _ := fmt.Sscanf(numbers, "%d/%d", &position.Samples, &position.Parts); err != nil || count == 0 {
			continue
		}
		if position.Samples == done.Samples {
			positions[name] = done
		} else if position.Samples >= 0 {
			positions[name] = position
		}
	}
	return positions
}

// rewrite makes a new file, so that we never write to one that someone else has put there.
func (l *ledger) rewrite() error {
	var text bytes.Buffer
	for name, position := range l.positions {
		text.WriteString(ledgerLine(name, position))
	}
	temporary := l.name + ".tmp"
	_ = l.folder.Remove(temporary)
	file, err := l.folder.Open(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND)
	if err != nil {
		return err
	}
	if _, err = text.WriteTo(file); err == nil {
		err = l.folder.Use(func(at func(string) string) error { return os.Rename(at(temporary), at(l.name)) })
	}
	// On a full disk the old file stays as it is, and sending goes on: that may be what makes room.
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
		_, _ = file.Close(), l.folder.Remove(temporary)
		return nil
	} else if err != nil {
		_ = file.Close()
		return l.folder.Describe("write", l.name, err)
	}
	_ = l.file.Close()
	l.file, l.lines = file, len(l.positions)
	return nil
}

func (l *ledger) set(name string, position part.Position) error {
	const slack = 1000
	l.positions[name] = position
	l.lines++
	if l.file == nil || l.lines > 2*len(l.positions)+slack {
		return l.rewrite()
	}
	_, err := l.file.WriteString(ledgerLine(name, position))
	if err != nil { // half a line would spoil the next
		_, l.file = l.file.Close(), nil
	}
	return l.folder.Describe("write", l.name, err)
}

// close removes the files too, if nobody will need them.
func (l *ledger) close(remove bool) {
	if remove {
		_, _ = l.folder.Remove(l.name), l.folder.Remove(lockName)
	}
	_, _ = l.file.Close(), l.lock.Close()
}

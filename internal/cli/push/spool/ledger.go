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

	"jprof/internal/cli/target/attach"
)

const (
	lockName = ".jprof-push"
	done     = -1 // the position of a period that needs nothing more
)

// ErrTaken is the result of opening a folder that another pusher is working on.
var ErrTaken = errors.New("another jprof push is sending its profiles")

// ledger remembers how much of each period one destination has acknowledged. Its file begins with a
// claim, and grows by a line for each acknowledgement.
type ledger struct {
	folder      *attach.Folder
	name, claim string
	lock, file  *os.File
	positions   map[string]int
	lines       int
}

func ledgerName(destination string) string {
	return fmt.Sprintf("%s-%08x", lockName, crc32.ChecksumIEEE([]byte(destination)))
}

// openLedger locks one byte for the destination. Who removes files must be alone, and locks all.
func openLedger(folder *attach.Folder, o Options) (l *ledger, err error) {
	l = &ledger{folder: folder, name: ledgerName(o.Destination), claim: o.Claim}
	if l.lock, err = folder.Open(lockName, os.O_RDWR|os.O_CREATE); err != nil {
		return nil, fmt.Errorf("%w; push keeps its progress in the folder, so it must be able to write there", err)
	}
	span := unix.Flock_t{Type: unix.F_WRLCK}
	if !o.Remove {
		span.Start, span.Len = int64(crc32.ChecksumIEEE([]byte(o.Destination))), 1
	}
	// On a file system without locks, pushers are only not exclusive.
	if err = unix.FcntlFlock(l.lock.Fd(), unix.F_OFD_SETLK, &span); errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
		err = fmt.Errorf("cannot use %s: %w", folder.Path, ErrTaken)
	} else if _, l.positions, err = readLedger(folder, l.name); err == nil {
		err = l.rewrite()
	}
	if err != nil {
		_ = l.lock.Close()
	}
	return l, err
}

func readLedger(folder *attach.Folder, name string) (claim string, positions map[string]int, err error) {
	const largest = 256 << 20
	file, err := folder.Open(name, os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) {
		return "", map[string]int{}, nil
	} else if err != nil {
		return "", nil, err
	}
	defer func() { _ = file.Close() }()
	claim, positions = parseLedger(io.LimitReader(file, largest))
	return claim, positions, nil
}

// parseLedger skips what a crash has cut short. That part is then sent again.
func parseLedger(r io.Reader) (claim string, positions map[string]int) {
	positions = map[string]int{}
	for lines := bufio.NewScanner(r); lines.Scan(); {
		word, quoted, _ := strings.Cut(lines.Text(), " ")
		text, err := strconv.Unquote(quoted)
		if position, numberErr := strconv.Atoi(word); err == nil && numberErr == nil && position >= done {
			positions[text] = position
		} else if err == nil && word == "claim" {
			claim = text
		}
	}
	return claim, positions
}

// rewrite makes a new file, so that we never write to one that someone else has put there.
func (l *ledger) rewrite() error {
	text := bytes.NewBufferString(fmt.Sprintf("claim %q\n", l.claim))
	for name, position := range l.positions {
		fmt.Fprintf(text, "%d %q\n", position, name)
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

func (l *ledger) set(name string, position int) error {
	const slack = 1000
	l.positions[name] = position
	if l.lines++; l.file == nil || l.lines > 2*len(l.positions)+slack {
		return l.rewrite()
	}
	_, err := fmt.Fprintf(l.file, "%d %q\n", position, name)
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

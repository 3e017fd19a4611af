package spool

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"jprof/internal/cli/target/attach"
)

func open(t testing.TB, dir string) *Spool {
	folder, err := attach.OpenFolder(dir)
	if err != nil {
		t.Fatal(err)
	}
	s, err := Open(folder, Options{Destination: "there", Claim: "a\nb"})
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestLedgerFollowsTheFolder(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	name := func(i int) string {
		return filepath.Join(dir, fmt.Sprintf("a \"b\"\n-20270102T030405Z-00ab-%06d.pb.gz", i))
	}
	const periods, kept = 1500, 3
	for i := range periods {
		_ = os.Remove(name(i - kept))
		if err := os.WriteFile(name(i), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		waiting, err := s.Waiting(true)
		if err != nil || len(waiting) != 1 || waiting[0].Advance(7) != nil || i < periods-1 && waiting[0].Finish(true) != nil {
			t.Fatalf("%d periods wait: %v", len(waiting), err)
		}
	}
	if s.Close(); s.ledger.lines > periods {
		t.Errorf("the ledger has %d lines", s.ledger.lines)
	}
	s = open(t, dir)
	defer s.Close()
	if waiting, _ := s.Waiting(false); len(waiting) != 1 || waiting[0].Position != 7 || ClaimOf(s.folder, "there") != "a\nb" {
		t.Errorf("after a restart, %v wait", waiting)
	}
}

// Whatever is read from a ledger, even one that is cut short, can be written and read again.
func FuzzLedger(f *testing.F) {
	f.Add("claim \"x\"\n12 \"a\"\n-1 \"b\"\n", 14)
	f.Fuzz(func(t *testing.T, text string, cut int) {
		cut = int(uint(cut) % uint(len(text)+1))
		_, part := parseLedger(strings.NewReader(text[:cut]))
		var again strings.Builder
		for name, position := range part {
			if position < done {
				t.Errorf("%q is at %d", name, position)
			}
			fmt.Fprintf(&again, "%d %q\n", position, name)
		}
		if _, reread := parseLedger(strings.NewReader(again.String())); len(text) < 1000 && !maps.Equal(part, reread) {
			t.Errorf("%v comes back as %v", part, reread)
		}
	})
}

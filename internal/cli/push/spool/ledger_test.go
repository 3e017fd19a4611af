package spool

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"jprof/internal/cli/push/part"
	"jprof/internal/cli/target/attach"
)

func open(t testing.TB, dir string) *Spool {
	folder, err := attach.OpenFolder(dir)
	if err != nil {
		t.Fatal(err)
	}
	s, err := Open(folder, Options{Destination: "there"})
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
		if err != nil || len(waiting) != 1 || waiting[0].Advance(part.Position{Samples: 7, Parts: 2}) != nil || i < periods-1 && waiting[0].Finish(true) != nil {
			t.Fatalf("%d periods wait: %v", len(waiting), err)
		}
	}
	s.Close()
	if s.ledger.lines > periods {
		t.Errorf("the ledger has %d lines", s.ledger.lines)
	}
	s = open(t, dir)
	defer s.Close()
	if waiting, _ := s.Waiting(false); len(waiting) != 1 || waiting[0].Position != (part.Position{Samples: 7, Parts: 2}) {
		t.Errorf("after a restart, %v wait", waiting)
	}
}

func TestLedgerWithoutCountsOfParts(t *testing.T) {
	got := parseLedger(strings.NewReader("claim \"x\"\n12 \"a\"\n-1 \"b\"\n"))
	if want := (map[string]part.Position{"a": {Samples: 12, Parts: 1}, "b": done}); !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

// Whatever is read from a ledger, even one that is cut short, can be written and read again.
func FuzzLedger(f *testing.F) {
	f.Add("claim \"x\"\n12/3 \"a\"\n-1 \"b\"\n", 14)
	f.Fuzz(func(t *testing.T, text string, cut int) {
		cut = int(uint(cut) % uint(len(text)+1))
		positions := parseLedger(strings.NewReader(text[:cut]))
		var again strings.Builder
		for name, position := range positions {
			if position.Samples < done.Samples {
				t.Errorf("%q is at %d", name, position)
			}
			again.WriteString(ledgerLine(name, position))
		}
		if reread := parseLedger(strings.NewReader(again.String())); len(text) < 1000 && !maps.Equal(positions, reread) {
			t.Errorf("%v comes back as %v", positions, reread)
		}
	})
}

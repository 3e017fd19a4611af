package load

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"google.golang.org/protobuf/encoding/protowire"
	"pgregory.net/rapid"

	"jprof/internal/cli/profile/collapsed"
	"jprof/internal/cli/profile/model"
	"jprof/internal/shared/wire"
	"jprof/internal/testutil/reporttest"
	"jprof/internal/testutil/seeded"
)

const stacks = "main;Счёт.итог 7\nmain;計算.合計;😀 name 5\n"

func gzipped(t testing.TB, data []byte) []byte {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	if _, err := w.Write(data); errors.Join(err, w.Close()) != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func pprofBytes(t testing.TB) []byte {
	var b bytes.Buffer
	if err := reporttest.Profile(reporttest.Stack{Frames: []string{"a@A.java:1", "b > c", "[lost]"}, Periods: 3, Thread: "main"}).WriteUncompressed(&b); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

func collapse(t reporttest.Failer, m *model.Profile) string {
	var b strings.Builder
	if err := collapsed.Write(&b, m); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func reread(t reporttest.Failer, data string) string {
	p, err := Parse([]byte(data))
	if err != nil {
		t.Fatal(err)
	}
	return collapse(t, reporttest.Model(t, p))
}

func TestCollapsedAsPeopleSaveIt(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(stacks)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"plain":          stacks,
		"CRLF":           strings.ReplaceAll(stacks, "\n", "\r\n"),
		"CR":             strings.ReplaceAll(stacks, "\n", "\r"),
		"no last end":    strings.TrimSpace(stacks),
		"BOM":            "\ufeff" + stacks,
		"joined BOMs":    "\ufeff" + strings.ReplaceAll(stacks, "\n", "\n\ufeff"),
		"UTF-16":         utf16,
		"blank lines":    "\n \t\n" + strings.ReplaceAll(stacks, "\n", "\n\n"),
		"comment":        "# made on day 3\n" + stacks,
		"spaces":         strings.NewReplacer(";", " ; ", " 7", "\t7  ", " 5", "\u00a0 5").Replace(stacks),
		"empty frames":   strings.NewReplacer("main;", ";main;;", " 7", "; 7").Replace(stacks),
		"repeated stack": strings.Replace(stacks, " 7", " 3\nmain;Счёт.итог 4", 1),
		"kind suffixes":  strings.NewReplacer("main", "main_[j]", "合計", "合計_[i]", "name", "name_[k]").Replace(stacks),
		"gzip":           string(gzipped(t, []byte(stacks))),
	} {
		t.Run(name, func(t *testing.T) {
			if got := reread(t, text); got != stacks {
				t.Errorf("got %q, want %q", got, stacks)
			}
		})
	}
}

func TestCollapsedKeepsAnyNameInItsPlace(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		name := rapid.StringOfN(rapid.RuneFrom([]rune("a1 ;#\n\r\t\x00\x1b\u2028\u202e😀")), 1, 6, -1)
		stack := reporttest.Stack{Frames: rapid.SliceOfN(name, 1, 4).Draw(t, "frames"), Periods: rapid.Int64Range(1, 99).Draw(t, "periods")}
		p, err := Parse([]byte(collapse(t, reporttest.Model(t, reporttest.Profile(stack)))))
		if err != nil || len(p.Sample) != 1 || len(p.Sample[0].Location) != len(stack.Frames) || p.Sample[0].Value[0] != stack.Periods*reporttest.Period {
			t.Fatalf("read back %v, %v", p, err)
		}
	})
}

func TestBadInputNamesItsCause(t *testing.T) {
	raw := pprofBytes(t)
	packed := gzipped(t, raw)
	flipped := bytes.Clone(packed)
	flipped[len(flipped)-6] ^= 1
	deep := protowire.AppendBytes([]byte{1<<3 | 2}, bytes.Repeat([]byte{1}, model.MaxDepth+1))
	for name, c := range map[string]struct{ data, want string }{
		"empty":            {"", "empty"},
		"empty gzip":       {string(gzipped(t, nil)), "empty"},
		"blank":            {"\n\n", "no stacks"},
		"cut gzip":         {string(packed[:len(packed)/2]), "truncated"},
		"flipped bit":      {string(flipped), "damaged"},
		"image":            {"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR", "neither a pprof profile nor collapsed"},
		"flight recording": {"FLR\x00\x00\x02\x00\x01", "neither a pprof profile nor collapsed"},
		"page":             {"<!DOCTYPE html>\n<html>", `line 1: it ends in "html>"`},
		"cut line":         {"a;b 1\r\n\r\na;c", `line 3: it ends in "a;c"`},
		"separator":        {"a;b 1,234", `"1,234", not in a count`},
		"negative":         {"a;b -3", `"-3", not in a count`},
		"two counts":       {"a;b 1 2\na;c 3 4", "two counts"},
		"deep line":        {strings.Repeat("a;", model.MaxDepth) + "a 1", "too large"},
		"long line":        {strings.Repeat("a", 17<<20), "not in a count"},
		"deep sample":      {string(protowire.AppendBytes([]byte{wire.SampleField<<3 | 2}, deep)), "too large"},
		"many samples":     {strings.Repeat("\x12\x00", maxRecords+1), "too large"},
	} {
		if _, err := Parse([]byte(c.data)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestNoCutOfAGzippedProfileIsRead(t *testing.T) {
	packed := gzipped(t, pprofBytes(t))
	for size := 2; size < len(packed); size++ {
		if _, err := Parse(packed[:size]); !errors.Is(err, errTruncated) {
			t.Errorf("the first %d of %d bytes gave %v", size, len(packed), err)
		}
	}
}

func TestBombCostsNoMemory(t *testing.T) {
	const member = 16 << 20
	bomb := bytes.Repeat(gzipped(t, make([]byte, member)), 4*MaxBytes/member)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := Parse(bomb)
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, errTooLarge) || used > 4<<20 {
		t.Errorf("got %v after allocating %d bytes", err, used)
	}
}

func TestOversizedFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "heap.hprof")
	if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, MaxBytes+1)); err != nil {
		t.Fatal(err)
	}
	if _, err := File(path); !errors.Is(err, errTooLarge) {
		t.Errorf("got %v", err)
	}
}

// Whatever is accepted is a valid profile, and one that can be modelled and written.
func FuzzParse(f *testing.F) {
	f.Add([]byte(stacks))
	f.Add([]byte("\ufeff;a_[j];b_[i];;c_[k] 1\r"))
	f.Add(pprofBytes(f))
	f.Add(gzipped(f, pprofBytes(f)))
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := Parse(data)
		if err != nil {
			return
		}
		if err := p.CheckValid(); err != nil {
			t.Fatal(err)
		}
		if m, err := model.New(p, model.Selection{}); err == nil && m.CheckAreas() == nil {
			if err := collapsed.Write(io.Discard, m); err != nil {
				t.Fatal(err)
			}
		}
	})
}

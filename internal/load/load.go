// Package load reads profiles, as pprof or as collapsed stacks, gzipped or not, and merges them. It
// refuses what is broken or too large before spending memory on it. It may import only model and
// collapsed.
package load

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/google/pprof/profile"
	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"jprof/internal/collapsed"
)

// Stdin is the name of standard input.
const Stdin = "-"

// MaxBytes limits a file, before and after decompression.
const MaxBytes = 1 << 30

var (
	errTooLarge  = fmt.Errorf("it is too large: the limit is %d GiB, uncompressed", MaxBytes>>30)
	errTruncated = errors.New("it is truncated; copy it again, or wait until it has been written")
	errForeign   = errors.New("it is neither a pprof profile nor collapsed stacks")
)

// Files reads profiles and merges them.
func Files(paths ...string) (*profile.Profile, error) {
	profiles := make([]*profile.Profile, len(paths))
	for i, path := range paths {
		var err error
		if profiles[i], err = File(path); err != nil {
			return nil, err
		}
		if first, this := typesOf(profiles[0]), typesOf(profiles[i]); first != this {
			return nil, fmt.Errorf("cannot merge %s, which has %s, with %s, which has %s", paths[0], first, path, this)
		}
	}
	if len(profiles) == 1 {
		return profiles[0], nil
	}
	return profile.Merge(profiles)
}

func typesOf(p *profile.Profile) string {
	var types []string
	for _, t := range p.SampleType {
		types = append(types, t.Type+"/"+t.Unit)
	}
	return fmt.Sprintf("%s (period %s/%s)", strings.Join(types, " "), p.PeriodType.Type, p.PeriodType.Unit)
}

// File reads one profile.
func File(path string) (*profile.Profile, error) {
	data, err := read(path)
	var p *profile.Profile
	if err == nil {
		p, err = Parse(data)
	}
	if err == nil {
		return p, nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if path == Stdin {
		path = "standard input"
	}
	return nil, fmt.Errorf("cannot read %s: %w", path, err)
}

func read(path string) ([]byte, error) {
	f := os.Stdin
	if path != Stdin {
		var err error
		if f, err = os.Open(path); err != nil {
			return nil, err
		}
		defer func() { _ = f.Close() }()
	}
	if info, err := f.Stat(); err == nil && info.Size() > MaxBytes {
		return nil, errTooLarge
	}
	return io.ReadAll(io.LimitReader(f, MaxBytes+1))
}

// Parse reads the contents of a file.
func Parse(data []byte) (p *profile.Profile, err error) {
	if len(data) > MaxBytes {
		return nil, errTooLarge
	}
	if bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		if data, err = gunzip(data); err != nil {
			return nil, err
		}
	}
	if len(data) == 0 {
		return nil, errors.New("it is empty")
	}
	// Every pprof file has some of these bytes near its start, as tags and lengths. No text has.
	if strings.ContainsAny(asText(data[:min(len(data), 512)]), "\x00\x01\x02\x08\x10\x12") {
		return parsePprof(data)
	}
	if p, err = collapsed.Read(asText(data)); err != nil {
		return nil, fmt.Errorf("as collapsed stacks, %w", err)
	}
	return p, nil
}

func asText(data []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data) // bad bytes become U+FFFD
	return string(text)
}

// gunzip measures first, so that a bomb costs no memory.
func gunzip(packed []byte) ([]byte, error) {
	size, err := inflate(io.Discard, packed)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errTruncated
	case err != nil:
		return nil, fmt.Errorf("it is damaged: %w", err)
	case size > MaxBytes:
		return nil, errTooLarge
	}
	data := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	_, err = inflate(data, packed)
	return data.Bytes(), err
}

func inflate(w io.Writer, packed []byte) (int64, error) {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return 0, err
	}
	return io.Copy(w, io.LimitReader(r, MaxBytes+1))
}

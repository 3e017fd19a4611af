// Package load reads profiles, as pprof or as collapsed stacks, gzipped or not, and merges them. It
// refuses what is broken or too large before spending memory on it. It is the CLI's only reader.
package load

import (
	"bytes"
	"encoding/binary"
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

	"jprof/internal/cli/profile/collapsed"
	"jprof/internal/cli/profile/model"
)

// Stdin is the name of standard input.
const Stdin = "-"

var (
	errTooLarge      = errors.New("it is too large")
	errTruncated     = errors.New("it is truncated; copy it again, or wait until it has been written")
	errUnknownFormat = errors.New("it is neither a pprof profile nor collapsed stacks")
)

// Files reads profiles and merges them.
func Files(paths ...string) (*profile.Profile, error) {
	var sum Sum
	for _, path := range paths {
		p, err := File(path)
		if err == nil {
			err = sum.Add(path, p)
		}
		if err != nil {
			return nil, err
		}
	}
	return sum.Profile()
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
	if path == Stdin {
		return io.ReadAll(io.LimitReader(os.Stdin, MaxBytes+1))
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return Contents(f, MaxBytes)
}

// Contents reads a file and closes it.
func Contents(f *os.File, limit int64) ([]byte, error) {
	defer func() { _ = f.Close() }()
	var data bytes.Buffer
	if info, err := f.Stat(); err == nil && info.Size() > limit {
		return nil, tooLarge(limit)
	} else if err == nil {
		data.Grow(int(info.Size()) + bytes.MinRead)
	}
	if size, err := data.ReadFrom(io.LimitReader(f, limit+1)); err != nil || size <= limit {
		return data.Bytes(), err
	}
	return nil, tooLarge(limit)
}

// Parse reads the contents of a file, within the limits that reports have.
func Parse(data []byte) (*profile.Profile, error) { return reportLimits.Parse(data) }

// Parse reads the contents of a file. In the result, ids run from 1, and no sum of values overflows.
func (l Limits) Parse(data []byte) (p *profile.Profile, err error) {
	if data, err = decompress(data, l.Bytes); err != nil {
		return nil, err
	}
	if len(data) == 0 {
		return nil, errors.New("it is empty")
	}
	// Every pprof file has some of these bytes near its start, as tags and lengths. No text has.
	if strings.ContainsAny(Text(data[:min(len(data), 512)]), "\x00\x01\x02\x08\x10\x12") {
		p, err = l.parsePprof(data)
	} else if p, err = collapsed.Read(Text(data)); err != nil {
		err = fmt.Errorf("as collapsed stacks, %w", err)
	}
	if err == nil {
		err = model.AddTotals(make([]int64, len(p.SampleType)), p)
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (l Limits) parsePprof(data []byte) (*profile.Profile, error) {
	if err := l.check(data); err != nil {
		return nil, err
	}
	p, err := profile.ParseUncompressed(data)
	if err == nil {
		err = p.CheckValid()
	}
	if err == nil && len(p.SampleType) == 0 {
		err = errors.New("it names no sample type")
	}
	if err != nil {
		return nil, fmt.Errorf("it is a damaged or truncated pprof profile: %w", err)
	}
	for i, m := range p.Mapping {
		m.ID = uint64(i + 1)
	}
	for i, f := range p.Function {
		f.ID = uint64(i + 1)
	}
	for i, l := range p.Location {
		l.ID = uint64(i + 1)
	}
	return p, nil
}

// Text decodes UTF-8, or what a byte-order mark announces.
func Text(data []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data) // bad bytes become U+FFFD
	return string(text)
}

// decompress undoes gzip, if data has it. Unless the trailer gives a small size, a first pass only
// measures the output, so that a decompression bomb costs no memory.
func decompress(data []byte, limit int64) ([]byte, error) {
	const small, trailer = 8 << 20, 4
	switch {
	case int64(len(data)) > limit:
		return nil, tooLarge(limit)
	case !bytes.HasPrefix(data, []byte("\x1f\x8b")):
		return data, nil
	case len(data) < trailer:
		return nil, errTruncated
	}
	if claimed := int64(binary.LittleEndian.Uint32(data[len(data)-trailer:])); claimed <= min(small, limit) {
		if plain, err := inflate(data, claimed); err != nil || int64(len(plain)) <= claimed {
			return plain, err
		}
	}
	size, err := inflateTo(io.Discard, data, limit)
	if err != nil {
		return nil, err
	} else if size > limit {
		return nil, tooLarge(limit)
	}
	return inflate(data, size)
}

// inflate gives one byte more than size, if there are more.
func inflate(packed []byte, size int64) ([]byte, error) {
	plain := bytes.NewBuffer(make([]byte, 0, size+1+bytes.MinRead))
	_, err := inflateTo(plain, packed, size)
	return plain.Bytes(), err
}

func inflateTo(w io.Writer, packed []byte, limit int64) (size int64, err error) {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		size, err = io.Copy(w, io.LimitReader(r, limit+1))
	}
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return 0, errTruncated
	case err != nil:
		return 0, fmt.Errorf("it is damaged: %w", err)
	}
	return size, nil
}

func tooLarge(limit int64) error {
	return fmt.Errorf("%w: the limit is %d MiB, uncompressed", errTooLarge, limit>>20)
}

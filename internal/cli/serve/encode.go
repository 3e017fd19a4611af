package serve

import (
	"bytes"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/google/pprof/profile"
	"github.com/klauspost/compress/gzip"

	"jprof/internal/cli/profile/delta"
	"jprof/internal/cli/profile/kind"
)

// encode gives what has been recorded since before. If that is nil it gives the whole recording,
// which as in Go has a time and no duration.
func (e endpoint) encode(before, now *profile.Profile, keeps func(label string) bool) (_ []byte, err error) {
	p := e.extract(now, keeps)
	if before != nil {
		if p, err = delta.Since(e.extract(before, keeps), p); err != nil {
			return nil, err
		}
	} else if e.kind != "" {
		p.TimeNanos, p.DurationNanos = p.TimeNanos+p.DurationNanos, 0
	}
	if e.kind != "" {
		setAddresses(p)
	}
	var body bytes.Buffer
	packed, _ := gzip.NewWriterLevel(&body, gzip.BestSpeed) // the level is valid
	err = errors.Join(p.WriteUncompressed(packed), packed.Close())
	return body.Bytes(), err
}

// extract copies the endpoint's sample types out of a profile that other requests share.
func (e endpoint) extract(whole *profile.Profile, keeps func(label string) bool) *profile.Profile {
	kinds, k, defaultType := kind.Of(whole), kind.All(whole), whole.DefaultSampleType
	if i := slices.IndexFunc(kinds, func(k kind.Kind) bool { return k.Name == e.kind }); i >= 0 {
		k, defaultType = kinds[i], e.defaultType
	}
	if e.seconds == 0 { // a scraper would not subtract the counts
		k = k.WithoutCounts()
	}
	b := kind.NewBuilder(whole, k, kind.Options{Relabel: func(key, value string) (string, string) {
		if !keeps(key) {
			return "", ""
		}
		return key, value
	}})
	for _, s := range whole.Sample {
		b.Add(s)
	}
	p := b.Profile
	p.Comments = whole.Comments
	if slices.ContainsFunc(p.SampleType, func(t *profile.ValueType) bool { return t.Type == defaultType }) {
		p.DefaultSampleType = defaultType
	}
	return p
}

// setAddresses gives each location a hash of its frames as its address, where the agent writes none.
// Alloy matches the stacks of two scrapes by their addresses alone, and would take all stacks of one
// depth for the same.
func setAddresses(p *profile.Profile) {
	hash := fnv.New64a()
	for _, l := range p.Location {
		hash.Reset()
		if l.Mapping != nil {
			fmt.Fprint(hash, l.Mapping.File)
		}
		for _, line := range l.Line {
			fmt.Fprintf(hash, "\x00%s\x00%s\x00%d", line.Function.Name, line.Function.SystemName, line.Line)
		}
		l.Address = hash.Sum64() >> 1 // some stores keep it in a signed integer
	}
}

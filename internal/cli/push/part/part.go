// Package part cuts a profile into the parts that a server takes, one for each request.
package part

import (
	"iter"
	"time"

	"github.com/google/pprof/profile"

	"jprof/internal/cli/profile/kind"
	"jprof/internal/shared/schema"
)

// Limits end a part. Its last sample may take it past the bytes.
type Limits struct{ Bytes, Samples int }

// Position is a place between two parts. It stays valid when the limits change.
type Position struct {
	Samples int // those before it, counting all of the profile's samples once for each kind
	Parts   int // how many the kind of the previous sample has had
}

// Part has samples of one kind, and only the locations and functions that they need.
type Part struct {
	*profile.Profile
	Kind     string
	From, To Position
	Size     int // an upper estimate of its encoded bytes
}

// From gives the parts of a loaded profile, from a position to its end.
func From(whole *profile.Profile, from Position, limits Limits, o kind.Options) iter.Seq[*Part] {
	return func(yield func(*Part) bool) {
		for p := next(whole, from, limits, o); p != nil && yield(p); {
			p = next(whole, p.To, limits, o)
		}
	}
}

func next(whole *profile.Profile, from Position, limits Limits, o kind.Options) *Part {
	kinds, perKind := kindsOf(whole), len(whole.Sample)
	for at := from.Samples; at < len(kinds)*perKind; {
		k := at / perKind
		b := kind.NewBuilder(whole, kinds[k], o)
		for isFull := false; at < (k+1)*perKind && !isFull; at++ {
			b.Add(whole.Sample[at%perKind])
			isFull = len(b.Profile.Sample) > 0 && b.Size >= limits.Bytes || len(b.Profile.Sample) >= limits.Samples
		}
		if len(b.Profile.Sample) == 0 {
			continue
		}
		earlier := 0
		if from.Samples > k*perKind {
			earlier = from.Parts
		}
		delay(b.Profile, time.Duration(earlier)*time.Millisecond)
		return &Part{Profile: b.Profile, Kind: kinds[k].Name, From: from, To: Position{at, earlier + 1}, Size: b.Size}
	}
	return nil
}

// kindsOf makes a kind of the type "samples" if a profile has no other, as collapsed stacks do not.
func kindsOf(p *profile.Profile) []kind.Kind {
	if kinds := kind.Of(p); len(kinds) > 0 {
		return kinds
	}
	counts := kind.All(p)
	counts.Name, counts.PeriodType, counts.Period = schema.Samples, *p.SampleType[0], 1
	return []kind.Kind{counts}
}

// delay moves a profile's start and keeps its end. Pyroscope takes profiles with the same labels and
// the same millisecond for duplicates: it acknowledges them all, and keeps one.
func delay(p *profile.Profile, by time.Duration) {
	if p.TimeNanos != 0 { // else the server uses the time of arrival
		p.TimeNanos, p.DurationNanos = p.TimeNanos+int64(by), max(p.DurationNanos-int64(by), 0)
	}
}

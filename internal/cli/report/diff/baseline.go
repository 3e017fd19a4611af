package diff

import (
	"cmp"
	"math"
	"slices"

	"jprof/internal/cli/profile/model"
	"jprof/internal/shared/schema"
)

// The baseline is the part of a program that is the same in both profiles. Its weight in B over its
// weight in A says how much more work B did, whatever has become faster or slower beside it.
//
// It is found in two steps. First the stacks are split, again and again, into those with and without the
// method whose share differs most, until each part has grown by one factor throughout. Then the parts
// with a common factor get a vote for each method that would have had to change to give them that factor.
const (
	splitAbove = 2.8 // standard errors
	agreeBelow = 2.0 // standard errors
	maxParts   = 32
	// shrinkBias is added to the squared standard errors of a method that shrank. Where "this one shrank"
	// and "that one grew" fit about equally well, the first wins, and no build fails.
	shrinkBias = 5

	fullVote = 0.1  // the share of a profile from which a method has a whole vote
	slight   = 0.01 // a share that hardly counts
	// lead is the votes that a smaller factor needs beyond those of a larger one. A smaller factor
	// makes methods look slower, so it has to win clearly.
	lead       = 0.5
	minSamples = 5
)

// pair is a share of A and a share of B, each from 0 to 1.
type pair struct{ a, b float64 }

func (p pair) plus(q pair) pair  { return pair{p.a + q.a, p.b + q.b} }
func (p pair) minus(q pair) pair { return pair{max(p.a-q.a, 0), max(p.b-q.b, 0)} }
func (p pair) larger() float64   { return max(p.a, p.b) }
func (p pair) factor() float64   { return p.b / p.a }

// part is some samples of the joined profile.
type part struct {
	pair
	samples []model.Sample
}

type baseline struct {
	part
	votes float64
	// ambiguous says that a part with a smaller factor has about as many votes.
	ambiguous bool
}

// search works on features. A feature is a method anywhere in a stack, a group of --by anywhere in it,
// or a method at its end.
type search struct {
	noise
	whole     pair // the totals of A and B, in their own units
	groupings []*model.Groups
	size      int // the number of features

	stack, found []int32
	lastSeen     []int // for each feature, the last call of features that found it
	calls        int
}

func findBaseline(both *model.Profile, groups *model.Groups, by model.By, whole pair, n noise) baseline {
	s := &search{noise: n, whole: whole, groupings: []*model.Groups{groups}, size: 2 * len(groups.Names)}
	if by != model.ByMethod {
		methods := both.Group(model.ByMethod)
		s.groupings, s.size = append(s.groupings, methods), len(groups.Names)+2*len(methods.Names)
	}
	s.lastSeen = make([]int, s.size)
	// The VM's own threads do not follow the program's work.
	all := s.newPart(slices.DeleteFunc(slices.Clone(both.Samples), isOfVM))
	if !s.isMeasured(all.pair) {
		all = s.newPart(both.Samples)
	}
	return s.elect(s.split(all), all)
}

func isOfVM(s model.Sample) bool {
	return !slices.Contains([]string{"", schema.JavaThread, schema.VirtualThread, schema.NativeThread}, s.ThreadKind)
}

func (s *search) isMeasured(p pair) bool {
	return p.a*s.countA >= minSamples && p.b*s.countB >= minSamples
}

func (s *search) share(sample model.Sample) pair {
	return pair{float64(sample.Values[0]) / s.whole.a, float64(sample.Values[1]) / s.whole.b}
}

func (s *search) newPart(samples []model.Sample) part {
	p := part{samples: samples}
	for _, sample := range samples {
		p.pair = p.plus(s.share(sample))
	}
	return p
}

// features gives each of a sample's once, and that of its last method last. The next call overwrites them.
func (s *search) features(sample model.Sample) []int32 {
	s.calls++
	s.found = s.found[:0]
	var offset int32
	for _, g := range s.groupings {
		s.stack = g.AppendStack(s.stack[:0], sample)
		for _, group := range s.stack {
			if f := offset + group; s.lastSeen[f] != s.calls {
				s.lastSeen[f] = s.calls
				s.found = append(s.found, f)
			}
		}
		offset += int32(len(g.Names))
	}
	s.found = append(s.found, offset+s.stack[len(s.stack)-1])
	return s.found
}

// weigh gives the share of each feature.
func (s *search) weigh(p part) []pair {
	shares := make([]pair, s.size)
	for _, sample := range p.samples {
		share := s.share(sample)
		for _, f := range s.features(sample) {
			shares[f] = shares[f].plus(share)
		}
	}
	return shares
}

func (s *search) split(all part) (parts []part) {
	for waiting := []part{all}; len(waiting) > 0; waiting = waiting[1:] {
		p := waiting[0]
		feature := int32(-1)
		if len(parts)+len(waiting) < maxParts {
			feature = s.mostChanged(p)
		}
		if feature < 0 {
			parts = append(parts, p)
			continue
		}
		with := 0
		for i, sample := range p.samples {
			if slices.Contains(s.features(sample), feature) {
				p.samples[i], p.samples[with] = p.samples[with], sample
				with++
			}
		}
		waiting = append(waiting, s.newPart(p.samples[:with]), s.newPart(p.samples[with:]))
	}
	return parts
}

// mostChanged is -1 if no feature's share of the part has changed beyond noise.
func (s *search) mostChanged(p part) int32 {
	best, bestScore, largest := -1, 0.0, 0.0
	for f, share := range s.weigh(p) {
		z := s.standardErrors(share, p.minus(share))
		score := z * z
		if z < 0 {
			score += shrinkBias
		}
		if score > bestScore {
			best, bestScore = f, score
		}
		largest = max(largest, math.Abs(z))
	}
	if largest < splitAbove {
		return -1
	}
	return int32(best)
}

func (s *search) elect(parts []part, all part) baseline {
	if len(parts) == 1 {
		return baseline{part: all}
	}
	inAll := s.weigh(all)
	var candidates []baseline
	for _, p := range parts {
		if !s.isMeasured(p.pair) || p.larger() < slight {
			continue
		}
		var alike []model.Sample
		for _, other := range parts {
			if math.Abs(s.standardErrors(p.pair, other.pair)) < agreeBelow {
				alike = append(alike, other.samples...)
			}
		}
		c := baseline{part: s.newPart(alike)}
		c.votes = s.votes(c.part, inAll)
		candidates = append(candidates, c)
	}
	if len(candidates) == 0 {
		return baseline{part: all}
	}
	slices.SortStableFunc(candidates, func(x, y baseline) int { return cmp.Compare(y.factor(), x.factor()) })
	most := slices.MaxFunc(candidates, func(x, y baseline) int { return cmp.Compare(x.votes, y.votes) }).votes
	candidates = slices.DeleteFunc(candidates, func(c baseline) bool { return c.votes <= most-lead })
	winner := candidates[0]
	winner.ambiguous = s.standardErrors(winner.pair, candidates[len(candidates)-1].pair) > splitAbove
	return winner
}

// votes counts the changes that would explain a part's factor. One change explains all the stacks through
// a method that hardly occurs elsewhere, so a large library that is called less often has only one vote.
func (s *search) votes(p part, inAll []pair) (votes float64) {
	inPart, explained := s.weigh(p), make([]pair, s.size)
	for _, sample := range p.samples {
		features := s.features(sample)
		cause := features[len(features)-1]
		heaviest := 0.0
		for _, f := range features {
			if inAll[f].minus(inPart[f]).larger() < slight && inPart[f].larger() > heaviest {
				cause, heaviest = f, inPart[f].larger()
			}
		}
		explained[cause] = explained[cause].plus(s.share(sample))
	}
	for _, share := range explained {
		votes += min(share.larger()/fullVote, 1)
	}
	if p.a < slight { // it is more likely new than all that an optimisation has left
		votes -= lead
	}
	return votes
}

package trace

// Time orders the events of one thread. It advances whenever a call or an iteration begins.
type Time int64

// Activation is a call or a loop that a thread is in.
type Activation struct {
	Site       SiteID
	Loop       bool
	Start      Time
	Iteration  Time  // when the present one began; for a call, Start
	Iterations int64 // how often the loop's first instruction has been reached; 1 is the entry

	rank  int64
	outer int // one more than the index of the nearest loop at or beneath this
}

// ControlStack is a thread's stack of calls and loops, outermost first.
type ControlStack struct {
	Stack []Activation
	Now   Time
	Loops int // in Stack
}

// Since counts the activations that have been open since a time.
func (s *ControlStack) Since(t Time) int {
	n := len(s.Stack)
	for range 4 {
		if n == 0 || s.Stack[n-1].Start <= t {
			return n
		}
		n--
	}
	low := 0
	for low < n {
		if middle := (low + n) / 2; s.Stack[middle].Start <= t {
			low = middle + 1
		} else {
			n = middle
		}
	}
	return n
}

// LoopSince is the innermost loop that has been open since a time, or nil.
func (s *ControlStack) LoopSince(t Time) *Activation {
	if n := s.Since(t); n > 0 && s.Stack[n-1].outer > 0 {
		return &s.Stack[s.Stack[n-1].outer-1]
	}
	return nil
}

// follow needs no event to be matched by another: each carries its rank, which is the depth of its call and
// then that of its loop. So an exception that skips an Exit does no harm.
func (s *ControlStack) follow(e Event) {
	n, kind, rank := len(s.Stack), e.Kind(), e.Data
	if kind == Enter || kind == Exit {
		rank--
	}
	for ; n > 0; n-- {
		top := &s.Stack[n-1]
		if top.rank < rank || top.rank == rank && (kind != Loop || top.Site == e.Site()) {
			break
		} else if top.Loop {
			s.Loops--
		}
	}
	s.Stack = s.Stack[:n]
	if kind == Exit || kind == Leave {
		return
	}
	s.Now++
	if n > 0 && s.Stack[n-1].rank == e.Data {
		s.Stack[n-1].Iteration = s.Now
		s.Stack[n-1].Iterations++
		return
	}
	outer := 0
	if kind == Loop {
		outer, s.Loops = n+1, s.Loops+1
	} else if n > 0 {
		outer = s.Stack[n-1].outer
	}
	s.Stack = append(s.Stack, Activation{e.Site(), kind == Loop, s.Now, s.Now, 1, e.Data, outer})
}

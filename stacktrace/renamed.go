package stacktrace

import "jprof/internal/unwind/sample"

// Former names.
type (
	Tracer = Unwinder
	Trace  = History
)

// Trace is the former name of Unwind.
func (u *Unwinder) Trace(s *sample.Sample, previous *History) Result { return u.Unwind(s, previous) }

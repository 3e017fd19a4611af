package rewrite

import (
	cf "jprof/internal/injvm/instrument/classfile"
	"jprof/internal/injvm/instrument/trace"
)

// access is a load or a store of a field or an element. Its object and index never leave the stack: the
// message of a NullPointerException says where they came from, and must stay the same.
type access struct {
	*method
	at       int
	ref      cf.Ref
	value    cf.Type
	operands int // 0 for a static field, 1 for the object of a field, and 2 for an array and an index
	id       trace.SiteID
}

func (m *method) access(i int) {
	in, receiver := m.code.Instructions[i], m.flow.Facts[i].Receiver
	a := access{method: m, at: i, operands: 2}
	if in.Op >= cf.Getstatic {
		a.ref, a.operands = m.class.Pool.Ref(in.Operand), int(in.Op-cf.Getstatic)/2
	} else {
		a.ref.Descriptor = string("IJFDLBCS"[(in.Op-cf.Iaload)%(cf.Iastore-cf.Iaload)])
	}
	a.value = cf.TypeOf(a.ref.Descriptor)
	if field := in.Op == cf.Putfield; in.Op == cf.Getstatic || in.Op == cf.Getfield || in.Op <= cf.Saload {
		a.load()
	} else {
		a.store(field && receiver.Raw(), field && receiver == cf.This)
	}
}

func (a *access) siteID() int {
	if a.id == 0 {
		a.id = a.site(a.at, &trace.Site{Ref: a.ref})
	}
	return int(a.id)
}

// copyOperands leaves a copy for the probe after the instruction.
func (a *access) copyOperands(s *cf.Snippet) {
	if a.operands > 0 {
		s.Do([]cf.Op{cf.Dup, cf.Dup2}[a.operands-1])
	}
}

// report calls the probe, which takes that copy off the stack.
func (a *access) report(s *cf.Snippet, name string, wanted, used bool) {
	if used {
		name += "Used"
	}
	switch {
	case wanted && a.operands == 0:
		a.send(s, name+"Static", "", a.siteID())
	case wanted && a.operands == 1:
		a.send(s, name, object, 0, a.siteID())
	case wanted:
		a.send(s, name, object+"I", a.siteID())
	}
}

// useOnly is all that a module without Load and Store needs, and is the shortest before the instruction.
func (a *access) useOnly(s *cf.Snippet) {
	if a.operands == 1 {
		a.send(s.Do(cf.Dup), "use", object)
	} else {
		a.send(s.Do(cf.Dup2, cf.Pop), "use", object)
	}
}

func (a *access) load() {
	before, after := &a.Before[a.at], &a.After[a.at]
	wanted, used, wide := a.wants(trace.Load), a.wants(trace.Use) && a.operands > 0, a.value.Slots()-1
	if wanted {
		a.copyOperands(before)
		if a.operands > 0 {
			after.Do([][]cf.Op{{cf.Swap}, {cf.DupX2, cf.Pop}, {cf.Dup2X1, cf.Pop2}, {cf.Dup2X2, cf.Pop2}}[2*max(wide, 0)+a.operands-1]...)
		}
		a.report(after, "load", true, used)
	} else if used {
		a.useOnly(before)
	}
	if a.wants(trace.Value) && a.value != cf.Void {
		a.send(after.Do([]cf.Op{cf.Dup, cf.Dup2}[wide]), "value", []string{"I", "J", "F", "D", object}[a.value], a.siteID())
	}
}

// store cannot pass on an object that awaits its constructor. own is a constructor's store to its object.
func (a *access) store(raw, own bool) {
	before, after := &a.Before[a.at], &a.After[a.at]
	wanted, used := a.wants(trace.Store) && !raw, a.wants(trace.Use) && a.operands > 0 && !raw && !own
	held := a.value == cf.Reference && a.wants(trace.Hold, trace.Escape) && !a.flow.Facts[a.at].RawOnTop
	if held && a.operands < 2 {
		a.send(before.Do(cf.Dup), "hold", object, a.siteID())
		held = false
	}
	if a.operands == 0 || !wanted && !used && !held || a.value == cf.Void || a.flow.Facts[a.at].RawOnTop {
		a.report(after, "store", wanted && a.operands == 0, false)
		return
	}
	waiting := a.code.MaxLocals + 2
	before.Store(a.value, waiting)
	if held {
		a.send(before.Do(cf.Dup2, cf.Pop).Load(a.value, waiting), "holdIn", object+object, a.siteID())
	}
	if wanted {
		a.copyOperands(before)
	} else if used {
		a.useOnly(before)
	}
	reload(before, a.value, waiting)
	a.report(after, "store", wanted, used)
}

// reload clears a reference, which would keep its object alive in the interpreter.
func reload(s *cf.Snippet, t cf.Type, local int) {
	s.Load(t, local)
	if t == cf.Reference {
		s.Do(cf.AconstNull).Store(t, local)
	}
}

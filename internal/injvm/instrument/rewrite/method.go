package rewrite

import (
	"errors"
	"slices"

	cf "jprof/internal/injvm/instrument/classfile"
	"jprof/internal/injvm/instrument/trace"
	"jprof/internal/shared/schema"
	"jprof/internal/unwind/frames"
)

const object = "Ljava/lang/Object;"

// method is one rewriting. Its probes get their thread's context from a long, the frame, which the prologue
// keeps in the first free local. Values wait in the locals after that.
type method struct {
	*Rewriter
	cf.Edit
	class    *cf.Class
	member   *cf.Member
	code     *cf.Code
	flow     *cf.Flow
	function *frames.Function
	number   int
	err      error
}

func (r *Rewriter) rewrite(c *cf.Class, member *cf.Member, code *cf.Code) (err error) {
	if c.Annotated(member, "Ljdk/internal/vm/annotation/IntrinsicCandidate;") || c.Annotated(member, "Ljdk/internal/HotSpotIntrinsicCandidate;") {
		return errors.New("the JIT may replace it with code of its own")
	}
	function := frames.JavaFunction(c.Name, member.Name, member.Descriptor, c.Source)
	m := &method{Rewriter: r, class: c, member: member, code: code, function: &function}
	n := len(code.Instructions)
	m.Edit = cf.Edit{Before: make([]cf.Snippet, n), After: make([]cf.Snippet, n), Keeps: true, Stack: 8, Locals: 4}
	if m.wants(trace.Call, trace.Enter) {
		m.number = r.Program.AddMethod(m.site(0, &trace.Site{}))
		if m.number > trace.MostMethods {
			return errTooMany
		}
	}
	if r.Needs == (trace.Needs{Events: trace.Events(trace.Call)}) && m.isLeaf() {
		m.Keeps, m.Stack, m.Locals = false, 1, 0
		m.probe(m.push(&m.Prologue, m.number), "leaf", "(I)V")
		return code.Apply(&m.Edit, nil)
	}
	if m.flow, err = code.Flow(); err != nil {
		return err
	}
	m.prologue()
	m.blocks()
	for i := range code.Instructions {
		if m.flow.Facts[i].Phase != cf.Unreachable {
			m.instruction(i)
		}
	}
	if m.err != nil {
		return m.err
	}
	return code.Apply(&m.Edit, m.flow)
}

func (m *method) wants(kinds ...trace.Kind) bool { return m.Needs.Events.Has(kinds...) }

// nests reports whether the thread's context must know when the method ends.
func (m *method) nests() bool { return m.wants(trace.Call, trace.Enter, trace.Escape) }

// isLeaf reports whether no Java code can run above the method, but for a class loader's.
func (m *method) isLeaf() bool {
	return !slices.ContainsFunc(m.code.Instructions, func(in cf.Instruction) bool {
		if in.Op.In(cf.Getstatic, cf.Invokedynamic) {
			ref := m.class.Pool.Ref(in.Operand)
			return in.Op <= cf.Putstatic && ref.Class != m.class.Name || in.Op >= cf.Invokevirtual && (ref.Class != "java/lang/Object" || ref.Name != constructor)
		}
		return in.Op == cf.New
	})
}

func (m *method) site(i int, s *trace.Site) trace.SiteID {
	s.Function, s.Line = m.function, m.code.Instructions[i].Line
	id := m.Program.AddSite(s)
	if id > trace.MostSites {
		m.err = errTooMany
	}
	return id
}

func (m *method) push(s *cf.Snippet, numbers ...int) *cf.Snippet {
	for _, n := range numbers {
		s.Int(&m.class.Pool, n)
	}
	return s
}

func (m *method) probe(s *cf.Snippet, name, descriptor string) *cf.Snippet {
	return s.With(cf.Invokestatic, m.class.Pool.AddMethod(cf.Ref{Class: schema.ProbeClass, Name: name, Descriptor: descriptor}))
}

// send calls a probe with the values on the stack that taken describes, then some numbers, and then the frame.
func (m *method) send(s *cf.Snippet, name, taken string, numbers ...int) *cf.Snippet {
	return m.probe(m.push(s, numbers...).Load(cf.Long, m.code.MaxLocals), name, "("+taken+"IIII"[:len(numbers)]+"J)V")
}

func (m *method) prologue() {
	s, hasThis := &m.Prologue, m.member.Access&cf.Static == 0 && m.member.Name != constructor && m.member.Name != initializer
	m.probe(m.push(s, m.number), "enter", "(I)J")
	switch {
	case m.wants(trace.Escape) && m.member.Name == initializer:
		m.probe(s, "interrupt", "(J)J")
	case m.wants(trace.Escape) || m.wants(trace.Use) && hasThis:
		if hasThis {
			s.Load(cf.Reference, 0)
		} else {
			s.Do(cf.AconstNull)
		}
		m.probe(m.push(s, m.ownSignature()), "accept", "(J"+object+"I)J")
	}
	s.Store(cf.Long, m.code.MaxLocals)
	if m.nests() {
		m.resume(m.probe(m.Unwind.Load(cf.Long, m.code.MaxLocals), "unwind", "(Ljava/lang/Throwable;J)Ljava/lang/Throwable;"))
	}
}

func (m *method) ownSignature() int {
	return m.signature(cf.Ref{Class: m.class.Name, Name: m.member.Name, Descriptor: m.member.Descriptor})
}

func (m *method) resume(s *cf.Snippet) {
	if m.wants(trace.Escape) && m.member.Name == initializer {
		m.send(s, "resume", "")
	}
}

// blocks adds the probes of handlers and loops.
func (m *method) blocks() {
	nests := make([]cf.Nest, len(m.flow.Blocks))
	if m.wants(trace.Loop) {
		if nests, m.err = m.flow.Loops(); m.err != nil {
			return
		}
	}
	catches := map[int]bool{}
	for _, h := range m.code.Handlers {
		catches[h.Target] = m.nests()
	}
	for n, b := range m.flow.Blocks {
		at := m.outsideOwnHandler(b)
		if at < 0 || m.flow.Facts[at].Phase == cf.Unreachable {
			continue
		}
		s, nest := &m.Before[at], nests[n]
		if catches[b.Start] && at == b.Start && b.Start > 0 && m.onlyCatches(n) {
			m.send(s.Do(cf.Dup), "thrown", object)
		}
		if catches[b.Start] {
			m.send(s, "caught", "", m.number, nest.Depth)
		}
		if nest.Header {
			m.send(s, "loop", "", int(m.site(b.Start, &trace.Site{})), nest.Depth)
		} else if nest.Exit {
			m.send(s, "leave", "", nest.Depth)
		}
	}
}

// onlyCatches reports whether a block is never reached without an exception.
func (m *method) onlyCatches(n int) bool {
	return !slices.ContainsFunc(m.flow.Blocks[n].Before, func(before int) bool { return slices.Contains(m.flow.Blocks[before].Next, n) })
}

// outsideOwnHandler moves a block's probes past a handler that covers itself, as that of a synchronized block
// does. A probe that overflowed the stack there would run for ever. It gives -1 if there is no such place.
func (m *method) outsideOwnHandler(b cf.Block) int {
	at := b.Start
	for _, h := range m.code.Handlers {
		if h.Target == b.Start && h.Covers(b.Start) {
			at = max(at, h.End)
		}
	}
	if at > b.End || at == len(m.code.Instructions) || at == b.End && m.code.Instructions[at-1].Targets != nil {
		return -1
	}
	return at
}

func (m *method) instruction(i int) {
	switch op := m.code.Instructions[i].Op; {
	case op.In(cf.Getstatic, cf.Putfield) || op.In(cf.Iaload, cf.Saload) || op.In(cf.Iastore, cf.Sastore):
		m.access(i)
	case op.In(cf.Invokevirtual, cf.Invokedynamic):
		m.invoke(i)
	case op == cf.Newarray || op == cf.Anewarray || op == cf.Multianewarray:
		m.newArray(i)
	case op == cf.Arraylength || op == cf.Monitorenter:
		if m.wants(trace.Use) && !m.flow.Facts[i].Receiver.Raw() {
			m.send(m.Before[i].Do(cf.Dup), "use", object)
		}
	case op == cf.Athrow && m.wants(trace.Escape):
		m.send(m.Before[i].Do(cf.Dup), "escape", object)
	case op.In(cf.Ireturn, cf.Return) && m.nests():
		s := &m.Before[i]
		if m.wants(trace.Escape) && op == cf.Areturn {
			m.send(s.Do(cf.Dup), "result", object)
		} else if m.wants(trace.Escape) && m.member.Name == constructor {
			m.send(s, "built", "", m.ownSignature())
		}
		m.resume(m.send(s, "exit", ""))
	}
}

package rewrite

import (
	"errors"
	"slices"
	"strings"

	cf "jprof/internal/injvm/instrument/classfile"
	"jprof/internal/injvm/instrument/trace"
	"jprof/internal/unwind/frames"
)

// invoke follows objects into calls. A caller announces the signature, the receiver and the arguments, and a
// traced callee accepts them. If anything else happens first, they have reached code that is not traced.
func (m *method) invoke(i int) {
	if !m.Needs.Identity() {
		return
	}
	in, fact, s := m.code.Instructions[i], m.flow.Facts[i], &m.Before[i]
	ref := m.class.Pool.Ref(in.Operand)
	parameters, _ := cf.Signature(ref.Descriptor)
	types := make([]cf.Type, len(parameters))
	for k, p := range parameters {
		types[k] = cf.TypeOf(p)
		if types[k] == cf.Void {
			m.err = cf.ErrMalformed
			return
		}
	}
	builds := ref.Name == constructor
	if builds && !fact.Receiver.Raw() || builds && fact.Receiver == cf.RawThis && !fact.ThisInLocal {
		m.err = errors.New("it constructs an object in a way that jprof cannot follow")
		return
	}
	announces := m.wants(trace.Escape) && (!builds || ref.Class != "java/lang/Object")
	receives := !builds && in.Op != cf.Invokestatic && in.Op != cf.Invokedynamic
	copies := builds && fact.Receiver != cf.RawThis && !fact.Twin
	// An interface of the JDK's may have a traced implementation. A static method of its own is its own.
	unseen := !receives && (in.Op == cf.Invokedynamic || strings.HasPrefix(ref.Class, "java/") && !m.Filter.Covers(ref.Class, true))
	first := slices.Index(types, cf.Reference)
	switch {
	case copies || announces && receives:
		first = 0
	case first < 0 || !announces:
		first = len(types)
	}
	signature := 0
	if !unseen {
		signature = m.signature(ref)
	}
	if announces && receives && slices.Equal(types, []cf.Type{cf.Reference}) {
		m.send(s.Do(cf.Dup2), "call", object+object, signature)
		return
	}
	if !copies && !receives && first == len(types)-1 {
		first++ // the last argument is within reach
		defer func() { m.send(s.Do(cf.Dup), "pass", object) }()
	}
	locals := m.spill(s, types[first:])
	switch {
	case copies:
		s.Do(cf.Dup)
	case announces && receives:
		m.send(s.Do(cf.Dup), "call", object, signature)
	}
	if announces && !receives && (!unseen || slices.Contains(types, cf.Reference)) {
		m.send(s, "call", "", signature)
	}
	for k, t := range types[first:] {
		reload(s, t, locals[k])
		if t == cf.Reference && announces {
			m.send(s.Do(cf.Dup), "pass", object)
		}
	}
	if builds {
		m.constructed(i, ref, copies)
	}
}

// spill moves the values at the top of the stack to locals.
func (m *method) spill(s *cf.Snippet, types []cf.Type) (locals []int) {
	next := 2
	for _, t := range types {
		locals, next = append(locals, m.code.MaxLocals+next), next+t.Slots()
	}
	m.Locals = max(m.Locals, next)
	for k, t := range slices.Backward(types) {
		s.Store(t, locals[k])
	}
	return locals
}

// constructed gives an object its identity as soon as the verifier allows: in its first traced constructor.
func (m *method) constructed(i int, ref cf.Ref, copied bool) {
	s, receiver, signature := &m.After[i], m.flow.Facts[i].Receiver, 0
	if !keepsToItself(ref.Class) {
		signature = m.signature(ref)
	}
	if receiver == cf.RawThis {
		m.send(s.Load(cf.Reference, 0), "constructing", object, signature)
		return
	}
	if !copied {
		s.Do(cf.Dup)
	}
	m.send(s, "alloc", object, signature, int(m.site(int(receiver-1), &trace.Site{Class: frames.JavaClass("L" + ref.Class + ";")})))
}

func (m *method) newArray(i int) {
	if !m.Needs.Identity() {
		return
	}
	in, dimensions, class := m.code.Instructions[i], 1, ""
	switch name := m.class.Pool.Class(in.Operand); {
	case in.Op == cf.Newarray:
		class = "[" + string("????ZCFDBSIJ????"[in.Operand%16])
	case in.Op == cf.Multianewarray:
		class, dimensions = name, in.Dimensions()
	case strings.HasPrefix(name, "["):
		class = "[" + name
	default:
		class = "[L" + name + ";"
	}
	// Each dimension has a site of its own. Only this goroutine adds sites, so their numbers are consecutive.
	site := m.site(i, &trace.Site{Class: frames.JavaClass(class)})
	for k := 1; k < min(dimensions, len(class)); k++ {
		m.site(i, &trace.Site{Class: frames.JavaClass(class[k:])})
	}
	m.send(m.After[i].Do(cf.Dup), "array", object, dimensions, int(site))
}

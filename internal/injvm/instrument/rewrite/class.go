// Package rewrite inserts the probes that modules need into class files.
package rewrite

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"jprof/internal/injvm/instrument/classfile"
	"jprof/internal/injvm/instrument/trace"
	"jprof/internal/unwind/frames"
)

// MostSignatures is the number of names and descriptors that calls are told apart by.
const MostSignatures = 1 << 24

var errTooMany = errors.New("the program has more methods or instructions than jprof can number")

// Rewriter is not safe for concurrent use.
type Rewriter struct {
	Program *trace.Program
	Needs   trace.Needs
	Filter  Filter
	// Forwards is told each signature that untraced code both has and calls. A call that arrives at a traced
	// method with that signature may have gone through such code.
	Forwards func(signature int)

	signatures map[classfile.Ref]int
}

// Rewrite returns the class with probes, or nil to leave it alone. It learns from the classes that are not
// covered too. builtIn says that one of the JDK's loaders defines the class.
func (r *Rewriter) Rewrite(name string, data []byte, builtIn bool) []byte {
	if !r.Filter.Covers(name, builtIn) && name != "" && (builtIn || !r.Needs.UntracedAccesses()) {
		return nil
	}
	c, err := classfile.Parse(data)
	if err != nil {
		if r.Filter.Covers(name, builtIn) && !errors.Is(err, classfile.ErrMalformed) {
			r.Program.Skip(frames.JavaFunction(name, "*", "", ""), err.Error())
			r.Program.ExposeAll()
		}
		return nil
	}
	covered, changed := r.Filter.Covers(c.Name, builtIn), false
	var unseen []trace.Access
	for _, field := range c.Pool.FieldHandles() {
		unseen = append(unseen, trace.Access{Ref: field})
	}
	// A class of the JDK's may have looked its fields up before the agent began to watch for that.
	if builtIn && (bytes.Contains(data, []byte("FieldOffset")) || bytes.Contains(data, []byte("findVarHandle"))) {
		for _, f := range c.Fields {
			field := classfile.Ref{Class: c.Name, Name: f.Name, Descriptor: f.Descriptor}
			unseen = append(unseen, trace.Access{Ref: field}, trace.Access{Ref: field, Writes: true})
		}
	}
	for i := range c.Methods {
		m := &c.Methods[i]
		code, err := c.Code(m)
		if covered && code != nil {
			err = r.rewrite(c, m, code)
			changed = changed || err == nil
		}
		if covered && err != nil {
			r.Program.Skip(frames.JavaFunction(c.Name, m.Name, m.Descriptor, c.Source), err.Error())
		}
		if code != nil && (!covered || err != nil) {
			unseen = r.untracedAccesses(unseen, c, m, code, covered)
		}
	}
	if r.Needs.UntracedAccesses() {
		r.Program.Define(c, covered, unseen)
	}
	if !changed {
		return nil
	}
	return c.Bytes()
}

// untracedAccesses adds the fields that a method without probes can reach, and reports the calls that it may forward.
func (r *Rewriter) untracedAccesses(unseen []trace.Access, c *classfile.Class, m *classfile.Member, code *classfile.Code, covered bool) []trace.Access {
	for _, in := range code.Instructions {
		switch op := in.Op; {
		case op.In(classfile.Getstatic, classfile.Putfield):
			unseen = append(unseen, trace.Access{Ref: c.Pool.Ref(in.Operand), Writes: op == classfile.Putstatic || op == classfile.Putfield})
		case covered && (op.In(classfile.Iaload, classfile.Saload) || op.In(classfile.Iastore, classfile.Sastore)):
			unseen = append(unseen, trace.Access{Writes: op >= classfile.Iastore})
		case op.In(classfile.Invokevirtual, classfile.Invokeinterface) && r.Needs.Events.Has(trace.Escape):
			ref := c.Pool.Ref(in.Operand)
			// A forwarded virtual call has another receiver, which the callee's probe notices by itself.
			if op.In(classfile.Invokespecial, classfile.Invokestatic) && ref.Name == m.Name && ref.Descriptor == m.Descriptor && m.Name != constructor {
				r.Forwards(r.signature(ref))
			}
		}
	}
	return slices.Compact(unseen)
}

const constructor, initializer = "<init>", "<clinit>"

// signature numbers what a call and its target have in common, from 1.
func (r *Rewriter) signature(ref classfile.Ref) int {
	if ref.Name != constructor {
		ref.Class = ""
	}
	if r.signatures[ref] == 0 {
		if r.signatures == nil {
			r.signatures = map[classfile.Ref]int{}
		}
		r.signatures[ref] = min(len(r.signatures)+1, MostSignatures-1)
	}
	return r.signatures[ref]
}

// keepsToItself reports whether a class of the JDK's has constructors that do not hand the object to anyone.
func keepsToItself(class string) bool {
	name, _ := strings.CutPrefix(class, "java/")
	if strings.HasPrefix(name, "util/") && !strings.Contains(name, "$") {
		return strings.HasPrefix(name, "util/concurrent/atomic/") || strings.HasPrefix(name, "util/concurrent/locks/") ||
			slices.ContainsFunc(containers, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
	}
	return name != class && slices.Contains(plainClasses, name)
}

var containers = []string{"List", "Map", "Set", "Queue", "Deque", "Collection", "/Vector", "/Stack", "/Hashtable", "/Properties", "/StringJoiner", "/Random", "/Date"}

var plainClasses = []string{
	"lang/Object", "lang/Record", "lang/Enum", "lang/Number", "lang/String", "lang/StringBuilder", "lang/StringBuffer", "lang/ThreadLocal",
	"lang/Boolean", "lang/Byte", "lang/Character", "lang/Short", "lang/Integer", "lang/Long", "lang/Float", "lang/Double",
	"math/BigInteger", "math/BigDecimal", "io/File", "io/InputStream", "io/OutputStream", "io/Reader", "io/Writer",
	"io/ByteArrayInputStream", "io/ByteArrayOutputStream", "io/StringReader", "io/StringWriter",
}

package trace

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"jprof/internal/injvm/instrument/classfile"
	"jprof/internal/unwind/frames"
)

// SiteID numbers a Site, from 1.
type SiteID uint32

// Limits that the probes' formats set.
const (
	MostMethods = 1<<22 - 1
	MostSites   = 1<<(32-kindBits) - 1
)

// Site is an instruction, or the start of a method or of a loop.
type Site struct {
	Function *frames.Function
	Line     int
	Class    string        // that an allocation makes, as Java spells it
	Ref      classfile.Ref // the field that is accessed; for an element, only its descriptor

	field atomic.Pointer[Field]
}

// Field is a field where it is declared. All elements of arrays are one Field.
type Field struct {
	Name       string
	Descriptor string

	program                   *Program
	traced                    bool
	read, written, holdsArray atomic.Bool
}

// Elements is the name of the Field of arrays.
const Elements = "[]"

// ReadUnseen reports whether code that is not traced may read the field.
func (f *Field) ReadUnseen() bool { return f.read.Load() || f.program.allExposed.Load() }

// WrittenUnseen reports whether such code may write it.
func (f *Field) WrittenUnseen() bool { return f.written.Load() || f.program.allExposed.Load() }

// HoldsArray says that an array of objects has been stored in the field. Code that reads the field can read those too.
func (f *Field) HoldsArray() {
	if !f.holdsArray.Load() {
		f.holdsArray.Store(true)
		f.exposeElements()
	}
}

func (f *Field) exposeElements() {
	array := f.holdsArray.Load() || strings.HasPrefix(f.Descriptor, "[L") || strings.HasPrefix(f.Descriptor, "[[")
	if array && f.traced && f.read.Load() {
		f.program.elements.read.Store(true)
	}
}

// Access is a use of a field by code that is not traced. An element's has no Ref.
type Access struct {
	classfile.Ref
	Writes bool
}

// Program is what is known of the classes that have been loaded, by name. It is safe for concurrent use.
type Program struct {
	mu       sync.Mutex
	sites    []*Site
	methods  []SiteID
	classes  map[string]*class
	waiting  map[string][]Access // for a class that has not been loaded
	elements Field
	skipped  []Skipped

	allExposed atomic.Bool
}

type class struct {
	parents []string
	fields  map[[2]string]*Field
}

// Skipped is a method that runs unchanged, though its class is traced.
type Skipped struct {
	Function frames.Function
	Reason   string
}

// NewProgram has no classes.
func NewProgram() *Program {
	p := &Program{sites: []*Site{nil}, methods: []SiteID{0}, classes: map[string]*class{}, waiting: map[string][]Access{}}
	p.elements.Name, p.elements.program = Elements, p
	return p
}

// AddSite numbers a site.
func (p *Program) AddSite(s *Site) SiteID {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sites = append(p.sites, s)
	return SiteID(len(p.sites) - 1)
}

// AddMethod gives a method's site a number that is small enough for a probe to keep two in a word.
func (p *Program) AddMethod(site SiteID) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.methods = append(p.methods, site)
	return len(p.methods) - 1
}

// Skip records a method that could not be rewritten.
func (p *Program) Skip(f frames.Function, reason string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.skipped = append(p.skipped, Skipped{f, reason})
}

// Define records a class's fields, and what its untraced code does with those of any class.
func (p *Program) Define(c *classfile.Class, traced bool, unseen []Access) {
	p.mu.Lock()
	defer p.mu.Unlock()
	known := p.classes[c.Name]
	if known == nil {
		known = &class{fields: map[[2]string]*Field{}}
		p.classes[c.Name] = known
	}
	known.parents = append([]string{c.Super}, c.Interfaces...)
	for _, f := range c.Fields {
		p.declare(known, classfile.Ref{Class: c.Name, Name: f.Name, Descriptor: f.Descriptor}).traced = traced
	}
	unseen = append(unseen, p.waiting[c.Name]...)
	delete(p.waiting, c.Name)
	for _, a := range unseen {
		p.expose(a)
	}
}

func (p *Program) declare(c *class, ref classfile.Ref) *Field {
	key := [2]string{ref.Name, ref.Descriptor}
	if c.fields[key] == nil {
		c.fields[key] = &Field{Name: frames.JavaClass("L"+ref.Class+";") + "." + frames.Text(ref.Name), Descriptor: ref.Descriptor, program: p}
	}
	return c.fields[key]
}

func (p *Program) expose(a Access) {
	f := &p.elements
	if a.Name != "" {
		var missing []string
		f = p.resolve(a.Class, a.Ref, &missing, 0)
		if f == nil && missing != nil {
			p.waiting[missing[0]] = append(p.waiting[missing[0]], a)
		}
	}
	if f != nil && a.Writes {
		f.written.Store(true)
	} else if f != nil {
		f.read.Store(true)
		f.exposeElements()
	}
}

// ExposeField is for a field that code can now read and write without a bytecode. class declares or inherits it.
func (p *Program) ExposeField(class, name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.exposeNamed(class, name, 0)
}

func (p *Program) exposeNamed(class, name string, depth int) (found bool) {
	c := p.classes[class]
	if c == nil || depth > deepestClass {
		return false
	}
	for key, f := range c.fields {
		if key[0] == name {
			f.read.Store(true)
			f.written.Store(true)
			f.exposeElements()
			found = true
		}
	}
	return found || slices.ContainsFunc(c.parents, func(parent string) bool { return p.exposeNamed(parent, name, depth+1) })
}

// deepestClass bounds a walk up the hierarchy, in which classes of different loaders may seem to extend each other.
const deepestClass = 64

// resolve looks for a field's declaration, and lists the classes on the way that are not known.
func (p *Program) resolve(name string, ref classfile.Ref, missing *[]string, depth int) *Field {
	c := p.classes[name]
	if c == nil || depth > deepestClass {
		if name != "" && !strings.HasPrefix(name, "java/") {
			*missing = append(*missing, name)
		}
		return nil
	}
	f := c.fields[[2]string{ref.Name, ref.Descriptor}]
	for i := 0; f == nil && i < len(c.parents); i++ {
		f = p.resolve(c.parents[i], ref, missing, depth+1)
	}
	return f
}

// link runs after the site's instruction has, so every class that it needs has been loaded.
func (p *Program) link(s *Site) *Field {
	p.mu.Lock()
	defer p.mu.Unlock()
	f := &p.elements
	if s.Ref.Name != "" {
		f = p.resolve(s.Ref.Class, s.Ref, new([]string), 0)
		if f == nil {
			f = p.inJDK(s.Ref)
		}
	}
	s.field.Store(f)
	return f
}

// inJDK makes up the declaration of a field that has none among the classes seen.
func (p *Program) inJDK(ref classfile.Ref) *Field {
	for range deepestClass {
		if c := p.classes[ref.Class]; c != nil && c.parents != nil {
			ref.Class = c.parents[0]
		}
	}
	if p.classes[ref.Class] == nil {
		p.classes[ref.Class] = &class{fields: map[[2]string]*Field{}}
	}
	f := p.declare(p.classes[ref.Class], ref)
	f.read.Store(true)
	f.written.Store(true)
	return f
}

// tables gives all that has been numbered so far. They only grow.
func (p *Program) tables() (sites []*Site, methods []SiteID, skipped []Skipped) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.sites, p.methods, p.skipped
}

// ExposeAll is for when untraced code may touch any field, as that of a class that could not be parsed may.
func (p *Program) ExposeAll() { p.allExposed.Store(true) }

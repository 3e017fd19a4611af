package stacktrace

import (
	"slices"

	"jprof/internal/unwind/frames"
	"jprof/internal/unwind/hotspot"
	"jprof/internal/unwind/native"
	"jprof/internal/unwind/sample"
)

// maxSites bounds the cache of decoded addresses.
const maxSites = 40_000

type siteKind uint8

const (
	stubSite siteKind = iota
	interpretedSite
	compiledSite
	entrySite
	upcallSite
	thawSite
	nativeSite
)

// site is all that follows from one code address. The members that every step reads come first, in one
// cache line.
type site struct {
	pc         uint64
	caller     *site // in the latest walk that came this way
	round      uint64
	frame      frames.ID
	kind       siteKind
	java       bool
	exact      bool // compiled: the compiler described this pc
	afterCall  bool // compiled, and not exact: the instruction before it is a call
	rule       native.Rule
	spilled    uint16 // compiled: the result of Unwinder.spilled, if spillKnown
	spillKnown bool
	closed     bool // native: the library that the sample found may have been closed
	dated      bool // by since, the VM had unloaded a class or swept its code
	blob       *hotspot.Blob
	library    *native.Library

	method *hotspot.Method // the outermost
	code   uint64          // where a stub begins
	since  sample.Epoch
}

// current reports whether the code of s is still in place.
func (u *Unwinder) current(s *site) bool {
	if s.round == u.round {
		return true
	}
	var ok bool
	switch {
	case s.blob != nil:
		ok = u.vm.HasBlob(s.blob)
	case s.method != nil:
		ok = u.vm.HasMethod(s.method)
	case s.library != nil:
		ok = u.libraries.Has(s.library)
	}
	if ok {
		s.round = u.round
	}
	return ok
}

// evict drops the half of the sites that have gone unused for longest, and what only they needed.
func (u *Unwinder) evict() {
	rounds := make([]uint64, 0, u.sites.Len())
	for s := range u.sites.Values() {
		rounds, s.caller = append(rounds, s.round), nil
	}
	slices.Sort(rounds)
	old := rounds[len(rounds)/2]
	u.sites.DeleteFunc(func(s *site) bool { return s.round <= old })
	u.noCallee = site{}
	u.vm.Forget(u.round - old)
}

// siteAt decodes a pc outside the interpreter. returning is false for an interrupted instruction.
func (u *Unwinder) siteAt(pc uint64, returning bool) (*site, error) {
	inCode := u.vm.InCode(pc)
	if returning && !inCode {
		pc-- // a call may be the last instruction of its function
	}
	// Most code has one usual caller, and the map is rarely in the processor's cache.
	callee := &u.noCallee
	if n := len(u.steps); returning && n > 1 && u.steps[n-2].site != nil {
		callee = u.steps[n-2].site
	}
	if usual := callee.caller; usual != nil && usual.pc == pc && u.current(usual) {
		return usual, nil
	}
	old := u.sites.Get(pc)
	if old != nil && old.kind != interpretedSite && u.current(old) {
		callee.caller = old
		return old, nil
	}
	s := &site{pc: pc, round: u.round}
	if !inCode {
		if err := u.decodeNative(s, pc); err != nil {
			return nil, err
		}
	} else if err := u.decodeGenerated(s, pc); err != nil {
		// A program frees the stubs of its foreign calls at will, and they name no method to be wrong about.
		if old != nil && !old.java {
			return old, nil
		}
		return nil, err
	}
	if inCode || s.library != nil {
		u.sites.Put(pc, s)
	}
	return s, nil
}

func (u *Unwinder) decodeGenerated(s *site, pc uint64) (err error) {
	if s.blob, err = u.vm.Blob(pc); err != nil {
		return err
	}
	if s.blob.IsMethod() {
		return u.decodeCompiled(s, pc)
	}
	stub := u.vm.Stub(s.blob, pc)
	s.frame, s.code = u.table.Named(frames.Stub, stub.Name), stub.Start
	switch {
	case u.vm.IsEntryFrame(pc):
		s.kind = entrySite
	case s.blob.Kind == hotspot.UpcallBlob:
		s.kind = upcallSite
	case stub.IsThaw():
		s.kind = thawSite
	}
	return nil
}

// decodeScopes names a Java site.
func (u *Unwinder) decodeScopes(s *site, scopes ...hotspot.Scope) {
	u.lines = u.lines[:0]
	for _, scope := range scopes {
		u.lines = append(u.lines, scope.Method.Line(u.table, scope.BCI))
		s.method, s.since = scope.Method, s.since.Latest(scope.Method.Since)
		if u.vm.Recurs(scope.Method) { // code can outlive its class, and then names whatever has taken its place
			s.since = u.vm.Now()
		}
	}
	s.dated = s.since.Unloads > 0 || s.since.Sweeps > 0
	s.java, s.frame = true, u.table.Add(frames.Frame{Kind: frames.Java, Lines: u.lines})
}

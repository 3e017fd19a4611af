//go:build !amd64

package stacktrace

import "iter"

// hotspot.Open refuses other processors, so no tracer runs there. This file lets the package build,
// and lists what a port has to supply.

const regFP, regSP, regPC, regBCP, signalRegisters = 0, 1, 2, 3, 0

func noCallers(func(cursor) bool) {}

func (t *Tracer) code(_, n uint64) []byte                          { return t.text[:n] }
func (t *Tracer) followsCall(uint64) bool                          { return false }
func (t *Tracer) sameCode(_, _ uint64) bool                        { return false }
func (t *Tracer) isUnbuilt(spot) bool                              { return false }
func (t *Tracer) compiledCallers(*site, spot) iter.Seq[cursor]     { return noCallers }
func (t *Tracer) stubCallers(*site, spot) iter.Seq[cursor]         { return noCallers }
func (t *Tracer) framelessCallers(spot) (iter.Seq[cursor], uint64) { return nil, 0 }

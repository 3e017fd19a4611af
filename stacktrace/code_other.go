//go:build !amd64

package stacktrace

import "iter"

// hotspot.Open refuses other processors, so no unwinder runs there. This file lets the package build,
// and lists what a port has to supply.

const regFP, regSP, regPC, regBCP, signalRegisters = 0, 1, 2, 3, 0

func noCallers(func(frameState) bool) {}

func (u *Unwinder) code(_, n uint64) []byte                                      { return u.text[:n] }
func (u *Unwinder) followsCall(uint64) bool                                      { return false }
func (u *Unwinder) sameCode(_, _ uint64) bool                                    { return false }
func (u *Unwinder) isUnbuilt(machineState) bool                                  { return false }
func (u *Unwinder) compiledCallers(*site, machineState) iter.Seq[frameState]     { return noCallers }
func (u *Unwinder) stubCallers(*site, machineState) iter.Seq[frameState]         { return noCallers }
func (u *Unwinder) framelessCallers(machineState) (iter.Seq[frameState], uint64) { return nil, 0 }

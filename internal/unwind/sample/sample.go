// Package sample is what a stopped thread leaves behind: all that a later walk may know of its
// stack.
package sample

// Epoch dates a moment by the events that can free the VM's description of code.
type Epoch struct {
	Unloads     uint64 // classes unloaded
	Collections uint64 // pauses finished; one that is long enough to be a whole collection counts twice
	Sweeps      uint64 // steps of the VM's search for unused compiled code; see hotspot.VM.SweepCounter
}

// MayReuse reports whether memory that described a running method at e can describe another method
// at later. That takes an unloaded class, and a collection that has begun and ended its marking.
func (e Epoch) MayReuse(later Epoch) bool {
	return later.Unloads > e.Unloads && later.Collections >= e.Collections+2
}

// MayReuseCode reports whether memory that held a running compiled method at e can hold another at later.
func (e Epoch) MayReuseCode(later Epoch) bool { return later.Sweeps >= e.Sweeps+2 }

// Latest returns the later of two epochs.
func (e Epoch) Latest(other Epoch) Epoch {
	return Epoch{max(e.Unloads, other.Unloads), max(e.Collections, other.Collections), max(e.Sweeps, other.Sweeps)}
}

// Context holds the general registers in the order of the kernel's signal context, then the frame
// anchor in the order of HotSpot's JavaFrameAnchor.
type Context [Registers + 3]uint64

// Registers is the number of registers in a Context, and so the index of its anchor.
const Registers = 17

// SP is the stack pointer.
func (c *Context) SP() uint64 { return c[Registers-2] }

// PC is the address of the next instruction.
func (c *Context) PC() uint64 { return c[Registers-1] }

// FrozenLost stands in Sample.Stack for the length of a chunk that could not be copied.
const FrozenLost = ^uint64(0)

// Sample is a copy of one thread's state.
type Sample struct {
	Epoch       Epoch
	Context     Context
	Interrupted bool   // the registers are set; otherwise only the anchor is
	InJava      bool   // the VM counted the thread as running Java code
	Unmounted   bool   // it is a virtual thread with only frozen frames
	Truncated   bool   // Stack stops short of the stack's base
	Rebuilding  uint64 // interpreter frames that a deoptimisation is building, above the anchor
	Poll        uint64 // the safepoint poll at which the thread last trapped
	Code        uint64 // the 8 bytes at the interrupted instruction
	Low         uint64 // the address of Stack[0]
	Base        uint64 // the address at which the thread's stack ends
	// Stack is the thread's stack up to Base. A virtual thread's frozen callers follow: for each
	// heap chunk its length in bytes and its frames, then a length of 0 or FrozenLost.
	Stack []uint64
}

package hotspot

// SweepCounter is the symbol of the variable that sample.Epoch calls Sweeps. The VM's tables do not have it.
//
// Up to JDK 19 it counts the sweeper's passes: one must find a method on no stack, and the next frees it.
// From JDK 20 the collector frees code, and it counts both the start and the end of each marking of the
// whole heap: one such marking must find the method on no stack.
func (vm *VM) SweepCounter() string {
	if vm.Version >= 20 {
		return "_ZN9CodeCache9_gc_epochE"
	}
	return "_ZN14NMethodSweeper11_traversalsE"
}

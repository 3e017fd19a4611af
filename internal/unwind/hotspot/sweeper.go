package hotspot

// SweepCounter is the symbol of the variable that sample.Epoch calls Sweeps. The VM's tables do not have
// it. It is "" from JDK 20, where only a collection frees compiled code.
func (vm *VM) SweepCounter() string {
	if vm.Version >= 20 {
		return ""
	}
	return "_ZN14NMethodSweeper11_traversalsE"
}

package hotspot

const flagOriginMask = 0xf // origin 0 is the built-in default

func (vm *VM) readFlags() {
	vm.flagTable = map[string]uint64{}
	first := vm.get(0, vm.flags)
	for i := range min(vm.get(0, vm.flagCount), maxRows) {
		entry := first + i*vm.flagSize
		vm.flagTable[vm.mem.CString(vm.get(entry, vm.flagName))] = entry
	}
}

// Flag reports whether a boolean -XX flag exists and is on.
func (vm *VM) Flag(name string) bool {
	entry, ok := vm.flagTable[name]
	on := ok && vm.mem.Uint(vm.get(entry, vm.flagValue), 1) != 0
	return vm.mem.Err() == nil && on
}

// UnsetFlag gives the address of a flag's value if the user has left it alone, and otherwise 0.
func (vm *VM) UnsetFlag(name string) uint64 {
	entry, ok := vm.flagTable[name]
	if !ok {
		return 0
	}
	origin, addr := vm.get(entry, vm.flagOrigin)&flagOriginMask, vm.get(entry, vm.flagValue)
	if vm.mem.Err() != nil || origin != 0 {
		return 0
	}
	return addr
}

// Counter gives the address of one of the VM's 64-bit performance counters, or 0 if it has none.
func (vm *VM) Counter(name string) uint64 {
	prologue := vm.get(0, vm.counters)
	if prologue == 0 {
		_ = vm.mem.Err()
		return 0
	}
	entry, addr := prologue+vm.get(prologue, vm.counterFirst), uint64(0)
	for range min(vm.get(prologue, vm.counterCount), maxRows) {
		if vm.mem.CString(entry+vm.get(entry, vm.counterName)) == name {
			addr = entry + vm.get(entry, vm.counterData)
			break
		}
		entry += vm.get(entry, vm.counterLength)
	}
	if vm.mem.Err() != nil {
		return 0
	}
	return addr
}

package hotspot

import (
	"strings"

	"jprof/internal/unwind/frames"
)

// class is what the methods of one constant pool share.
type class struct {
	addr       uint64 // of its Klass
	name       string // as the VM has it
	names      frames.Class
	unloadable bool
	history    *classHistory
}

// classHistory is what has been seen of all classes of one name.
type classHistory struct{ replaced bool }

// classOf gives the class that holds a constant pool, or nil.
func (vm *VM) classOf(pool, addr uint64) *class {
	if c := vm.classes.Get(pool); c != nil && c.addr == addr && (!c.unloadable || !vm.unloading || vm.hasName(c)) {
		return c
	}
	c := &class{addr: addr, name: vm.symbol(vm.get(addr, vm.className))}
	c.names = frames.NewClass(c.name, vm.sourceFile(pool, addr))
	// The boot loader's classes stay, apart from those that the VM makes for lambdas and method handles.
	c.unloadable = vm.get(vm.get(addr, vm.classLoaderData), vm.loader) != 0 || strings.Contains(c.name, "Lambda") || strings.Contains(c.name, "+")
	if vm.mem.Err() != nil {
		return nil
	}
	if c.history = vm.histories[c.name]; c.history == nil {
		c.history = &classHistory{}
		vm.histories[c.name] = c.history
	}
	vm.classes.Put(pool, c)
	return c
}

// hasName reports whether the Klass at c's address still has c's name.
func (vm *VM) hasName(c *class) bool {
	start := len(vm.text)
	vm.text = vm.appendSymbol(vm.text, vm.get(c.addr, vm.className))
	name := vm.text[start:]
	vm.text = vm.text[:start]
	return string(name) == c.name
}

func (vm *VM) sourceFile(pool, class uint64) string {
	var index uint64
	if vm.poolSource.exists() {
		index = vm.get(pool, vm.poolSource)
	} else if vm.classSource.exists() {
		index = vm.get(class, vm.classSource)
	}
	// A method-handle intrinsic has its class's index, and a small pool of its own.
	if index == 0 || index >= vm.get(pool, vm.poolLength) {
		return ""
	}
	return vm.symbol(vm.poolSymbol(pool, index))
}

// poolSymbol masks the low bit, which JDK 8 uses as a tag.
func (vm *VM) poolSymbol(pool, index uint64) uint64 {
	return vm.mem.Word(pool+vm.poolSize+8*index) &^ 1
}

func (vm *VM) symbol(addr uint64) string {
	return string(vm.mem.Borrow(addr+vm.symbolBody.offset, int(vm.get(addr, vm.symbolLength))))
}

func (vm *VM) appendSymbol(to []byte, addr uint64) []byte {
	start := len(to)
	to = append(to, make([]byte, vm.get(addr, vm.symbolLength))...)
	vm.mem.Fill(addr+vm.symbolBody.offset, to[start:])
	return to
}

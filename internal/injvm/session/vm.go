package session

import (
	"os"

	"jprof/internal/injvm/capture"
	"jprof/internal/injvm/mapped"
	"jprof/internal/injvm/recording"
	"jprof/internal/injvm/shim"
	"jprof/internal/unwind/hotspot"
	"jprof/internal/unwind/native"
	"jprof/jvmti"
)

// vm is the JVM that hosts the agent.
type vm struct {
	hotspot   *hotspot.VM
	unknown   error // why its stacks cannot be read; then hotspot is nil
	stubs     jvmti.Stubs
	libraries *native.Libraries
	eetop     uint64 // the field of a Thread that holds the address of its JavaThread
}

// OpenLayout reads the VM's layout. Tests replace it to play a JVM that jprof does not know.
var OpenLayout = func() (*hotspot.VM, error) { return hotspot.Open(shim.Memory{}, jvmti.Symbol) }

// listening is true once the JVM sends events, which it then does for good.
var listening bool

func openVM() *vm {
	program, _ := os.Executable()
	v := &vm{libraries: native.NewLibraries(shim.Memory{}, shim.LinkList(), program)}
	v.libraries.MapFile = mapped.File
	if v.hotspot, v.unknown = OpenLayout(); v.unknown != nil {
		v.hotspot = nil
		return v
	}
	v.hotspot.Now = capture.Now
	// The compilers then describe every instruction, not only safepoints. The code stays the same.
	if flag := v.hotspot.UnsetFlag("DebugNonSafepoints"); flag != 0 {
		_ = shim.Memory{}.Write(flag, []byte{1})
	}
	return v
}

func (v *vm) start(env jvmti.Env) error {
	if !listening {
		if err := env.Listen(); err != nil {
			return err
		}
		listening = true
		shim.WatchForCrash(jvmti.Library())
	}
	if v.unknown == nil {
		if v.unknown = v.describe(env); v.unknown != nil {
			v.hotspot = nil
		}
	}
	return nil
}

// describe tells the C half where things are.
func (v *vm) describe(env jvmti.Env) (err error) {
	h := v.hotspot
	h.AddStubs(v.stubs.New())
	if err := h.FindCode(); err != nil {
		return err
	}
	layout := capture.Layout{Thread: h.ThreadLayout(), Unloads: h.Counter("java.cls.unloadedClasses")}
	if l := v.libraries.Find(jvmti.Library()); l != nil {
		layout.Sweeps = v.libraries.Variable(l, h.SweepCounter())
	}
	if layout.Heap, err = h.HeapLayout(env); err != nil {
		return err
	}
	if v.eetop, err = env.FieldID("java/lang/Thread", "eetop", "J"); err != nil {
		return err
	}
	layout.Env = env.Address() - env.Long(env.CurrentThread(), v.eetop)
	capture.SetLayout(layout)
	return nil
}

func (v *vm) source() recording.Source {
	return recording.Source{VM: v.hotspot, Libraries: v.libraries, NewStubs: v.stubs.New, Clock: capture.Clock}
}

// Command neighbour is another tool's agent, written in plain Go. Its collector can stop its loop only
// with a signal.
package main

import "C"

import (
	"os"
	"runtime"
	"time"
	"unsafe"
)

//export Agent_OnLoad
func Agent_OnLoad(vm, options, reserved unsafe.Pointer) C.int {
	runtime.GOMAXPROCS(2)
	go func() {
		for {
		}
	}()
	go func() {
		time.Sleep(200 * time.Millisecond) // by then, jprof has been loaded too
		runtime.GC()
		_, _ = os.Stdout.WriteString("the neighbour has collected\n")
	}()
	return 0
}

func main() {}

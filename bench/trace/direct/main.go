// Command direct is a library with one JNI function, which calls a module on the Java thread. It is the design
// that the buffers replace, without even the lock that a second thread would need.
package main

import "C" //nolint:depguard // a JNI function is what it measures

import (
	"jprof/internal/injvm/instrument/modules"
	"jprof/internal/injvm/instrument/trace"
)

var (
	module = modules.Values().New(&trace.Run{})
	thread trace.Thread
)

//export Java_Events_send
func Java_Events_send(env, class uintptr, site int32, value int64) { //nolint:revive // JNI gives the name and the parameters
	module.Event(&thread, trace.NewEvent(trace.Value, trace.SiteID(site), 0, value))
}

func main() {}

//go:build jproftest

package main

import (
	"os"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"jprof/internal/injvm/capture"
	"jprof/internal/injvm/session"
	"jprof/internal/injvm/shim"
	"jprof/internal/unwind/hotspot"
)

// The test library reads JPROF_TEST, which is the name of a hook and maybe "=" and an argument.
var hook, hookArgument, _ = strings.Cut(os.Getenv("JPROF_TEST"), "=")

// faults are the ways in which Go can fail. Each happens while samples are being read.
var faults = map[string]func(){
	"panic": func() { panic("injected") },
	"nil":   func() { hookArgument = *nowhere },
	"stall": func() { time.Sleep(time.Hour) },
	// No recover can catch these.
	"unguarded": func() { go panic("injected") },
	"fatal":     func() { new(sync.Mutex).Unlock() },
	"overflow": func() {
		debug.SetMaxStack(1 << 20)
		recurse(0)
	},
	// Not a fault: keeps Go code and its collector busy, so that other tools' signals land on them.
	"busy": func() {
		shim.Go(func() {
			for {
				garbage = make([]byte, recurse(-1000))
			}
		})
	},
}

var (
	nowhere *string
	garbage []byte
)

func recurse(n int) int {
	if n == -1 {
		return len(garbage) % 2
	}
	return recurse(n+1) + 1
}

func init() {
	if hook == "unknown" {
		session.OpenLayout = func() (*hotspot.VM, error) { return hotspot.Open(shim.Memory{}, func(string) uint64 { return 0 }) }
	}
	if fault := faults[hook]; fault != nil {
		once := sync.OnceFunc(fault)
		session.Intercept = func(r capture.Reader) capture.Reader {
			once()
			return r
		}
	}
}

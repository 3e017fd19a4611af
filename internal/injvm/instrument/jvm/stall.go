//go:build jproftest

package jvm

/*
#include "trace.h"
*/
import "C"

import (
	"os"
	"time"
)

func init() {
	if os.Getenv("JPROF_TEST") != "trace-stall" {
		return
	}
	beforeReading = func() {
		for C.jprof_shared.timeout_ms = 100; C.jprof_trace_running(); {
			time.Sleep(time.Millisecond)
		}
	}
}

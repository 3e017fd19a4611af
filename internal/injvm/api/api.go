// Package api is the agent's side of the Java API: it finds the API's classes, reads their
// software-defined events, and counts for their regions. Labels go straight to capture.
package api

/*
#cgo CFLAGS: -D_GNU_SOURCE -I${SRCDIR}/../../../build/include
#include "api.h"

#include <stdlib.h>
*/
import "C"

import (
	"errors"
	"strings"
	"sync"
	"unsafe"

	_ "jprof/internal/injvm/events" // the C half calls into it
)

// Discover tells the copies of the API that were loaded before the agent. Later ones find it themselves.
// It must come after Agent_OnAttach has returned: only then does the JVM look for native methods here.
var Discover = sync.OnceFunc(func() { jvmCall(C.JPROF_DISCOVER, nil, nil, 10) })

// read tries again when a callback hangs. The API then passes over that one.
func read(patterns, perfEvents []string) ([]byte, error) {
	for _, seconds := range []int{1, 1, 2, 4} {
		if values, ok := jvmCall(C.JPROF_READ, patterns, perfEvents, seconds); ok {
			return values, nil
		}
	}
	return nil, errors.New("the program's callbacks do not answer in time, or the JVM cannot start a thread; ask for fewer events")
}

func jvmCall(kind C.enum_jprof_jvm_call, patterns, perfEvents []string, seconds int) (result []byte, ok bool) {
	first, second := C.CString(strings.Join(patterns, "\n")), C.CString(strings.Join(perfEvents, "\n"))
	var text C.struct_jprof_text
	ok = bool(C.jprof_api_call(kind, first, second, C.int(seconds), &text))
	result = C.GoBytes(unsafe.Pointer(text.bytes), C.int(text.size))
	for _, p := range []*C.char{first, second, text.bytes} {
		C.free(unsafe.Pointer(p))
	}
	return result, ok
}

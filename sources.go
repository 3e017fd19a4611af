//go:build !packaged

// Package jprof carries the sources of the agent's library, for a CLI that go install has built
// without one.
package jprof

import "embed"

// Sources is what "make library api" reads.
//
//go:embed Makefile go.mod go.sum packaging agent api cct all:internal/injvm internal/shared internal/unwind jvmti safepoint stacktrace/*.go
var Sources embed.FS

package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestCounters(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata/counters", RequireExplicitExec: true})
}

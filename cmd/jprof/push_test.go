package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestFleetErrors(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata/fleet", RequireExplicitExec: true})
}

package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"jprof/internal/testutil/pushtest"
	"jprof/internal/testutil/reporttest"
)

func TestFleetErrors(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata/fleet", RequireExplicitExec: true})
}

func TestExactLabelsAddUp(t *testing.T) {
	server, path := pushtest.Start(t), filepath.Join(t.TempDir(), "profile.pb.gz")
	p := reporttest.Profile(reporttest.Stack{Frames: []string{"a"}, Periods: 1})
	p.Sample[0].Label = map[string][]string{"thread": {"worker-7"}, "class": {"byte[]"}}
	pushtest.Write(t, path, p)
	if said, err := exec.Command("jprof", "push", "--to", server.URL, "--exact-labels=thread", "--exact-labels=class", path).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	if got := fmt.Sprint(server.Parts()[0].Sample[0].Label); got != "map[class:[byte[]] thread:[worker-7]]" {
		t.Errorf("the labels are %s", got)
	}
}

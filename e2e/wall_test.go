package e2e

import (
	"testing"

	"jprof/internal/shared/schema"
	"jprof/internal/testutil/jvmtest"
)

func TestThreadThatTheVMHasStoppedIsNotWaiting(t *testing.T) {
	t.Parallel()
	writer := jvmtest.Java{Options: "events=wall,interval=2ms", Args: []string{"Stopped"}}.Run(t).Stacks().With("Stopped.write")
	checkClose(t, "running or stopped", labelled(writer, schema.StateLabel, schema.Running).Sum(schema.Wall), writer.Sum(schema.Wall), 10)
}

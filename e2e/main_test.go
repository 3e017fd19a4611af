// Package e2e tests the agent on real JVMs, against programs that measure their own truth.
package e2e

import (
	"testing"

	"jprof/internal/jvmtest"
)

func TestMain(m *testing.M) { jvmtest.Main(m) }

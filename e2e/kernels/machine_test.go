// Package kernels tests the timers on other releases of Linux, in QEMU. JPROF_KERNELS lists their images.
package kernels

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"jprof/internal/testutil/jvmtest"
)

func TestMain(m *testing.M) { jvmtest.Main(m) }

func shell(t *testing.T, dir, script string, env ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	if said, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
}

// The results leave the machine through its second serial port.
const initScript = `#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc; mount -t sysfs sys /sys; mount -t devtmpfs dev /dev
cd /results
uname -r >release
%s
tar -c . | gzip | base64 >/dev/ttyS1
poweroff -f
`

const makeImage = `
mkdir -p root/{bin,dev,proc,sys,tmp,results,test}
"$JDK/bin/jlink" --add-modules java.base,java.management --output root/jdk
cp "$(command -v busybox)" root/bin
cp "$BUILT"/*.class "$BUILT"/lib{jprof,timers}.so root/test
(ldd root/jdk/bin/java root/jdk/lib/server/libjvm.so root/test/*.so root/bin/busybox || true) | grep -o '\s/\(usr/\)\?lib\S*' | sort -u | xargs cp -L --parents -t root
install init root
(cd root && find . | cpio --quiet -o -H newc) >image
`

const boot = `
qemu-system-x86_64 -accel tcg -smp 2 -m 1500 -display none -nic none -no-reboot -serial stdio -serial file:results.txt \
	-kernel "$KERNEL" -initrd image -append 'console=ttyS0 panic=-1 quiet' </dev/null
rm -rf results && mkdir results && tr -d '\r' <results.txt | base64 -d | tar -xz -C results
`

// run is a JVM in the machine.
type run struct {
	options, args string
	check         func(t *testing.T, stacks jvmtest.Stacks, truth func(name string) float64)
}

// runOnEachKernel boots each kernel once, for all runs.
func runOnEachKernel(t *testing.T, runs []run) {
	kernels := strings.Fields(os.Getenv("JPROF_KERNELS"))
	if len(kernels) == 0 {
		t.Skip("make test-kernels runs this")
	}
	jdk, dir, commands := jvmtest.Use(t), t.TempDir(), ""
	for i, r := range runs {
		commands += fmt.Sprintf("/jdk/bin/java -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -agentpath:/test/libjprof.so=file=%d.pb.gz,%s -cp /test %s >%[1]d.txt 2>&1\n", i, r.options, r.args)
	}
	if err := os.WriteFile(filepath.Join(dir, "init"), fmt.Appendf(nil, initScript, commands), 0o755); err != nil {
		t.Fatal(err)
	}
	shell(t, dir, makeImage, "JDK="+jdk.Home, "BUILT="+jdk.Built)
	for _, kernel := range kernels {
		shell(t, dir, boot, "KERNEL="+kernel)
		release, _ := os.ReadFile(filepath.Join(dir, "results", "release"))
		for i, r := range runs {
			t.Run(strings.TrimSpace(string(release))+" "+r.options+" "+r.args, func(t *testing.T) {
				said, _ := os.ReadFile(filepath.Join(dir, "results", fmt.Sprint(i, ".txt")))
				p, stacks := jvmtest.Read(t, filepath.Join(dir, "results", fmt.Sprint(i, ".pb.gz")))
				t.Log(regexp.MustCompile(`(?m)^(timer|note): .*`).FindAllString(strings.Join(p.Comments, "\n"), -1))
				r.check(t, stacks, func(name string) float64 { return jvmtest.Truth(t, string(said), name) })
			})
		}
	}
}

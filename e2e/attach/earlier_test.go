package attach

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"jprof/internal/shared/schema"
	"jprof/internal/testutil/jvmtest"
)

// Code from before the attach shows none of its time in the inlined method that has nearly all of it.
func TestEarlierCodeIsCompiledAgain(t *testing.T) {
	t.Parallel()
	const unlock, apart = "-XX:+UnlockDiagnosticVMOptions", "-XX:CompileCommand=dontinline,Earlier::request"
	for name, c := range map[string]struct {
		args    []string
		refusal string
		flags   []string
	}{
		"a method":       {[]string{"-Xcheck:jni", "-XX:+AllowUserSignalHandlers", apart, "Earlier", "calls"}, "", nil},
		"a running loop": {[]string{"Earlier", "loop"}, "", nil},
		"switched off":   {[]string{unlock, "-XX:-WhiteBoxAPI", apart, "Earlier", "calls"}, "WhiteBoxAPI", nil},
		"by the option":  {[]string{apart, "Earlier", "calls"}, "recompile is off", []string{"--recompile=off"}},
	} {
		run(t, name, func(t *testing.T) {
			// With -Xbatch, a thread that has made a method hot waits for its code, however busy the machine is.
			s, sh := launch(t, plain(append([]string{"-Xbatch", "-XX:CompileCommand=quiet"}, c.args...)...)), newShell(t)
			s.Await("ready")
			record := func() (share float64, comments string) {
				sh.ok(append([]string{"attach", s.id, quick, "--duration=500ms", "-o", "got.pb.gz"}, c.flags...)...)
				p, stacks := jvmtest.Read(t, sh.path("got.pb.gz"))
				stacks = stacks.With("Earlier.main")
				return stacks.With("Earlier.mix").Sum(schema.CPU) / stacks.CPU(), strings.Join(p.Comments, "\n")
			}
			share, comments := record()
			if c.refusal != "" {
				if share > 0.1 || !regexp.MustCompile(`note: \d\d+\.\d% .* compiled before the attach.*`+c.refusal).MatchString(comments) {
					t.Errorf("%.0f%% of the time is in the inlined method, and the comments are\n%s", 100*share, comments)
				}
				return
			}
			all := comments
			eventually(t, "a recording has no code from before the attach", func() bool {
				share, comments = record()
				all += comments
				return share > 0.7 && !strings.Contains(comments, "compiled before the attach")
			})
			check(t, os.WriteFile(filepath.Join(s.Dir, "exit"), nil, 0o666))
			said := regexp.MustCompile(`(?m)^.*(WB |JNI|hite).*$`)
			code := s.Wait()
			_, sinceReady, _ := strings.Cut(s.Stdout.String(), "ready") // JDK 8's own launcher has a JNI warning
			if code != 0 || !strings.Contains(all, "recompiled: ") || said.MatchString(sinceReady+s.Stderr.String()) {
				t.Errorf("the JVM's status is %d\n%s%s%s", code, &s.Stdout, &s.Stderr, all)
			}
		})
	}
}

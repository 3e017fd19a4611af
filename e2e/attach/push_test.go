package attach

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/google/pprof/profile"

	"jprof/internal/shared/control"
	"jprof/internal/shared/output"
	"jprof/internal/testutil/jvmtest"
	"jprof/internal/testutil/pushtest"
	"jprof/internal/testutil/reporttest"
)

const everySecond = "--rotate=1s"

// newest skips a test whose subject does not depend on the JDK.
func newest(t *testing.T) {
	t.Helper()
	jvmtest.Use(t).Since(t, 25)
	t.Parallel()
}

// periodsOf gives a JVM's periods of wall time, which none lacks, in order and each once.
func periodsOf(t *testing.T, server *pushtest.Server, s *service) []pushtest.Part {
	t.Helper()
	parts := slices.DeleteFunc(server.Parts(), func(p pushtest.Part) bool {
		return p.Labels["__name__"] != "wall" || s != nil && p.Labels["pid"] != s.id
	})
	slices.SortStableFunc(parts, func(a, b pushtest.Part) int { return cmp.Compare(a.TimeNanos, b.TimeNanos) })
	return slices.CompactFunc(parts, func(a, b pushtest.Part) bool { return a.ID == b.ID })
}

// checkUnbroken allows for a period so short that it has no sample, as one after a stall can be.
func checkUnbroken(t *testing.T, parts []pushtest.Part) {
	t.Helper()
	for i := 1; i < len(parts); i++ {
		if gap := parts[i].TimeNanos - parts[i-1].TimeNanos - parts[i-1].DurationNanos; gap < 0 || gap > 100e6 {
			t.Errorf("%d ns lie between periods %d and %d", gap, i, i+1)
		}
	}
}

func awaitPeriods(t *testing.T, server *pushtest.Server, s *service, count int) {
	t.Helper()
	eventually(t, fmt.Sprint(count, " periods have arrived"), func() bool { return len(periodsOf(t, server, s)) >= count })
}

func finished(t *testing.T, dir string) []string {
	return slices.DeleteFunc(names(t, dir), func(name string) bool { return !output.IsPeriod(name) || output.PeriodOf(name).Unfinished })
}

func TestPushFollowsAJVM(t *testing.T) {
	t.Parallel()
	s, sh, server := serve(t, plain()), newShell(t), pushtest.Start(t)
	c := sh.start("push", "--to", server.URL, s.id, quick, everySecond, "--events=cpu+wall").await("following")
	private := filepath.Dir(sh.status(s).File)
	sh.start("push", "--to", server.URL, "--tenant=other", s.id).ends(2, "another jprof push")
	eventually(t, "the program's time has arrived", func() bool {
		return slices.ContainsFunc(server.Parts(), func(p pushtest.Part) bool {
			return p.Labels["service_name"] == "Service" && jvmtest.StacksOf(p.Profile).With("Service.first").CPU() > 0
		})
	})
	c.interrupt("sent ")
	checkUnbroken(t, periodsOf(t, server, s))
	if _, err := os.Stat(private); err == nil || sh.status(s).State != control.Idle {
		t.Error("the recording or its folder is still there")
	}
	s.checkUnharmed()
}

func TestPushOutlivesItsOwnDeathAndTheJVMs(t *testing.T) {
	newest(t)
	sh, server := newShell(t), pushtest.Start(t)
	jar := sh.uniqueJar()
	push := func() *command {
		return sh.start("push", "--to", server.URL, filepath.Base(jar), everySecond, "--events=wall", "--interval=5ms")
	}
	c, s := push().await("waiting for"), launch(t, plain("-jar", jar, "first"))
	s.Await("ready")
	awaitPeriods(t, server, s, 1)
	private := filepath.Dir(sh.status(s).File)
	server.Set(func(w http.ResponseWriter, _ *http.Request, _ pushtest.Part) bool {
		return pushtest.Fail(w, 500, "down")
	})
	c.await("wait on disk").kill()
	eventually(t, "periods pile up", func() bool { return len(finished(t, private)) >= 2 })
	server.Set(nil)

	c = push().await("following " + s.id)
	awaitPeriods(t, server, s, 3)
	check(t, c.Process.Signal(syscall.SIGTERM))
	c.ends(0, "goes on recording")
	eventually(t, "a period waits", func() bool { return len(finished(t, private)) >= 1 })
	check(t, s.Cmd.Process.Kill())
	s.Wait()
	paths, _ := filepath.Glob(private + "/profile-*")
	last, _ := jvmtest.Read(t, paths[len(paths)-1])

	c = push()
	eventually(t, "the folder has gone", func() bool { return syscall.Access(private, 0) != nil })
	c.interrupt()
	periods := periodsOf(t, server, s)
	checkUnbroken(t, periods)
	if len(last.Sample) > 0 && periods[len(periods)-1].TimeNanos != last.TimeNanos {
		t.Errorf("%s has not arrived", paths[len(paths)-1])
	}
}

// One period of several parts goes one request at a time, so each kill comes at a known moment.
func TestOnlyAKillAfterAnAcknowledgementRepeats(t *testing.T) {
	newest(t)
	sh, server, want := newShell(t), pushtest.Start(t), pushtest.Totals{}
	period := reporttest.Profile(reporttest.Stack{Frames: []string{"a"}, Periods: 1})
	for _, name := range []string{"wall", "delay", "calls", "page_faults"} { // a part each
		period.SampleType, period.Sample[0].Value = append(period.SampleType, &profile.ValueType{Type: name}), append(period.Sample[0].Value, 1)
	}
	want.Add(period)
	pushtest.Write(t, sh.path("profile-1-20270102T030405Z-00ab-000001.pb.gz"), period)
	killAt := func(request int32, stored bool) {
		var count atomic.Int32
		var held atomic.Bool
		server.Set(func(_ http.ResponseWriter, r *http.Request, p pushtest.Part) bool {
			if count.Add(1) != request {
				return true
			} else if stored {
				server.Store(p)
			}
			held.Store(true)
			<-r.Context().Done()
			return false
		})
		c := sh.start("push", "--to", server.URL, "--delete", ".")
		eventually(t, "the request comes", held.Load)
		c.kill()
	}
	killAt(2, false)
	killAt(2, true)
	server.Set(nil)
	sh.start("push", "--to", server.URL, "--once", "--delete", ".").ends(0, "sent 1 profile")
	parts, got := server.Parts(), pushtest.Totals{}
	if len(parts) != 6 || parts[2].ID != parts[3].ID || len(finished(t, sh.dir)) != 0 {
		t.Fatalf("%d requests have been stored, and the third is not repeated with its id", len(parts))
	}
	for _, p := range slices.Delete(parts, 2, 3) {
		got.Add(p.Profile)
	}
	got.Check(t, want)
}

func TestPushEntersAContainerAsItsUser(t *testing.T) {
	newest(t)
	s, sh, server := contain(t, "", asNobody), newShell(t), pushtest.Start(t)
	c := sh.start("push", "--to", server.URL, s.id, everySecond, "--events=wall").await("following")
	private := filepath.Join("/proc", s.id, "root", filepath.Dir(sh.status(s).File))
	secret := pushtest.Periods(t, folder(t), 1, 10, pushtest.Totals{})[0]
	content, err := os.ReadFile(secret)
	check(t, err)
	// Only root can read this, so it stands for a hard link to a file of root's.
	check(t, os.WriteFile(filepath.Join(private, filepath.Base(secret)), content, 0o600))
	c.await("permission denied")
	check(t, os.Remove(filepath.Join(private, filepath.Base(secret))))
	awaitPeriods(t, server, nil, 1)
	s.checkUnharmed()
	c.ends(2, "has ended", "1 profile could not be delivered")
	if slices.ContainsFunc(server.Parts(), func(p pushtest.Part) bool { return p.Labels["pid"] != "1" }) {
		t.Error("root's file has been sent")
	}
}

func TestRunPushes(t *testing.T) {
	newest(t)
	sh, server, jdk := newShell(t), pushtest.Start(t), jvmtest.Use(t)
	run := func(flags ...string) *command {
		script := `echo "token <$JPROF_PUSH_TOKEN>"; touch exit; "$0" -cp "$1" Service first; exit 3`
		c := sh.prepare(slices.Concat([]string{"run", quick, "--events=wall"}, flags, []string{"--", "sh", "-c", script, jdk.Tool("java"), jdk.Built})...)
		c.Env = append(c.Env, "PATH=/usr/bin:/bin", "JPROF_PUSH_TOKEN=s3cret", "TMPDIR="+sh.dir)
		check(t, c.Start())
		return c
	}
	run("--push", server.URL, "--wait=1m", "--service=shop", "--label", "env = test").ends(3, "token <>", "sent ")
	if parts := server.Parts(); len(parts) == 0 || len(names(t, sh.dir)) != 0 {
		t.Fatalf("%d parts have arrived, and %q are left", len(parts), names(t, sh.dir))
	} else if p := parts[0]; p.Labels["service_name"] != "shop" || p.Labels["env"] != "test" || p.Header.Get("Authorization") != "Bearer s3cret" {
		t.Errorf("a request has %v and %v", p.Labels, p.Header)
	}

	before := len(server.Parts())
	server.Set(func(w http.ResponseWriter, _ *http.Request, _ pushtest.Part) bool {
		return pushtest.Fail(w, 503, "down")
	})
	said := run("--push", server.URL, "--wait=10ms").ends(3, "cannot push", "is kept")
	server.Set(nil)
	sh.ok(strings.Fields(strings.Replace(regexp.MustCompile(`push --once.*`).FindString(said), "URL", server.URL, 1))...)
	if len(server.Parts()) == before {
		t.Error("what was kept has not arrived")
	}

	run(everySecond).ends(3, "wrote ", " to "+sh.dir)
	sh.start(append([]string{"top"}, finished(t, sh.dir)...)...).ends(0, "wall")
}

func TestCommandsOnARotatingRecording(t *testing.T) {
	newest(t)
	s, sh := serve(t, plain()), newShell(t)
	sh.start("attach", s.id, everySecond).ends(2, "jprof start --rotate")
	sh.start("start", s.id, quick, everySecond, "-o", ".").ends(0, "a file for each period in "+sh.dir)
	eventually(t, "two periods have ended", func() bool { return len(finished(t, sh.dir)) >= 2 })
	sh.start("status", s.id).ends(0, "one for each period in "+sh.dir)
	sh.start("dump", s.id, "-o", "dump").ends(0, "the recording rotates")
	sh.start("stop", s.id, "-o", "all").ends(0, "its last period")
	got, want := pushtest.Totals{}, pushtest.Totals{}
	for _, name := range finished(t, sh.dir) {
		p, _ := jvmtest.Read(t, sh.path(name))
		want.Add(p)
	}
	all, _ := jvmtest.Read(t, sh.path("all"))
	got.Add(all)
	got.Check(t, want)
	if dump, _ := jvmtest.Read(t, sh.path("dump")); dump.TimeNanos != all.TimeNanos || dump.DurationNanos < 2e9 || dump.DurationNanos > all.DurationNanos {
		t.Errorf("the dump covers %d ns of %d", dump.DurationNanos, all.DurationNanos)
	}
	s.checkUnharmed()
}

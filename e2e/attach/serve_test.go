package attach

import (
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"jprof/internal/shared/control"
	"jprof/internal/testutil/jvmtest"
)

func (c *command) address() string {
	c.t.Helper()
	return regexp.MustCompile(`http://\S+`).FindString(c.await("/debug/pprof/\n").said.String())
}

func scrape(url string) (*profile.Profile, error) {
	response, err := http.Get(url)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	return profile.Parse(response.Body)
}

func TestServe(t *testing.T) {
	t.Parallel()
	s, sh := serve(t, plain()), newShell(t)
	c := sh.start("serve", s.id, "--listen=0", quick)
	url, long := c.address(), make(chan *profile.Profile)
	go func() {
		p, _ := scrape(url + "profile?seconds=3000")
		long <- p
	}()
	shows := func(method string) (is, only bool) {
		p, err := scrape(url + "profile?seconds=0.2")
		check(t, err)
		stacks := jvmtest.StacksOf(p)
		return stacks.With(method).CPU() > 0, stacks.With(method).CPU() == stacks.With("Work.spin").CPU()
	}
	eventually(t, "a scrape shows the first part", func() bool { is, _ := shows("Service.first"); return is })
	s.do("second")
	eventually(t, "one shows only the second", func() bool { is, only := shows("Service.second"); return is && only })
	if p, err := scrape(url + "mutex"); err != nil || p.SampleType[0].Type != "contentions" {
		t.Errorf("the locks give %v, %v", p, err)
	}
	s.checkUnharmed()
	if p := <-long; p == nil || p.SampleType[1].Type != "cpu" {
		t.Errorf("the request that overlapped the others got %v", p)
	}
	c.ends(0, "the JVM has ended")
}

func TestGoToolPprofReadsServe(t *testing.T) {
	newest(t)
	s, sh := serve(t, plain()), newShell(t)
	sh.start("serve", s.id, "--listen=:0").ends(2, "needs a token")
	check(t, os.WriteFile(sh.path("token"), []byte("s3cret\n"), 0o600))
	c := sh.start("serve", s.id, "--listen=localhost:0", "--token-file=token", quick, "--alloc-interval=1k")
	url := c.address()
	pprof := func(url string) string {
		tool := exec.Command("go", "tool", "pprof", "-top", url)
		tool.Env = append(os.Environ(), "PPROF_TMPDIR="+sh.dir)
		said, _ := tool.CombinedOutput()
		return string(said)
	}
	if said := pprof(url + "heap"); !strings.Contains(said, "give the token") {
		t.Errorf("without the token, pprof says %s", said)
	}
	url = strings.Replace(url, "//", "//any:s3cret@", 1)
	for path, want := range map[string]string{"profile?seconds=1": `(?s)Type: cpu.*Work\.spin`, "allocs": `(?s)Type: alloc_space.*Service\.main`, "heap": "Type: inuse_space"} {
		eventually(t, "pprof shows "+want, func() bool { return regexp.MustCompile(want).MatchString(pprof(url + path)) })
	}
	c.interrupt()
	eventually(t, "the recording ends", func() bool { return sh.status(s).State == control.Idle })
	s.checkUnharmed()
}

package attach

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"jprof/internal/shared/control"
)

func (p *Process) hotspotSocket() string { return ".java_pid" + strconv.Itoa(p.innerPID) }

// dialHotSpot connects to the JVM's attach listener. The JVM starts that when it gets SIGQUIT and
// finds a trigger file of its own user's; without the file it prints its threads.
func (p *Process) dialHotSpot(ctx context.Context, handle *os.Process) (*os.File, error) {
	conn, err := p.dial(p.hotspotSocket())
	if !errors.Is(err, errNoSocket) {
		return conn, err
	}
	if err := p.checkSignal(); err != nil {
		return nil, err
	}
	remove, err := p.create(control.Folder, ".attach_pid"+strconv.Itoa(p.innerPID), strings.NewReader(""))
	if err != nil {
		return nil, fmt.Errorf("%w; attaching needs that, so mount a tmpfs there", err)
	}
	defer func() {
		// A frozen JVM gets the signal later, and must find the file then.
		if conn != nil || p.readStatus() != nil || !p.hasQuit("ShdPnd") {
			remove()
		}
	}()
	if err := handle.Signal(unix.SIGQUIT); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, listenerTimeout, fmt.Errorf(
		"it has not opened its attach socket in %v; it may be paused or not HotSpot, or /tmp/%s may have been deleted, and an old JDK never makes it again",
		listenerTimeout, p.hotspotSocket()))
	defer cancel()
	for pause := time.Millisecond; ; pause += pause / 8 {
		if err := sleep(ctx, pause); err != nil {
			return nil, err
		}
		if conn, err = p.dial(p.hotspotSocket()); !errors.Is(err, errNoSocket) {
			return conn, err
		}
	}
}

// requestLoad has the JVM load the agent, which opens its own socket and does no more.
func requestLoad(ctx context.Context, conn *os.File, library string) error {
	const version, isAbsolute, longestAnswer = "1", "true", 16 << 10
	_ = conn.SetDeadline(time.Now().Add(replyTimeout))
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	_, err := conn.WriteString(strings.Join([]string{version, "load", library, isAbsolute, control.ListenOnly, ""}, "\x00"))
	var answer []byte
	if err == nil {
		answer, err = io.ReadAll(io.LimitReader(conn, longestAnswer))
	}
	if err != nil {
		return explain(ctx, err)
	}
	return loadResult(string(answer))
}

// loadResult reads the listener's status, and then either the agent's or a text. JDK 8 gives the
// agent's status as a bare number.
func loadResult(answer string) error {
	status, text, _ := strings.Cut(strings.TrimSpace(answer), "\n")
	code, err := strconv.Atoi(strings.TrimPrefix(text, "return code: "))
	switch {
	case answer == "":
		return errors.New("it has closed its attach socket without an answer; run jprof as the JVM's user and group, or as root")
	case strings.Contains(text, "EnableDynamicAgentLoading"):
		return errDynamicLoading
	case strings.Contains(text, "live phase") || code == int(unix.EAGAIN):
		return errStarting
	case err != nil || status != "0":
		return fmt.Errorf("it could not load the agent: %s", cmp.Or(strings.Join(strings.Fields(text), " "), "it gives no reason"))
	case code == int(unix.EEXIST):
		return errors.New("another version of the agent is loaded, from a file that has been replaced since; restart the JVM")
	case code == int(unix.ENOMEM):
		return errors.New("it has too little address space left for the agent; raise its ulimit -v or -d")
	case code == int(unix.EUSERS):
		return errors.New("it has too few threads left for the agent; raise its ulimit -u or its pids limit")
	case code == int(unix.EMFILE):
		return errors.New("it has too few file descriptors left for the agent; raise its ulimit -n")
	case code < 0:
		return errors.New("the agent has failed; see the JVM's standard error")
	case code > 0:
		return fmt.Errorf("the agent cannot make its socket in %s: %w", control.Folder, unix.Errno(code))
	}
	return nil
}

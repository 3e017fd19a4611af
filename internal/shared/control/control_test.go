package control

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"reflect"
	"strings"
	"testing"
)

func TestConversation(t *testing.T) {
	listener, err := Listen()
	if err != nil {
		t.Fatal(err)
	}
	want := Reply{Status: Status{State: Recording, File: "a\nb"}, Profile: bytes.Repeat([]byte("\n\x00"), 1<<20), Size: 2 << 20}
	ended := make(chan error)
	go func() {
		conn, err := listener.Accept()
		for ; err == nil; conn, err = listener.Accept() {
			request, _ := conn.NextRequest()
			_ = errors.Join(conn.Reply(want), conn.Reply(Reply{Error: request.Options}), conn.Close())
		}
		ended <- err
	}()
	file, pid, err := Dial(listener.path)
	if info, statErr := os.Stat(listener.path); err != nil || statErr != nil || pid != os.Getpid() || info.Mode().Perm() != 0o600 {
		t.Fatalf("process %d listens at %v: %v, %v", pid, info, err, statErr)
	}
	conn := NewConn(file)
	if err := conn.Request(Request{Command: Dump, Options: "no"}); err != nil {
		t.Fatal(err)
	}
	if got, err := conn.NextReply(); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v and %d bytes, %v", got.Status, len(got.Profile), err)
	}
	if _, err := conn.NextReply(); err == nil || err.Error() != "no" {
		t.Errorf("the refusal is %v", err)
	}
	listener.Close()
	if _, err := os.Stat(listener.path); <-ended == nil || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("after Close, the socket gives %v", err)
	}
}

func read(text string) (Reply, error) {
	return readReply(bufio.NewReaderSize(strings.NewReader(text), maxMessage))
}

func TestBadReplies(t *testing.T) {
	for text, want := range map[string]string{
		`{"Size":4}` + "\nabc":            io.ErrUnexpectedEOF.Error(),
		`{"Size":-1}` + "\n":              "the limit is 1 GiB",
		`{"Size":1073741825}` + "\n":      "the limit is 1 GiB",
		strings.Repeat(" ", 2*maxMessage): bufio.ErrBufferFull.Error(),
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q gives %v", text, err)
		}
	}
}

func FuzzReply(f *testing.F) {
	f.Add(`{"Size":3,"Status":{"state":"idle"}}` + "\nabc")
	f.Fuzz(func(t *testing.T, text string) {
		if r, err := read(text); err == nil && (len(r.Profile) != r.Size || !strings.Contains(text, string(r.Profile))) {
			t.Errorf("got %+v", r)
		}
	})
}

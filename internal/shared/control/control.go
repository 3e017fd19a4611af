// Package control is the protocol between the CLI and an agent, over a Unix socket in the JVM's
// own /tmp. Both sides use it, so it does without package net, which would add 5 MB to every JVM.
package control

import (
	"bufio"
	"debug/elf"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

// Protocol changes when an older CLI or agent would misread a message.
const Protocol = 1

// ListenOnly takes the place of the agent's options, to load it without starting a recording.
const ListenOnly = "listen"

// Command is what a request asks for.
type Command string

// Commands. Each gets one reply.
const (
	// Join starts a recording that lasts as long as the connection, or shares the one that is running;
	// then the reply has the profile so far. Checkpoints follow whenever it has changed, up to a Final one.
	Join Command = "join"
	// Leave ends what Join began, with a Final reply.
	Leave Command = "leave"
	// Start begins a recording that the agent keeps in a file.
	Start Command = "start"
	// Stop ends a recording that the agent keeps in a file.
	Stop Command = "stop"
	// Discard removes the spare file of a stopped recording, once the CLI has saved the profile.
	Discard Command = "discard"
	Dump    Command = "dump"
	Ask     Command = "status"
)

// Request goes from the CLI to the agent.
type Request struct {
	Protocol int
	Build    string // of the library that the CLI would load, if the agent must be that one
	Command  Command
	Options  string
}

// Reply goes from the agent to the CLI.
type Reply struct {
	Error   string
	Status  Status
	Final   bool
	Profile []byte `json:"-"` // follows the JSON message as raw bytes
	Size    int
}

// States of an agent.
const (
	Idle      = "idle"
	Recording = "recording"
	Finished  = "finished" // by its duration; the profile waits for Dump or Stop
)

// Status says what an agent is doing.
type Status struct {
	State    string        `json:"state"`
	Options  string        `json:"options,omitempty"`
	Elapsed  time.Duration `json:"elapsed_ns,omitempty"`
	Duration time.Duration `json:"duration_ns,omitempty"`
	Period   time.Duration `json:"checkpoint_period_ns,omitempty"`
	Clients  int           `json:"attached,omitempty"` // connections that have joined
	File     string        `json:"file,omitempty"`     // as the JVM sees it
	Spare    bool          `json:"spare,omitempty"`    // the agent chose the file, since the user named none
	Problem  string        `json:"problem,omitempty"`  // why the last write failed
	Missing  []string      `json:"missing,omitempty"`  // why each event that cannot be sampled cannot
}

// Limits on what the other side may send.
const (
	maxMessage = 32 << 10
	maxProfile = 1 << 30
)

// Conn is one connection. One goroutine may send while another receives.
type Conn struct {
	*os.File
	in *bufio.Reader
}

// NewConn takes over a connected socket or a pipe.
func NewConn(f *os.File) *Conn { return &Conn{f, bufio.NewReaderSize(f, maxMessage)} }

// Request sends a request.
func (c *Conn) Request(r Request) error {
	r.Protocol = Protocol
	return json.NewEncoder(c.File).Encode(r)
}

// NextRequest waits for a request.
func (c *Conn) NextRequest() (r Request, err error) {
	err = decode(c.in, &r)
	return r, err
}

// Reply sends a reply.
func (c *Conn) Reply(r Reply) error {
	r.Size = len(r.Profile)
	if err := json.NewEncoder(c.File).Encode(r); err != nil || r.Size == 0 {
		return err
	}
	_, err := c.Write(r.Profile)
	return err
}

// NextReply waits for a reply, and turns the agent's refusal into an error.
func (c *Conn) NextReply() (Reply, error) { return readReply(c.in) }

func readReply(in *bufio.Reader) (r Reply, err error) {
	switch err = decode(in, &r); {
	case err != nil:
		return r, err
	case r.Error != "":
		return r, errors.New(r.Error)
	case r.Size < 0 || r.Size > maxProfile:
		return r, fmt.Errorf("the agent offers a profile of %d bytes, and the limit is %d GiB", r.Size, maxProfile>>30)
	case r.Size == 0:
		return r, nil
	}
	if r.Profile, err = io.ReadAll(io.LimitReader(in, int64(r.Size))); err == nil && len(r.Profile) < r.Size {
		err = io.ErrUnexpectedEOF
	}
	return r, err
}

func decode(in *bufio.Reader, message any) error {
	line, err := in.ReadSlice('\n')
	if err != nil {
		return err
	}
	return json.Unmarshal(line, message)
}

// Build tells one build of the agent's library from another.
func Build(library string) (string, error) {
	f, err := elf.Open(library)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	note := f.Section(".note.go.buildid")
	if note == nil {
		return "", fmt.Errorf("%s has no build id", library)
	}
	id, err := note.Data()
	return hex.EncodeToString(id), err
}

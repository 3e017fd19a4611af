package serve

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/google/pprof/profile"

	"jprof/internal/cli/target/attach"
)

// ClientSource is the Source of a JVM's recording. Requests that come together share one profile.
type ClientSource struct {
	client *attach.Client
	ended  chan struct{}

	mu   sync.Mutex
	next *pending // nil while nobody waits; after the final snapshot, it has that one
}

// pending is a snapshot that has been asked for. It is valid once ready is closed.
type pending struct {
	ready    chan struct{}
	snapshot attach.Snapshot
}

// NewSource reads the client's snapshots until its recording ends.
func NewSource(client *attach.Client) *ClientSource {
	s := &ClientSource{client: client, ended: make(chan struct{})}
	go s.receive()
	return s
}

// receive also answers a request with a checkpoint, which is just as new.
func (s *ClientSource) receive() {
	defer close(s.ended)
	for isFinal := false; !isFinal; {
		snapshot := s.client.Next()
		isFinal = snapshot.Final
		s.mu.Lock()
		if s.next == nil {
			s.next = &pending{ready: make(chan struct{})}
		}
		s.next.snapshot = snapshot
		close(s.next.ready)
		if !isFinal {
			s.next = nil
		}
		s.mu.Unlock()
	}
}

// Now implements Source.
func (s *ClientSource) Now(ctx context.Context) (*profile.Profile, error) {
	const timeout = 30 * time.Second
	s.mu.Lock()
	if s.next == nil {
		s.next = &pending{ready: make(chan struct{})}
		s.client.RequestSnapshot()
	}
	next := s.next
	s.mu.Unlock()
	select {
	case <-next.ready:
		return next.snapshot.Profile()
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(timeout):
		return nil, errors.New("it does not answer, and may be paused")
	}
}

// Ended implements Source.
func (s *ClientSource) Ended() <-chan struct{} { return s.ended }

// Err says why the recording has ended, or is nil if the JVM has exited. Call it only after Ended.
func (s *ClientSource) Err() error { return s.next.snapshot.Err }

package session

import (
	"jprof/internal/injvm/export"
	"jprof/internal/injvm/recording"
)

// checkpoints is a file that is kept up to date with the recording.
type checkpoints struct {
	file   export.File
	cursor *recording.Cursor
}

// Baseline is a Checkpoint of the whole recording that a client may subtract from a later one.
func (s *Session) Baseline() []byte {
	s.catchUp()
	s.recording.Settle()
	return s.Checkpoint(recording.Whole)
}

// Checkpoint returns a file with the profile so far. It costs far less than a Snapshot of a large
// profile, and is larger: a stack may have several samples. Only one goroutine at a time may call
// Checkpoint, Snapshot or Cut.
func (s *Session) Checkpoint(extent recording.Extent) []byte {
	c := &s.checkpoints[extent]
	if c.cursor == nil || c.file.Bloated() {
		c.cursor = &recording.Cursor{}
	}
	return c.file.Append(s.since(c.cursor, extent))
}

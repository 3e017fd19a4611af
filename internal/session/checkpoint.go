package session

import (
	"jprof/internal/journal"
	"jprof/internal/recording"
)

// checkpoints is a file that follows the recording.
type checkpoints struct {
	journal journal.Journal
	cursor  recording.Cursor
}

// Checkpoint returns a file with the profile so far. It costs far less than a Snapshot of a large
// profile, and is larger: a stack may have several samples. Only one goroutine at a time may call it.
func (s *Session) Checkpoint(scope recording.Scope) []byte {
	s.catchUp()
	c := &s.checkpoints[scope]
	if c.journal.Bloated() {
		*c = checkpoints{}
	}
	added, pending, anew := s.recording.Since(&c.cursor, scope)
	if anew {
		c.journal = journal.Journal{}
	}
	return c.journal.Append(added, s.describe(pending, scope))
}

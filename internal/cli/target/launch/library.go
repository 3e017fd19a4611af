package launch

import "jprof/internal/cli/target/library"

// Library finds the agent that belongs to this program.
func Library() (string, error) { return library.Find(library.Agent) }

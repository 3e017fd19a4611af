package push

import (
	"slices"

	"jprof/internal/cli/push/spool"
	"jprof/internal/cli/target/attach"
)

// source is a folder. It is closed when nobody will write to it any more, and nothing waits in it.
type source struct {
	*spool.Spool
	holders int
}

// AddFile sends one profile.
func (p *Pusher) AddFile(path string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.files = append(p.files, spool.File(path))
}

// AddFolder follows a folder, until release says that a recording in it has ended, or with "" that all have.
func (p *Pusher) AddFolder(folder *attach.Folder, o spool.Options) (release func(recording string), err error) {
	var problem error
	defer func() { p.logError(problem) }() // after the unlock
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.sources, func(s *source) bool { return s.Is(folder) })
	if i >= 0 {
		folder.Close()
	} else {
		o.Destination = p.server.Identity()
		s, err := spool.Open(folder, o)
		if err != nil {
			return nil, err
		}
		problem = s.Claim() // the folder can be sent without it
		i, p.sources = len(p.sources), append(p.sources, &source{Spool: s})
	}
	s := p.sources[i]
	s.holders++
	return func(recording string) {
		p.mu.Lock()
		defer p.mu.Unlock()
		s.End(recording)
		s.holders--
	}, nil
}

func (p *Pusher) waiting(last bool) []*spool.Period {
	var problems []error
	p.mu.Lock()
	all := slices.Clone(p.files)
	p.sources = slices.DeleteFunc(p.sources, func(s *source) bool {
		periods, err := s.Waiting(last)
		all, problems = append(all, periods...), append(problems, err)
		if s.holders == 0 && len(periods) == 0 {
			s.Close()
			return true
		}
		return false
	})
	p.mu.Unlock()
	for _, err := range problems {
		p.logError(err)
	}
	return all
}

func (p *Pusher) closeSources() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.sources {
		s.Close()
	}
	p.sources = nil
}

func (p *Pusher) holds(folder *attach.Folder) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(p.sources, func(s *source) bool { return s.Is(folder) })
}

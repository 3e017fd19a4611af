package trace

import "sync"

// Batch is a run of one thread's events. Those of Call and Enter name methods by number, and not by site.
type Batch struct {
	Thread uint32 // a number that is used again after Last
	Name   string // the thread's, in its first batch
	Events []Event
	Last   bool
}

// Pipeline feeds the shards of some modules. It is not safe for concurrent use.
type Pipeline struct {
	Run
	specs  []Spec
	shards []*shard
	start  func(func())
}

type shard struct {
	Module
	wanted       Kinds
	bySite       bool
	number, mask uint32
	threads      Table[uint32, *Thread]
}

// NewPipeline takes a number of shards that is a power of two, and a way to start a goroutine.
func NewPipeline(program *Program, specs []Spec, shards int, start func(func())) *Pipeline {
	p := &Pipeline{Run: Run{program: program}, specs: specs, start: start}
	for _, spec := range specs {
		for n := range shards {
			p.shards = append(p.shards, &shard{Module: spec.New(&p.Run), wanted: spec.Events, bySite: spec.BySite, number: uint32(n), mask: uint32(shards - 1)})
		}
	}
	return p
}

// Consume returns when every shard has read the batches, in order.
func (p *Pipeline) Consume(batches []Batch) {
	sites, methods, _ := p.program.tables()
	p.sites = sites
	var done sync.WaitGroup
	for _, s := range p.shards[1:] {
		done.Add(1)
		p.start(func() {
			defer done.Done()
			s.consume(batches, methods)
		})
	}
	p.shards[0].consume(batches, methods)
	done.Wait()
}

func (s *shard) consume(batches []Batch, methods []SiteID) {
	for _, b := range batches {
		t := s.threads.At(b.Thread)
		if *t == nil {
			*t = &Thread{Name: b.Name}
		}
		s.read(*t, b.Events, methods)
		if b.Last {
			(*t).Ended, (*t).Stack, *t = true, nil, nil
		}
	}
}

func (s *shard) read(t *Thread, events []Event, methods []SiteID) {
	followsControl := s.wanted&ControlEvents != 0
	for _, e := range events {
		kind := e.Kind()
		if kind == Call {
			e = NewEvent(Call, methods[e.Site()], Object(methods[e.Object]), e.Data)
		}
		if kind >= Enter {
			if !followsControl {
				continue
			}
			if kind == Enter {
				e = NewEvent(Enter, methods[e.Site()], 0, e.Data)
			}
			t.follow(e)
		} else if s.mask != 0 && !s.owns(e) {
			continue
		}
		if s.wanted&(1<<kind) != 0 {
			s.Event(t, e)
		}
	}
}

func (s *shard) owns(e Event) bool {
	key := uint32(e.Object)
	if s.bySite {
		key = uint32(e.Site())
	}
	return key>>pageBits&s.mask == s.number
}

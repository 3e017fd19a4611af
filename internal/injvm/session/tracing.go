package session

import (
	"errors"

	"github.com/google/pprof/profile"

	"jprof/internal/injvm/instrument/jvm"
	"jprof/internal/injvm/instrument/modules"
	"jprof/internal/injvm/shim"
	"jprof/internal/shared/options"
	"jprof/jvmti"
)

// tracing is the exact tracing that runs beside the sampling. Its zero value does nothing.
type tracing struct {
	tracer  *jvm.Tracer
	failure error
}

func checkTracing(c options.Config) error {
	if c.Modules != nil && !jvm.AtLaunch() {
		return errors.New("trace must see a program from its start; restart it under jprof run --trace, or with -agentpath")
	}
	return nil
}

func (t *tracing) start(env jvmti.Env, vm *vm, c options.Config) {
	if c.Modules == nil {
		return
	}
	if t.tracer, t.failure = jvm.Start(env, vm.hotspot, modules.Named(c.Modules), c.Include); t.failure != nil {
		shim.Say("cannot trace: %v", t.failure)
	}
}

func (t *tracing) stop() {
	if t.tracer != nil {
		t.tracer.Stop()
	}
}

// note adds the results of tracing to a profile's header. A checkpoint gets only a comment: the results
// take too long to gather every few seconds.
func (t *tracing) note(p *profile.Profile, checkpoint bool) {
	switch {
	case t.failure != nil:
		p.Comments = append(p.Comments, "note: cannot trace: "+t.failure.Error())
	case t.tracer == nil:
	case checkpoint:
		p.Comments = append(p.Comments, "note: this is a checkpoint, without the results of trace; the final profile and jprof dump have them")
	default:
		t.tracer.AddTo(p)
	}
}

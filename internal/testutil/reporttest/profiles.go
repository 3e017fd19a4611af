// Package reporttest has what the reports' tests and benchmark share: made-up profiles, pprof as
// a reference, and a browser.
package reporttest

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/pprof/profile"

	"jprof/internal/cli/profile/collapsed"
	"jprof/internal/cli/profile/model"
	"jprof/internal/shared/schema"
	"jprof/internal/testutil/jvmtest"
)

// Period is the interval of a made-up profile, in nanoseconds.
const Period = 10_000_000

// Stack is one sample of a made-up profile.
type Stack struct {
	// Frames are root first. Each is "NAME", "NAME@FILE:LINE", or several of those joined by " > " if
	// the later ones are inlined.
	Frames       []string
	Periods      int64
	Thread, Kind string
}

// Profile builds a profile as the agent writes it.
func Profile(stacks ...Stack) *profile.Profile {
	cpu := &profile.ValueType{Type: schema.CPU, Unit: "nanoseconds"}
	p := &profile.Profile{
		SampleType: []*profile.ValueType{{Type: schema.Samples, Unit: "count"}, cpu},
		PeriodType: cpu, Period: Period, DefaultSampleType: schema.CPU,
		Mapping: []*profile.Mapping{{ID: 1, File: schema.JavaMapping, HasFunctions: true}},
	}
	locations, functions := map[string]*profile.Location{}, map[string]*profile.Function{}
	location := func(frame string) *profile.Location {
		l := &profile.Location{ID: uint64(len(p.Location) + 1)}
		for _, text := range slices.Backward(strings.Split(frame, " > ")) {
			name, place, _ := strings.Cut(text, "@")
			file, number, _ := strings.Cut(place, ":")
			if functions[name] == nil {
				functions[name] = &profile.Function{ID: uint64(len(p.Function) + 1), Name: name, Filename: file}
				p.Function = append(p.Function, functions[name])
			}
			line := profile.Line{Function: functions[name]}
			_, _ = fmt.Sscan(number, &line.Line) // none is line 0
			l.Line = append(l.Line, line)
		}
		if !strings.HasPrefix(frame, "[") {
			l.Mapping = p.Mapping[0]
		}
		p.Location = append(p.Location, l)
		return l
	}
	for _, stack := range stacks {
		s := &profile.Sample{Value: []int64{stack.Periods, stack.Periods * Period}}
		if stack.Thread != "" {
			s.Label = map[string][]string{schema.ThreadLabel: {stack.Thread}, schema.ThreadKindLabel: {stack.Kind}}
		}
		for _, frame := range slices.Backward(stack.Frames) {
			if locations[frame] == nil {
				locations[frame] = location(frame)
			}
			s.Location = append(s.Location, locations[frame])
		}
		p.Sample = append(p.Sample, s)
	}
	return p
}

// Large makes a profile of so many distinct stacks, 20 to 60 locations deep, over 5,000 methods. It
// has recursion, inlining and eight threads, and is the same on every call.
func Large(count int) *profile.Profile {
	const methods, callSites = 5000, 12
	random := rand.New(rand.NewPCG(1, 2))
	frame := func(method int) string {
		return fmt.Sprintf("app.p%d.C%d.m%d@app/p%[1]d/C%[2]d.java:%[4]d", method/200, method/10, method, 10+method%10*20+random.IntN(15))
	}
	// Each method has a few frames, as if it had been sampled at several of its lines.
	frames := make([][3]string, methods)
	for m := range frames {
		frames[m] = [3]string{frame(m), frame(m), frame(m) + " > " + frame(random.IntN(methods))}
	}
	paths, seen := [][]uint16{{0}}, map[string]bool{}
	var stacks []Stack
	for len(stacks) < count {
		depth, from := 20+random.IntN(41), paths[random.IntN(len(paths))]
		shared := min(depth-1-random.IntN(4), len(from))
		if random.IntN(50) == 0 {
			shared = 1 + random.IntN(shared)
		}
		path := slices.Clone(from[:shared])
		for len(path) < depth {
			path = append(path, uint16((int(path[len(path)-1])*31+1+random.IntN(callSites)*397)%methods))
		}
		key := fmt.Sprint(path)
		if seen[key] {
			continue
		}
		seen[key], paths = true, append(paths, path)
		s := Stack{Periods: 1 + int64(3*random.ExpFloat64()), Thread: fmt.Sprint("worker-", random.IntN(8)), Kind: schema.JavaThread}
		for i, method := range path {
			s.Frames = append(s.Frames, frames[method][(i+int(method))%3])
		}
		stacks = append(stacks, s)
	}
	return Profile(stacks...)
}

// Failer is a test of the testing package or of rapid.
type Failer interface{ Fatal(...any) }

// Model is the model of all of p.
func Model(t Failer, p *profile.Profile) *model.Profile {
	m, err := model.New(p, model.Selection{})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// Collapsed is the model of collapsed stacks.
func Collapsed(t Failer, lines ...string) *model.Profile {
	p, err := collapsed.Read(strings.Join(lines, "\n"))
	if err != nil {
		t.Fatal(err)
	}
	return Model(t, p)
}

// Need skips a test whose tool is not on the PATH. In CI it fails it.
func Need(t testing.TB, tool string) {
	t.Helper()
	_, err := exec.LookPath(tool)
	jvmtest.Need(t, err == nil, tool+" on the PATH")
}

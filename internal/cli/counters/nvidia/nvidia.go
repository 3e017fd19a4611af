// Package nvidia is the component of NVIDIA's GPUs. It asks nvidia-smi, which comes with the driver, since
// the driver's library would need cgo.
package nvidia

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"jprof/internal/cli/counters"
)

const (
	note    = "of the whole GPU"
	timeout = 20 * time.Second // a driver that is not kept loaded takes seconds to answer
)

// fields are what nvidia-smi is asked for, after the GPU's index. Power comes first.
var fields = []struct {
	query, name, unit string
	scale             float64
	description       string
}{
	{"power.draw", "power", "W", 1, "power that the board draws"},
	{"memory.used", "memory-used", "bytes", 1 << 20, "memory in use"},
	{"memory.total", "memory-total", "bytes", 1 << 20, "memory in all"},
	{"utilization.gpu", "load", "%", 1, "share of the time in which a kernel ran"},
	{"utilization.memory", "memory-load", "%", 1, "share of the time in which memory was read or written"},
	{"temperature.gpu", "temperature", "C", 1, "temperature of the core"},
	{"clocks.sm", "clock", "MHz", 1, "clock of the multiprocessors"},
}

// New makes the component. An event is gpu:::INDEX:NAME.
func New() counters.Component {
	return counters.Polled{Prefix: "gpu", Period: 500 * time.Millisecond, Usual: events("*"), Source: func(*counters.Target) (counters.Source, error) {
		meters := meters{}
		return counters.PollFunc(func(int) ([]counters.Reading, error) {
			answer, err := ask()
			if err != nil {
				return nil, err
			}
			return meters.parse(answer, time.Now())
		}), nil
	}}
}

// events gives one for each field, and then the energy.
func events(gpu string) (all []counters.Event) {
	for _, f := range fields {
		all = append(all, counters.Event{Name: gpu + ":" + f.name, Unit: f.unit, Instant: true, Description: f.description})
	}
	return append(all, counters.Event{Name: gpu + ":energy", Unit: "J", Description: "power, added up over time"})
}

func ask() (string, error) {
	query := "--query-gpu=index"
	for _, f := range fields {
		query += "," + f.query
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "nvidia-smi", query, "--format=csv,noheader,nounits")
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second // Ctrl-C is not meant for it
	answer, err := cmd.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return "", errors.New("missing: nvidia-smi is not on the PATH; it comes with the driver of an NVIDIA GPU")
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		said, _, _ := strings.Cut(strings.TrimSpace(string(answer)+string(exit.Stderr)), "\n")
		return "", fmt.Errorf("missing: nvidia-smi fails: %s", cmp.Or(said, exit.Error()))
	}
	return string(answer), err
}

// meters add up each GPU's power.
type meters map[string]meter

type meter struct {
	time          time.Time
	watts, joules float64
}

func (m meters) parse(answer string, now time.Time) (all []counters.Reading, err error) {
	for line := range strings.Lines(answer) {
		cells := strings.Split(line, ",")
		gpu := strings.TrimSpace(cells[0])
		if _, err := strconv.ParseUint(gpu, 10, 16); err != nil || len(cells) != 1+len(fields) {
			continue // a warning
		}
		var readings []counters.Reading
		for _, e := range events(gpu) {
			readings = append(readings, counters.Reading{Event: e, Note: note})
		}
		for i, f := range fields {
			cell := strings.TrimSpace(cells[1+i])
			if v, err := strconv.ParseFloat(cell, 64); err == nil && v >= 0 && v < 1e15 {
				readings[i].Value = v * f.scale
			} else {
				readings[i].Err = fmt.Errorf("missing: for this GPU nvidia-smi gives %s", cell)
			}
		}
		power, energy := readings[0], &readings[len(fields)]
		last, metered := m[gpu]
		energy.Value, energy.Err = last.joules, power.Err
		if power.Err == nil {
			if metered {
				energy.Value += (last.watts + power.Value) / 2 * now.Sub(last.time).Seconds()
			}
			m[gpu] = meter{now, power.Value, energy.Value}
		}
		all = append(all, readings...)
	}
	if all == nil {
		return nil, fmt.Errorf("missing: nvidia-smi lists no GPU; it says %.80q", strings.TrimSpace(answer))
	}
	return all, nil
}

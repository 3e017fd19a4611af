// Package powercap is the component of the processor's energy, which the kernel gives under
// /sys/class/powercap.
package powercap

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"time"

	"jprof/internal/cli/counters"
)

const folder = "sys/class/powercap"

// New reads the zones below a root folder. A counter takes a minute or more to wrap, so a poll each
// second sees every wrap.
func New(root fs.FS) counters.Component {
	return counters.Polled{
		Prefix: "powercap", Period: time.Second,
		Usual: []counters.Event{{Name: "*", Unit: "J", Description: "energy of the processor's packages, cores and memory"}},
		Source: func(*counters.Target) (counters.Source, error) {
			zones := findZones(root)
			return counters.PollFunc(func(int) ([]counters.Reading, error) {
				if len(zones) == 0 {
					return nil, errors.New("missing: /" + folder + " has no energy counter; a virtual machine has none, and a real one may need modprobe intel_rapl_msr")
				}
				readings := make([]counters.Reading, len(zones))
				for i, z := range zones {
					readings[i] = z.read(root)
				}
				return readings, nil
			}), nil
		},
	}
}

type zone struct {
	folder, name string
	last, total  uint64 // microjoules
	polled       bool
}

// findZones names intel-rapl:0:1 for its parent and itself, as package-0:dram. Another driver may
// measure the same package, so its zones keep its name.
func findZones(root fs.FS) (zones []*zone) {
	files, _ := fs.Glob(root, folder+"/*:*/energy_uj") // the pattern is well formed
	for _, file := range files {
		parts := strings.Split(path.Base(path.Dir(file)), ":")
		names := []string{parts[0]}
		for depth := 2; depth <= len(parts); depth++ {
			name, err := text(root, path.Join(folder, strings.Join(parts[:depth], ":"), "name"))
			if err != nil {
				name = parts[depth-1]
			}
			names = append(names, name)
		}
		zones = append(zones, &zone{folder: path.Dir(file), name: strings.TrimPrefix(strings.Join(names, ":"), "intel-rapl:")})
	}
	return zones
}

func (z *zone) read(root fs.FS) counters.Reading {
	r := counters.Reading{Event: counters.Event{Name: z.name, Unit: "J", Description: "energy of the zone " + path.Base(z.folder)}, Note: counters.WholeMachine}
	now, err := number(root, z.folder+"/energy_uj")
	var limit uint64
	if err == nil && now < z.last {
		limit, err = number(root, z.folder+"/max_energy_range_uj")
		limit = max(limit, z.last)
	}
	switch {
	case errors.Is(err, fs.ErrPermission):
		r.Err = fmt.Errorf("forbidden: only root may read energy_uj in /%s; run as root, or chmod o+r those files", folder)
	case err != nil:
		r.Err = fmt.Errorf("cannot read the zone: %w", err)
	default:
		if z.polled {
			z.total += limit + now - z.last
		}
		z.last, z.polled = now, true
	}
	r.Value = float64(z.total) / 1e6
	return r
}

func text(root fs.FS, file string) (string, error) {
	data, err := fs.ReadFile(root, file)
	return strings.TrimSpace(string(data)), err
}

func number(root fs.FS, file string) (uint64, error) {
	digits, err := text(root, file)
	if err != nil {
		return 0, err
	}
	return strconv.ParseUint(digits, 10, 64)
}

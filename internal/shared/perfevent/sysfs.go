package perfevent

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"strings"
)

const sources = "sys/bus/event_source/devices"

// Sysfs lists the events that the kernel's drivers name, each as PMU/EVENT/.
func (m Machine) Sysfs() (names []string) {
	files, _ := fs.Glob(m, sources+"/*/events/*") // the pattern is well formed
	for _, file := range files {
		pmu, event, _ := strings.Cut(strings.TrimPrefix(file, sources+"/"), "/events/")
		if path.Ext(event) == "" { // the others give an event's unit or scale
			names = append(names, pmu+"/"+event+"/")
		}
	}
	return names
}

// sysfsEvent reads PMU/TERM,TERM/, or the bare name of an event that one PMU has.
func (m Machine) sysfsEvent(name string) (Event, error) {
	pmu, terms, qualified := strings.Cut(strings.TrimSuffix(name, "/"), "/")
	if !qualified {
		return m.bare(name)
	}
	pmu, err := m.entry(sources, strings.TrimSpace(pmu))
	if err != nil {
		return Event{}, unknown(name)
	}
	folder := sources + "/" + pmu
	text, _ := m.text(folder + "/type")
	kind, err := strconv.ParseUint(text, 10, 32)
	if err != nil {
		return Event{}, fmt.Errorf("cannot read the type of /%s", folder)
	}
	e := newEvent("", uint32(kind), 0, "an event of the driver "+pmu)
	var spelled []string
	for term := range strings.SplitSeq(strings.ToLower(strings.ReplaceAll(terms, " ", "")), ",") {
		settings := term
		if event, err := m.entry(folder+"/events", term); err == nil {
			term = event
			settings, _ = m.text(folder + "/events/" + event)
			e.Unit, _ = m.text(folder + "/events/" + event + ".unit")
			text, _ := m.text(folder + "/events/" + event + ".scale")
			scale, _ := strconv.ParseFloat(text, 64)
			e.Scale = cmp.Or(scale, 1)
		}
		for setting := range strings.SplitSeq(settings, ",") {
			// A value of "?" is left to the user, who gives it in a later term.
			if key, open := strings.CutSuffix(setting, "=?"); open && strings.Contains(strings.ToLower(terms), key+"=") {
				continue
			}
			if err := m.set(&e, folder, setting); err != nil {
				return Event{}, fmt.Errorf("%w %q: %w", ErrUnknown, name, err)
			}
		}
		spelled = append(spelled, term)
	}
	e.Name = pmu + "/" + strings.Join(spelled, ",") + "/"
	if mask, err := m.text(folder + "/cpumask"); err == nil {
		if e.CPUs, err = Ranges(mask); err != nil {
			return Event{}, fmt.Errorf("cannot read /%s/cpumask: %w", folder, err)
		}
	}
	return e, nil
}

func (m Machine) bare(name string) (Event, error) {
	var found []string
	for _, full := range m.Sysfs() {
		if strings.EqualFold(path.Base(full), name) {
			found = append(found, full)
		}
	}
	switch len(found) {
	case 0:
		return Event{}, unknown(name)
	case 1:
		return m.sysfsEvent(found[0])
	}
	return Event{}, fmt.Errorf("%w %q; choose among %s", ErrUnknown, name, strings.Join(found, ", "))
}

// set spreads the value of KEY=VALUE over the bits that the PMU's format gives to KEY.
func (m Machine) set(e *Event, folder, setting string) error {
	key, text, hasValue := strings.Cut(setting, "=")
	if !hasValue {
		text = "1"
	}
	configs := map[string]*uint64{"config": &e.Attr.Config, "config1": &e.Attr.Ext1, "config2": &e.Attr.Ext2}
	format := key + ":0-63"
	if configs[key] == nil {
		format, _ = m.text(folder + "/format/" + key)
	}
	field, list, _ := strings.Cut(format, ":")
	bits, err := Ranges(list)
	if err != nil || configs[field] == nil {
		return fmt.Errorf("%s has no event or term %q", path.Base(folder), key)
	}
	value, err := strconv.ParseUint(text, 0, 64)
	if err != nil || value>>len(bits) != 0 {
		return fmt.Errorf("%s needs a number of up to %d bits", key, len(bits))
	}
	for i, bit := range bits {
		*configs[field] = *configs[field]&^(1<<bit) | value>>i&1<<bit
	}
	return nil
}

// Ranges reads a list as the kernel writes those of CPUs and of bits: 0-3,8.
func Ranges(list string) (numbers []int, err error) {
	const most = 1 << 16
	for part := range strings.SplitSeq(strings.TrimSpace(list), ",") {
		low, high, _ := strings.Cut(part, "-")
		first, errFirst := strconv.Atoi(low)
		last, errLast := strconv.Atoi(cmp.Or(high, low))
		if errors.Join(errFirst, errLast) != nil || last < first || last >= most || len(numbers) >= most {
			return nil, fmt.Errorf("bad list %q", list)
		}
		for n := first; n <= last; n++ {
			numbers = append(numbers, n)
		}
	}
	return numbers, nil
}

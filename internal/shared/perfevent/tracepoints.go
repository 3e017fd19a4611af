package perfevent

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Tracepoint is the Description of one.
const Tracepoint = "a tracepoint"

// SystemCalls is the one system of tracepoints that fire with the program's registers, and so need
// no right to count in the kernel.
const SystemCalls = "syscalls"

// tracefs finds the folder of tracepoints.
func (m Machine) tracefs() (string, error) {
	const usual = "sys/kernel/tracing/events"
	_, err := fs.Stat(m, usual)
	if err == nil {
		return usual, nil
	}
	const inDebugfs = "sys/kernel/debug/tracing/events"
	if _, err := fs.Stat(m, inDebugfs); err == nil {
		return inDebugfs, nil
	}
	if errors.Is(err, fs.ErrPermission) {
		return "", errTracefsClosed
	}
	return "", errors.New("missing: tracefs is not mounted; as root, run mount -t tracefs nodev /sys/kernel/tracing")
}

var errTracefsClosed = errors.New("forbidden: this user may not read /sys/kernel/tracing; run as root, or join the group that owns it")

// Tracepoints lists the names of the kernel's tracepoints.
func (m Machine) Tracepoints() ([]string, error) {
	folder, err := m.tracefs()
	if err != nil {
		return nil, err
	}
	list, err := m.text(strings.TrimSuffix(folder, "events") + "available_events")
	if errors.Is(err, fs.ErrPermission) {
		return nil, errTracefsClosed
	}
	return strings.Fields(list), err
}

func (m Machine) tracepoint(name string) (Event, error) {
	system, point, _ := strings.Cut(name, ":")
	if _, isGeneric := generic(system); isGeneric {
		return Event{}, fmt.Errorf("%w %q; the only suffixes are :u and :k", ErrUnknown, name)
	}
	if system == "" || point == "" || strings.ContainsAny(name, "/ ") || strings.Contains(point, ":") {
		return Event{}, unknown(name)
	}
	folder, err := m.tracefs()
	if err != nil {
		return Event{}, err
	}
	var id string
	if system, err = m.entry(folder, system); err == nil {
		if point, err = m.entry(folder+"/"+system, point); err == nil {
			id, err = m.text(folder + "/" + system + "/" + point + "/id")
		}
	}
	if errors.Is(err, fs.ErrPermission) {
		return Event{}, errTracefsClosed
	}
	config, err := strconv.ParseUint(id, 10, 64)
	if err != nil {
		return Event{}, unknown(name)
	}
	e := newEvent(system+":"+point, unix.PERF_TYPE_TRACEPOINT, config, Tracepoint)
	e.KernelOnly = system != SystemCalls
	return e, nil
}

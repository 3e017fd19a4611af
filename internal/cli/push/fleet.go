package push

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"jprof/internal/cli/push/spool"
	"jprof/internal/cli/target/attach"
	"jprof/internal/shared/control"
)

// How often a Fleet looks for new JVMs, and asks each what it records.
const searchPeriod, statusPeriod = 5 * time.Second, 15 * time.Second

// Fleet is the JVMs that a pusher follows.
type Fleet struct {
	*Pusher
	PIDs    []int
	Names   []string // of main classes or jars; JVMs that come later count too
	All     bool
	Library string
	Options string // for a JVM that is not recording; rotate is among them
	Remove  bool   // periods that have arrived, also from a folder that a JVM's user has named

	following sync.WaitGroup
	stops     func() bool
}

// Follow returns when ctx ends, or when no JVM is left and none can come. It fails at once if a
// JVM that is named by its id cannot be followed. The recordings that it has begun go on, unless it
// fails or stops is true at the end.
func (f *Fleet) Follow(outer context.Context, stops func() bool) error {
	ctx, cancel := context.WithCancel(outer)
	defer f.following.Wait()
	defer cancel()
	f.stops = func() bool { return outer.Err() == nil || stops() }
	own, err := attach.OpenFolder(control.Folder)
	var adopted []string
	if err == nil {
		adopted = f.adopt(own)
	}
	for _, pid := range f.PIDs {
		p, err := attach.Inspect(pid)
		if errors.Is(err, attach.ErrGone) && slices.Contains(adopted, claim(strconv.Itoa(pid))) {
			continue
		}
		j := &jvm{fleet: f, process: p, claim: claim(strconv.Itoa(pid))}
		if err == nil {
			err = j.check(ctx)
		}
		if err != nil {
			j.leave(true)
			return fmt.Errorf("cannot follow %d: %w", pid, err)
		}
		f.following.Go(func() { j.follow(ctx) })
	}
	if f.All || len(f.Names) > 0 {
		f.watch(ctx)
	}
	f.following.Wait()
	return nil
}

func (f *Fleet) watch(ctx context.Context) {
	var watcher attach.Watcher
	for first := true; ctx.Err() == nil; sleep(ctx, searchPeriod) {
		jvms, err := watcher.Arrivals()
		f.logError(err)
		found := false
		for _, p := range jvms {
			if name, wanted := f.selector(p); wanted && !slices.Contains(f.PIDs, p.PID) {
				j := &jvm{fleet: f, process: p, claim: claim(name), isWatched: true}
				found = true
				f.following.Go(func() { j.follow(ctx) })
			}
		}
		if first && !found {
			f.log("waiting for %s; jprof ps lists the JVMs that are running", cmp.Or(strings.Join(f.Names, " or "), "a JVM"))
		}
		first = false
	}
}

const everyJVM = "*"

func (f *Fleet) selector(p *attach.Process) (string, bool) {
	if i := slices.IndexFunc(f.Names, p.IsCalled); i >= 0 {
		return f.Names[i], true
	}
	return everyJVM, f.All
}

// claim names the argument for which a JVM is followed. It is the same for a pusher that is started
// again in the same pid namespace.
func claim(selector string) string { return control.OwnSpace() + " " + strings.ToLower(selector) }

// adopt takes on the private folders in tmp whose JVM has ended while this pusher was not running. It
// gives their claims, and closes tmp.
func (f *Fleet) adopt(tmp *attach.Folder) (adopted []string) {
	defer tmp.Close()
	var ours []string
	for _, pid := range f.PIDs {
		ours = append(ours, claim(strconv.Itoa(pid)))
	}
	for _, name := range f.Names {
		ours = append(ours, claim(name))
	}
	if f.All {
		ours = append(ours, claim(everyJVM))
	}
	names, _ := tmp.Names()
	for _, name := range names {
		var pid, random int
		if _, err := fmt.Sscanf(name, "jprof-%d-%d", &pid, &random); err != nil {
			continue
		}
		folder, err := tmp.Child(name)
		if err != nil {
			continue
		}
		i := slices.IndexFunc(ours, func(claim string) bool { return spool.IsClaimed(folder, f.server.Identity(), claim) })
		if info, err := folder.Stat(); err != nil || i < 0 || f.holds(folder) || attach.MayRun("", pid, info.ModTime()) {
			folder.Close()
		} else if release, err := f.AddFolder(folder, spool.Options{Remove: true, Private: true, Claim: ours[i]}); err == nil {
			release("")
			adopted = append(adopted, ours[i])
		}
	}
	return adopted
}

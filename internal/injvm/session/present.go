package session

import (
	"errors"
	"maps"
	"slices"
	"time"

	"jprof/internal/injvm/capture"
	"jprof/internal/injvm/shim"
	"jprof/internal/injvm/tasks"
	"jprof/internal/shared/schema"
	"jprof/jvmti"
)

// addThreads puts the Java threads that are older than the recording into the table.
func (v *vm) addThreads(env jvmti.Env, references bool) error {
	threads, err := env.OtherThreads()
	if err != nil {
		return err
	}
	var ids map[jvmti.Thread]int
	if v.hotspot == nil {
		if ids, err = idsByClock(env, threads); err != nil {
			return err
		}
	}
	for _, t := range threads {
		found := capture.NewThread{ID: ids[t], Kind: schema.JavaThread, Name: env.Name(t), JavaID: env.ID(t)}
		if v.hotspot != nil {
			// A thread clears the field before it frees its JavaThread.
			found.VM = env.Long(t, v.eetop)
			if found.ID, err = v.hotspot.ThreadID(found.VM); err != nil || env.Long(t, v.eetop) != found.VM {
				continue
			}
		}
		if found.ID == 0 || found.Name == shim.ThreadName {
			continue
		}
		if references {
			found.Ref = uintptr(env.Keep(t))
		}
		capture.Add(found)
	}
	return nil
}

// idsByClock finds the kernel's ids of threads, which JVMTI does not give. It does give a thread's CPU
// time, in nanoseconds, and only one thread's clock passes through that value during the call.
func idsByClock(env jvmti.Env, threads []jvmti.Thread) (map[jvmti.Thread]int, error) {
	candidates, err := tasks.List()
	if err = errors.Join(err, env.Take(jvmti.CanGetThreadCPUTime)); err != nil {
		return nil, err
	}
	ids, before := map[jvmti.Thread]int{}, map[int]time.Duration{}
	// The first round matches all idle threads. Later ones are short, so they tell busy threads apart.
	for round := 0; round < 8 && len(threads) > 0; round++ {
		for _, id := range candidates {
			before[id] = capture.CPU(id)
		}
		times := make([]time.Duration, len(threads))
		for i, t := range threads {
			times[i], _ = env.CPU(t)
		}
		idle, busy := map[time.Duration][]int{}, map[int]time.Duration{}
		for _, id := range candidates {
			if after := capture.CPU(id); after == before[id] {
				idle[after] = append(idle[after], id)
			} else {
				busy[id] = after
			}
		}
		var unmatched []jvmti.Thread
		for i, t := range threads {
			matches := slices.Clone(idle[times[i]])
			for id, after := range busy {
				if before[id] <= times[i] && times[i] <= after {
					matches = append(matches, id)
				}
			}
			if len(matches) == 1 {
				ids[t] = matches[0]
				delete(before, matches[0])
			} else {
				unmatched = append(unmatched, t)
			}
		}
		threads, candidates = unmatched, slices.Collect(maps.Keys(before))
	}
	return ids, nil
}

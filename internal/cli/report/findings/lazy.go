package findings

import (
	"cmp"
	"fmt"
	"slices"

	"jprof/internal/cli/profile/model"
	"jprof/internal/cli/report/display"
	"jprof/internal/shared/schema"
)

// Lazy says what lazy allocation would save. Times are bytes allocated.
type Lazy struct {
	Usage
	Simulation
	Sites []*Site `json:"sites"`
	More  int     `json:"more_sites"`
}

// Usage sums objects.
type Usage struct {
	Objects       int64 `json:"objects"`
	Space         int64 `json:"space"`
	UnusedObjects int64 `json:"unused_objects"`
	UnusedSpace   int64 `json:"unused_space"`
	Unseen        int64 `json:"unseen_objects"` // counted as used because they reached untraced code
	Saved         int64 `json:"saved_space"`    // of the mean heap
	Lag           int64 `json:"mean_lag"`
	Drag          int64 `json:"mean_drag"`

	lag, drag float64
}

// Site is the allocations of one class on one line.
type Site struct {
	At    Place  `json:"at"`
	Class string `json:"class"`
	Usage
}

func (u *Usage) add(s sample) {
	used := s.value(schema.TracedObjects) - s.value(schema.UnusedObjects)
	u.Objects, u.Space = u.Objects+s.value(schema.TracedObjects), u.Space+s.value(schema.TracedSpace)
	u.UnusedObjects, u.UnusedSpace = u.UnusedObjects+s.value(schema.UnusedObjects), u.UnusedSpace+s.value(schema.UnusedSpace)
	u.Unseen, u.Saved = u.Unseen+s.value(schema.UnseenObjects), u.Saved+s.value(schema.SavedSpace)
	u.lag += float64(s.number(schema.LagLabel)) * float64(used)
	u.drag += float64(s.number(schema.DragLabel)) * float64(used-s.value(schema.UnseenObjects))
	u.Lag = int64(u.lag / float64(max(u.Objects-u.UnusedObjects, 1)))
	u.Drag = int64(u.drag / float64(max(u.Objects-u.UnusedObjects-u.Unseen, 1)))
}

func newLazy(all samples, comments []string, o Options) *Lazy {
	l := &Lazy{Simulation: simulate(all.with(schema.ReplaySpace), comments, o.Young)}
	index := map[Site]*Site{}
	for _, s := range all.with(schema.TracedObjects) {
		key := Site{At: s.place(0), Class: s.label(schema.ClassLabel)}
		if index[key] == nil {
			index[key] = new(key)
			l.Sites = append(l.Sites, index[key])
		}
		index[key].add(s)
		l.add(s)
	}
	slices.SortStableFunc(l.Sites, func(a, b *Site) int {
		return cmp.Or(cmp.Compare(b.UnusedSpace, a.UnusedSpace), cmp.Compare(b.Saved, a.Saved), cmp.Compare(b.Space, a.Space))
	})
	l.Sites, l.More = first(l.Sites, o.Rows)
	return l
}

// Text writes the totals, the simulation and the sites.
func (l *Lazy) Text(out *display.Screen) {
	out.Prose(display.Bold, "lazy: %s of %s (%.1f%%) and %d of %d objects (%.1f%%) were never used",
		size(l.UnusedSpace), size(l.Space), model.Percent(l.UnusedSpace, l.Space), l.UnusedObjects, l.Objects, model.Percent(l.UnusedObjects, l.Objects))
	if l.Objects == 0 {
		return
	}
	out.Prose(display.Plain, "%d objects (%.1f%%) count as used because they reached untraced code", l.Unseen, model.Percent(l.Unseen, l.Objects))
	l.text(out)
	const columns = "%8s %6s %10s %10s %8s %8s %8s  "
	out.Printf("\n"+columns+"site\n", "unused", "%", "objects", "of", "lag", "drag", "heap")
	for _, s := range l.Sites {
		out.Row(display.Plain, fmt.Sprintf(columns, size(s.UnusedSpace), fmt.Sprintf("%.1f%%", model.Percent(s.UnusedSpace, s.Space)),
			fmt.Sprint(s.UnusedObjects), fmt.Sprint(s.Objects), size(s.Lag), size(s.Drag), size(s.Saved)), display.Plain, s.Class+" at "+s.At.short())
	}
	more(out, l.More)
}

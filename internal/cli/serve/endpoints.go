package serve

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"jprof/internal/cli/profile/kind"
	"jprof/internal/shared/schema"
)

const maxSeconds = 3600

type endpoint struct {
	name, kind  string // an empty kind is every type
	events      string // the value of --events that records it
	seconds     int    // the default; 0 is the whole recording
	defaultType string // the type that viewers show
}

// known lists the endpoints that have fixed names. Those of memory and locks are cumulative, because
// scrapers subtract them themselves.
var known = []endpoint{
	{"profile", kind.CPU, "cpu", 30, schema.CPU},
	{"wall", schema.Wall, "wall", 30, schema.Wall},
	{"allocs", kind.Memory, "alloc", 0, schema.AllocSpace},
	{"heap", kind.Memory, "live", 0, schema.InuseSpace},
	{"mutex", kind.Mutex, "lock", 0, schema.Delay},
	{"block", kind.Mutex, "lock", 0, schema.Delay},
	{name: "all"},
}

// offered gives the endpoints that a recording has the types for. Any other type has one of its name.
func offered(p *profile.Profile) (all []endpoint) {
	kinds := kind.Of(p)
	for _, e := range known {
		if e.kind == "" || slices.ContainsFunc(kinds, func(k kind.Kind) bool { return k.Name == e.kind }) {
			all = append(all, e)
		}
	}
	for _, k := range kinds {
		if !slices.ContainsFunc(known, func(e endpoint) bool { return e.kind == k.Name }) {
			all = append(all, endpoint{name: k.Name, kind: k.Name})
		}
	}
	return all
}

type endpoints struct {
	source   Source
	encoders chan struct{} // limits how many copies of a large profile exist at once
}

func (e *endpoints) now(ctx context.Context, w http.ResponseWriter) *profile.Profile {
	p, err := e.source.Now(ctx)
	if err != nil {
		refuse(w, http.StatusServiceUnavailable, "the JVM gives no profile: %v", err)
	}
	return p
}

func (e *endpoints) index(w http.ResponseWriter, r *http.Request) {
	if p := e.now(r.Context(), w); p != nil {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		for _, end := range offered(p) {
			covers := "so far, or with ?seconds=N the next N seconds"
			if end.seconds > 0 {
				covers = fmt.Sprintf("the next %d seconds, or with ?seconds=N the next N", end.seconds)
			}
			fmt.Fprintf(w, "%-24s %s\n", root+end.name, covers)
		}
	}
}

func (e *endpoints) profile(w http.ResponseWriter, r *http.Request, name string) {
	query, named := r.URL.Query(), func(e endpoint) bool { return e.name == name }
	seconds, err := strconv.ParseFloat(strings.TrimSpace(query.Get("seconds")), 64)
	if query.Get("seconds") != "" && (err != nil || !(seconds > 0 && seconds <= maxSeconds)) {
		refuse(w, http.StatusBadRequest, "seconds must be a number above 0, and at most %d", maxSeconds)
		return
	}
	p := e.now(r.Context(), w)
	if p == nil {
		return
	}
	all := offered(p)
	i := slices.IndexFunc(all, named)
	if j := slices.IndexFunc(known, named); i < 0 && j >= 0 {
		refuse(w, http.StatusNotFound, "the recording lacks the event %s; name it in --events", known[j].events)
		return
	} else if i < 0 {
		refuse(w, http.StatusNotFound, "a JVM has no such profile; %s lists those that it has", root)
		return
	}
	var before *profile.Profile
	if seconds == 0 {
		seconds = float64(all[i].seconds)
	}
	keeps := func(key string) bool {
		return !query.Has("labels") || slices.Contains(strings.FieldsFunc(query.Get("labels"), func(r rune) bool { return r == ',' || r == ' ' }), key)
	}
	if seconds > 0 {
		before = p
		select {
		case <-time.After(time.Duration(seconds * float64(time.Second))):
		case <-e.source.Ended():
		case <-r.Context().Done():
			return
		}
		if p = e.now(r.Context(), w); p == nil {
			return
		}
	}
	e.encoders <- struct{}{}
	body, err := all[i].encode(before, p, keeps)
	<-e.encoders
	if err != nil {
		refuse(w, http.StatusInternalServerError, "%v", err)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	_, _ = w.Write(body) // an error means that the client has gone
}

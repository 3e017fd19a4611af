package protocol

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"jprof/internal/shared/schema"
)

// Pyroscope's default limits.
const (
	maxSeriesLabels = 30
	maxLabelName    = 1024
	maxLabelValue   = 2048
	maxSampleLabels = 100
	maxStackDepth   = 1000 // of a deeper stack, it silently drops the locations nearest the leaf
)

const (
	maxValues  = 50 // of one label, in one service
	otherValue = "[other]"
)

// seriesLimiter keeps the values of sample labels few. Pyroscope makes a series of each combination, and
// refuses all new ones once a tenant has 5,000.
type seriesLimiter struct {
	exact   []string // keys that are sent with all their values
	maxKeys int      // of one service

	mu       sync.Mutex
	services map[string]map[string][]string // the values that have been sent, by key
	since    time.Time
}

// perSampleKeys are the labels that Pyroscope stores with each sample, and makes no series of.
var perSampleKeys = []string{"span_id", "trace_id", "profile_id"}

var (
	digits  = regexp.MustCompile(`[0-9]+`)
	notName = regexp.MustCompile(`[^a-zA-Z0-9_]`)
)

func (b *seriesLimiter) relabel(service, key, value string) (string, string) {
	isExact := slices.Contains(perSampleKeys, key) || slices.Contains(b.exact, key)
	switch {
	case value == "" || key == schema.ClassLabel && !isExact:
		return "", ""
	case key == schema.ThreadLabel && !isExact:
		value = digits.ReplaceAllString(value, "#")
	}
	key, value = labelName(key), labelValue(value)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.services == nil || time.Since(b.since) > time.Hour { // values go out of use
		b.services, b.since = map[string]map[string][]string{}, time.Now()
	}
	if b.services[service] == nil {
		b.services[service] = map[string][]string{}
	}
	keys := b.services[service]
	switch values, known := keys[key]; {
	case !known && len(keys) >= b.maxKeys:
		return "", ""
	case isExact:
		keys[key] = nil
	case slices.Contains(values, value):
	case len(values) >= maxValues:
		value = otherValue
	default:
		keys[key] = append(values, strings.Clone(value))
	}
	return key, value
}

// labelName gives a name that Pyroscope takes. Names that begin with two underscores are reserved.
func labelName(name string) string {
	name = notName.ReplaceAllString(name, "_")
	if name == "" || strings.HasPrefix(name, "__") || name[0] >= '0' && name[0] <= '9' {
		name = "x" + name
	}
	return name[:min(len(name), maxLabelName)]
}

func labelValue(value string) string {
	return strings.ToValidUTF8(value[:min(len(value), maxLabelValue)], "")
}

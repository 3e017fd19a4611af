package protocol

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"jprof/internal/cli/profile/kind"
	"jprof/internal/cli/push/part"
	"jprof/internal/shared/wire"
)

// pyroscope speaks Connect's unary protocol to push.v1.PusherService.
type pyroscope struct {
	labels map[string]string
	series *seriesLimiter
}

const connectType = "application/proto"

func newPyroscope(labels map[string]string, exact []string) (*pyroscope, error) {
	p := &pyroscope{labels: map[string]string{}, series: &seriesLimiter{exact: exact}}
	for key, value := range labels {
		p.labels[labelName(key)] = labelValue(value)
	}
	if len(p.labels) > maxSeriesLabels/2 {
		return nil, fmt.Errorf("give at most %d labels: Pyroscope takes %d, with those of jprof and of the samples", maxSeriesLabels/2, maxSeriesLabels)
	}
	const ownLabels = 5                                                // those that encode adds
	p.series.maxKeys = maxSeriesLabels - ownLabels - len(p.labels) - 1 // the server may add one
	return p, nil
}

func (*pyroscope) path() string { return "/push.v1.PusherService/Push" }

func (*pyroscope) headers(h http.Header) {
	h.Set("Content-Type", connectType)
	h.Set("Connect-Protocol-Version", "1")
}

// options drops the system names, which the server counts against its limits and does not show.
func (p *pyroscope) options(service string) kind.Options {
	return kind.Options{
		DropSystemNames: true, MaxLabels: maxSampleLabels, MaxDepth: maxStackDepth,
		Relabel: func(key, value string) (string, string) { return p.series.relabel(service, key, value) },
	}
}

// Fields of the request. The generated types would bring in Pyroscope's whole API, and gRPC.
const (
	seriesField             = 1    // of PushRequest
	labelField, sampleField = 1, 2 // of RawProfileSeries
	nameField, valueField   = 1, 2 // of LabelPair
	profileField, idField   = 1, 2 // of RawSample
)

func (p *pyroscope) encode(o Origin, part *part.Part) ([]byte, error) {
	// Without __delta__, the server takes allocations for cumulative, and subtracts one period from the next.
	labels := map[string]string{"__name__": labelName(part.Kind), "__delta__": "false", "service_name": labelValue(o.Service), "hostname": labelValue(o.Host)}
	if o.PID != 0 {
		labels["pid"] = strconv.Itoa(o.PID)
	}
	maps.Copy(labels, p.labels)
	var series wire.Message
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if labels[key] != "" {
			series = series.Bytes(labelField, wire.Message{}.Text(nameField, key).Text(valueField, labels[key]))
		}
	}
	// The server joins these with colons, and refuses a hyphen.
	for _, t := range append(part.SampleType, part.PeriodType) {
		t.Type = labelName(t.Type)
	}
	for _, m := range part.Mapping { // the server has no symbols to look up
		m.HasFunctions, m.HasFilenames, m.HasLineNumbers, m.HasInlineFrames = true, true, true, true
	}
	packed, err := gzipped(part.WriteUncompressed)
	if err != nil {
		return nil, err
	}
	id := o.id(part, 0)
	sample := wire.Message{}.Text(idField, fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])).Bytes(profileField, packed)
	return wire.Message{}.Bytes(seriesField, series.Bytes(sampleField, sample)), nil
}

func (*pyroscope) accepted(contentType string, _ []byte) *Failure {
	if contentType != connectType {
		return &Failure{Verdict: Misconfigured, text: "it does not answer as Pyroscope does" + checkAddress}
	}
	return nil
}

func (*pyroscope) reason(_ string, body []byte) string {
	var failure struct{ Message string }
	_ = json.Unmarshal(body, &failure) // a proxy answers in its own way
	return failure.Message
}

package protocol

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"jprof/internal/cli/push/flat"
	"jprof/internal/shared/wire"
)

// pyroscope speaks Connect's unary protocol to push.v1.PusherService.
type pyroscope struct {
	labels map[string]string
	series *seriesBound
}

const connectType = "application/proto"

func newPyroscope(labels map[string]string, exact []string) (*pyroscope, error) {
	p := &pyroscope{labels: map[string]string{}, series: &seriesBound{exact: exact}}
	for key, value := range labels {
		p.labels[labelName(key)] = labelValue(value)
	}
	if len(p.labels) > maxSeriesLabels/2 {
		return nil, fmt.Errorf("give at most %d labels: Pyroscope takes %d, with those of jprof and of the samples", maxSeriesLabels/2, maxSeriesLabels)
	}
	const own = 5
	p.series.keys = maxSeriesLabels - own - len(p.labels) - 1 // the server may add one
	return p, nil
}

func (*pyroscope) path() string { return "/push.v1.PusherService/Push" }

func (*pyroscope) headers(h http.Header) {
	h.Set("Content-Type", connectType)
	h.Set("Connect-Protocol-Version", "1")
}

// form has no system names, which the server counts against its limits and does not show.
func (p *pyroscope) form(service string) flat.Form {
	return flat.Form{Relabel: func(key, value string) (string, string) { return p.series.relabel(service, key, value) }}
}

func (p *pyroscope) encode(o Origin, part *flat.Part) []byte {
	const seriesField, labelField, sampleField = 1, 1, 2
	// Without __delta__, the server takes allocations for cumulative, and subtracts one period from the next.
	labels := map[string]string{"__name__": labelName(part.Kind), "__delta__": "false", "service_name": labelValue(o.Service), "hostname": labelValue(o.Host)}
	if o.PID != 0 {
		labels["pid"] = strconv.Itoa(o.PID)
	}
	maps.Copy(labels, p.labels)
	var series wire.Message
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if labels[key] != "" {
			series = series.Bytes(labelField, wire.Message{}.Text(1, key).Text(2, labels[key]))
		}
	}
	// The server joins these with colons, and refuses a hyphen.
	for i, t := range part.Head.SampleType {
		renamed := *t
		renamed.Type, part.Head.SampleType[i] = labelName(t.Type), &renamed
	}
	part.Head.PeriodType.Type = labelName(part.Head.PeriodType.Type)
	id := o.id(part, 0)
	packed := gzipped(part.Pprof)
	sample := wire.Message{}.Text(2, fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])).Length(1, len(packed))
	series = append(series.Length(sampleField, len(sample)+len(packed)), sample...)
	return slices.Insert(packed, 0, append(wire.Message{}.Length(seriesField, len(series)+len(packed)), series...)...)
}

func (*pyroscope) accepted(contentType string, _ []byte) *Failure {
	if contentType != connectType {
		return &Failure{Verdict: Misdirected, text: "it does not answer as Pyroscope does" + checkAddress}
	}
	return nil
}

func (*pyroscope) reason(_ string, body []byte) string {
	var failure struct{ Message string }
	_ = json.Unmarshal(body, &failure) // a proxy answers in its own way
	return failure.Message
}

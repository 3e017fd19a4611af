package protocol

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"

	collectorpb "go.opentelemetry.io/proto/slim/otlp/collector/profiles/v1development"
	commonpb "go.opentelemetry.io/proto/slim/otlp/common/v1"
	profilespb "go.opentelemetry.io/proto/slim/otlp/profiles/v1development"
	resourcepb "go.opentelemetry.io/proto/slim/otlp/resource/v1"
	statuspb "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/proto"

	"jprof/internal/cli/profile/kind"
	"jprof/internal/cli/push/part"
	"jprof/internal/shared/schema"
)

// otlp speaks OTLP/HTTP, for the profiles signal in its version v1development.
type otlp struct{ labels map[string]string }

const (
	otlpPath = "/v1development/profiles"
	otlpType = "application/x-protobuf"
)

func (otlp) path() string { return otlpPath }

func (otlp) headers(h http.Header) {
	h.Set("Content-Type", otlpType)
	h.Set("Content-Encoding", "gzip")
}

// options keeps to Pyroscope's limits on a sample, since that may be behind any collector.
func (otlp) options(string) kind.Options {
	return kind.Options{MaxLabels: maxSampleLabels, MaxDepth: maxStackDepth, Relabel: func(key, value string) (string, string) {
		if key == schema.ThreadLabel {
			key = "thread.name"
		}
		return key, value
	}}
}

func (d otlp) encode(o Origin, p *part.Part) ([]byte, error) {
	dict := newDictionary(p.Profile)
	scope := &profilespb.ScopeProfiles{Scope: &commonpb.InstrumentationScope{Name: "jprof"}}
	// Viewers show the first profile, and a kind's last type is the one to show: bytes, not objects.
	for column := range slices.Backward(p.SampleType) {
		if converted := otlpProfile(dict, p, column); len(converted.Samples) > 0 {
			converted.ProfileId = o.id(p, column)
			scope.Profiles = append(scope.Profiles, converted)
		}
	}
	request, err := proto.Marshal(&collectorpb.ExportProfilesServiceRequest{
		ResourceProfiles: []*profilespb.ResourceProfiles{{Resource: d.resource(o), ScopeProfiles: []*profilespb.ScopeProfiles{scope}}},
		Dictionary:       dict.tables,
	})
	if err != nil {
		return nil, err
	}
	return gzipped(func(w io.Writer) error {
		_, err := w.Write(request)
		return err
	})
}

func (d otlp) resource(o Origin) *resourcepb.Resource {
	values := map[string]*commonpb.AnyValue{}
	texts := map[string]string{"service.name": o.Service, "host.name": o.Host}
	if o.PID != 0 {
		// Pyroscope ignores attributes that are numbers, and needs a label that tells a host's JVMs apart.
		values["process.pid"], texts["service.instance.id"] = numberValue(int64(o.PID)), fmt.Sprint(o.Host, ":", o.PID)
	}
	maps.Copy(texts, d.labels)
	for key, text := range texts {
		if text != "" {
			values[key] = textValue(text)
		}
	}
	resource := &resourcepb.Resource{}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		resource.Attributes = append(resource.Attributes, &commonpb.KeyValue{Key: key, Value: values[key]})
	}
	return resource
}

// otlpProfile converts one sample type, which is all that an OTLP profile has.
func otlpProfile(dict *dictionary, p *part.Part, column int) *profilespb.Profile {
	periodType, period := p.PeriodType, p.Period
	if t := p.SampleType[column]; t.Type == schema.Samples && periodType.Type == schema.CPU {
		// Pyroscope multiplies a count by a period of CPU time, and stores that in place of the exact "cpu".
		periodType, period = t, 1
	}
	converted := &profilespb.Profile{
		SampleType: dict.valueType(p.SampleType[column]), PeriodType: dict.valueType(periodType), Period: period,
		TimeUnixNano: uint64(max(p.TimeNanos, 0)), DurationNano: uint64(max(p.DurationNanos, 0)),
	}
	for i, s := range p.Sample {
		if s.Value[column] != 0 {
			converted.Samples = append(converted.Samples, &profilespb.Sample{StackIndex: dict.stackOf[i], AttributeIndices: dict.attributesOf[i], Values: s.Value[column : column+1]})
		}
	}
	return converted
}

// accepted demands OTLP's own answer, because a proxy or a web server may say 200 to anything. After
// a partial success, OTLP forbids sending the request again.
func (otlp) accepted(contentType string, body []byte) *Failure {
	var response collectorpb.ExportProfilesServiceResponse
	if contentType != otlpType || proto.Unmarshal(body, &response) != nil {
		return &Failure{Verdict: Misconfigured, text: "it does not answer as OTLP says" + checkAddress}
	}
	if partial := response.PartialSuccess; partial.GetRejectedProfiles() != 0 {
		return &Failure{Verdict: Refused, text: fmt.Sprintf("it has rejected %d profiles", partial.RejectedProfiles), reason: partial.ErrorMessage}
	}
	return nil
}

// pyroscopeRefusal matches the plain text that Pyroscope's OTLP endpoint sends in place of a Status.
var pyroscopeRefusal = regexp.MustCompile(`^failed to make a GRPC request: |failed to convert otel profile`)

func (otlp) reason(contentType string, body []byte) string {
	var status statuspb.Status
	switch {
	case contentType == "text/plain" && pyroscopeRefusal.Match(body):
		return string(body)
	case contentType == otlpType && proto.Unmarshal(body, &status) == nil:
		return status.Message
	}
	return ""
}

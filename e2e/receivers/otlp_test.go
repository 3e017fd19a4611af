package receivers

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer/xconsumer"
	"go.opentelemetry.io/collector/pdata/pprofile"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/receiver/xreceiver"
)

// startReceiver cannot ask the receiver for its port, so it tries ports that were free a moment ago.
func startReceiver(t *testing.T, consume xconsumer.ConsumeProfilesFunc) (url string) {
	factory := otlpreceiver.NewFactory().(xreceiver.Factory)
	consumer, err := xconsumer.NewProfiles(consume)
	check(t, err)
	for range 10 {
		free, listenErr := net.Listen("tcp", "127.0.0.1:0")
		check(t, listenErr)
		check(t, free.Close())
		config := factory.CreateDefaultConfig()
		check(t, confmap.NewFromStringMap(map[string]any{"protocols::http::endpoint": free.Addr().String()}).Unmarshal(config))
		settings := receiver.Settings{ID: component.NewID(factory.Type()), TelemetrySettings: componenttest.NewNopTelemetrySettings()}
		r, createErr := factory.CreateProfiles(context.Background(), settings, config, consumer)
		check(t, createErr)
		if err = r.Start(context.Background(), componenttest.NewNopHost()); err == nil {
			t.Cleanup(func() { check(t, r.Shutdown(context.Background())) })
			return "http://" + free.Addr().String()
		}
	}
	t.Fatal(err)
	return ""
}

func stackOf(d pprofile.ProfilesDictionary, s pprofile.Sample) (stack []string) {
	text := func(i int32) string { return d.StringTable().At(int(i)) }
	for _, l := range d.StackTable().At(int(s.StackIndex())).LocationIndices().All() {
		for _, line := range d.LocationTable().At(int(l)).Lines().All() {
			f := d.FunctionTable().At(int(line.FunctionIndex()))
			stack = append(stack, new(stackValues).frame(text(f.NameStrindex()), text(f.SystemNameStrindex()), text(f.FilenameStrindex()), line.Line()))
		}
	}
	return stack
}

func hasZeroEntries(d pprofile.ProfilesDictionary) bool {
	return d.StringTable().At(0) == "" && d.MappingTable().At(0).Equal(pprofile.NewMapping()) && d.LocationTable().At(0).Equal(pprofile.NewLocation()) &&
		d.FunctionTable().At(0).Equal(pprofile.NewFunction()) && d.LinkTable().At(0).Equal(pprofile.NewLink()) &&
		d.AttributeTable().At(0).Equal(pprofile.NewKeyValueAndUnit()) && d.StackTable().At(0).Equal(pprofile.NewStack())
}

// pyroscopeType gives the type under which Pyroscope stores a profile that comes by OTLP.
func pyroscopeType(d pprofile.ProfilesDictionary, p pprofile.Profile) string {
	name := func(t pprofile.ValueType) string {
		return d.StringTable().At(int(t.TypeStrindex())) + ":" + d.StringTable().At(int(t.UnitStrindex())) + ":"
	}
	return strings.Replace(name(p.SampleType())+name(p.PeriodType()), "samples:count:cpu:", "cpu:nanoseconds:cpu:", 1)
}

func TestOTLP(t *testing.T) {
	t.Parallel()
	var got stackValues
	var requests atomic.Int32
	var ids, attributes, series sync.Map
	url := startReceiver(t, func(_ context.Context, all pprofile.Profiles) error {
		if requests.Add(1) == 1 {
			return errors.New("the queue is full")
		}
		d, resource := all.Dictionary(), all.ResourceProfiles().At(0)
		text := func(i int32) string { return d.StringTable().At(int(i)) }
		if a := resource.Resource().Attributes().AsRaw(); a["service.name"] != "shop" || a["deployment.environment"] != "test" || a["host.name"] == nil || !hasZeroEntries(d) {
			t.Errorf("a table's first entry is not zero, or the resource is wrong: %v", a)
		}
		for _, a := range d.AttributeTable().All() {
			attributes.Store(fmt.Sprint(text(a.KeyStrindex()), "=", a.Value().AsString()), true)
		}
		for _, p := range resource.ScopeProfiles().At(0).Profiles().All() {
			if _, twice := ids.LoadOrStore(p.ProfileID(), true); twice || p.ProfileID().IsEmpty() || p.DurationNano() == 0 || p.Period() == 0 {
				t.Errorf("profile %v has come twice, or lacks a field", p.ProfileID())
			}
			key := fmt.Sprint(pyroscopeType(d, p), resource.Resource().Attributes().AsRaw()["service.instance.id"], " at ", p.Time()/1e6)
			if _, twice := series.LoadOrStore(key, true); twice {
				t.Errorf("Pyroscope would keep only one %s", key)
			}
			for _, s := range p.Samples().All() {
				got.add(text(p.SampleType().TypeStrindex()), text(p.SampleType().UnitStrindex()), int64(p.Time())+int64(p.DurationNano()), stackOf(d, s), s.Values().At(0))
			}
		}
		return nil
	})
	push(t, &got, "--to", url, "--protocol=otlp")
	for _, want := range []string{"thread.name=main", "thread.name=worker-199", "http.route=/item/998", "class=byte[]", "profile.frame.type=jvm"} {
		if _, ok := attributes.Load(want); !ok {
			t.Errorf("no attribute is %s", want)
		}
	}
}

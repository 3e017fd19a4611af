package flat

import "jprof/internal/shared/wire"

// Pprof appends the part as an uncompressed pprof profile, whose ids run from 1.
func (p *Part) Pprof(out wire.Message) wire.Message {
	m, inner := make(wire.Message, 0, 256), make(wire.Message, 0, 256)
	for _, t := range p.Head.SampleType {
		out = out.Bytes(wire.SampleTypeField, m[:0].Numbers(1, p.Text(t.Type), p.Text(t.Unit)))
	}
	for _, s := range p.Samples {
		m, inner = m[:0].Bytes(wire.StackField, s.Stack), inner[:0]
		for _, v := range s.Values {
			inner = inner.Packed(uint64(v))
		}
		m = m.Bytes(wire.ValuesField, inner)
		for _, l := range s.Labels {
			m = m.Bytes(wire.LabelField, inner[:0].Numbers(1, l.Key, l.Text, l.Number, l.Unit))
		}
		out = out.Bytes(wire.SampleField, m)
	}
	for i, f := range p.Mappings[1:] {
		const named = 1 // functions, files, lines and inlined frames: a server has nothing to look up
		m = m[:0].Numbers(1, uint64(i+1), f.Start, f.Limit, f.Offset, f.File, f.BuildID, named, named, named, named)
		out = out.Bytes(wire.MappingField, m)
	}
	for i, l := range p.Locations[1:] {
		m = m[:0].Numbers(1, uint64(i+1), l.Mapping, l.Address)
		for _, line := range l.Lines {
			m = m.Bytes(wire.LineField, inner[:0].Numbers(1, line.Function, line.Line, line.Column))
		}
		out = out.Bytes(wire.LocationField, m)
	}
	for i, f := range p.Functions[1:] {
		m = m[:0].Numbers(1, uint64(i+1), f.Name, f.SystemName, f.File, f.StartLine)
		out = out.Bytes(wire.FunctionField, m)
	}
	out = out.Bytes(wire.PeriodTypeField, m[:0].Numbers(1, p.Text(p.Head.PeriodType.Type), p.Text(p.Head.PeriodType.Unit)))
	for _, text := range p.Strings {
		out = out.Bytes(wire.StringField, text)
	}
	return out.Numbers(wire.TimeField, uint64(p.Head.TimeNanos), uint64(p.Head.DurationNanos)).Number(wire.PeriodField, uint64(p.Head.Period))
}

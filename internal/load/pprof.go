package load

import (
	"errors"
	"fmt"
	"io"

	"github.com/google/pprof/profile"
	"google.golang.org/protobuf/encoding/protowire"

	"jprof/internal/model"
)

// maxRecords limits the samples, labels, locations, lines, functions and strings of a file together.
// Two bytes of input can be a record, and cost a hundred times that once parsed.
const maxRecords = 20_000_000

// Fields of pprof's messages.
const (
	sampleTypeField = 1
	sampleField     = 2
	locationField   = 4
	stringField     = 6
	commentField    = 13
	labelField      = 3 // of a sample
)

func parsePprof(data []byte) (*profile.Profile, error) {
	if err := new(census).profile(data); err != nil {
		return nil, err
	}
	p, err := profile.ParseUncompressed(data)
	if err == nil {
		err = p.CheckValid()
	}
	if err == nil && len(p.SampleType) == 0 {
		err = errors.New("it names no sample type")
	}
	if err != nil {
		return nil, fmt.Errorf("it is a damaged or truncated pprof profile: %w", err)
	}
	return p, nil
}

// census counts what parsing a file would allocate.
type census struct{ records, numbers int }

func (c *census) profile(data []byte) error {
	known := false
	err := eachField(data, func(field protowire.Number, body []byte) error {
		known = known || body != nil && (field == sampleTypeField || field == sampleField || field == stringField)
		switch field {
		case sampleField, locationField:
			if err := eachField(body, func(inner protowire.Number, body []byte) error {
				return c.add(body, field == sampleField && inner != labelField)
			}); err != nil {
				return err
			}
		case commentField:
			return c.add(body, true)
		}
		return c.add(body, false)
	})
	switch {
	case !known && (err == nil || errors.Is(err, io.ErrUnexpectedEOF)):
		return errForeign
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errTruncated
	}
	return err
}

// add counts one field: a number if it has no body, or else a record or a run of packed numbers.
func (c *census) add(body []byte, packed bool) error {
	switch {
	case body == nil || packed && len(body) == 0:
		c.numbers++
	case packed:
		before := c.numbers
		for _, b := range body[:min(len(body), (model.MaxDepth+1)*10)] {
			c.numbers += int(^b >> 7)
		}
		if c.numbers-before > model.MaxDepth {
			return model.ErrTooManyFrames
		}
	default:
		c.records++
	}
	if c.records > maxRecords {
		return fmt.Errorf("it is too large: the limit is %d samples, labels, locations and names", maxRecords)
	}
	if c.numbers > model.MaxFrames {
		return model.ErrTooManyFrames
	}
	return nil
}

// eachField visits the fields of a message. Only one with a length has a body.
func eachField(message []byte, visit func(field protowire.Number, body []byte) error) error {
	for len(message) > 0 {
		field, wireType, tagSize := protowire.ConsumeTag(message)
		var body []byte
		size := tagSize
		switch {
		case tagSize < 0:
		case wireType == protowire.BytesType:
			body, size = protowire.ConsumeBytes(message[tagSize:])
		case wireType == protowire.VarintType:
			_, size = protowire.ConsumeVarint(message[tagSize:])
		default:
			return errForeign
		}
		if size < 0 {
			if err := protowire.ParseError(size); errors.Is(err, io.ErrUnexpectedEOF) {
				return err
			}
			return errForeign
		}
		if err := visit(field, body); err != nil {
			return err
		}
		message = message[tagSize+size:]
	}
	return nil
}

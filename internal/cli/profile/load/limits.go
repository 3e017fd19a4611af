package load

import (
	"errors"
	"fmt"
	"io"

	"google.golang.org/protobuf/encoding/protowire"

	"jprof/internal/cli/profile/model"
	"jprof/internal/shared/wire"
)

// Limits bound the memory that one file can take.
type Limits struct {
	Bytes int64 // before and after decompression
	// Records are the samples, labels, locations, lines, functions and strings together. Two bytes of
	// input can be a record, which takes a hundred times that once it is parsed.
	Records     int
	SampleTypes int
}

// MaxBytes is the size of the largest file that a report reads.
const MaxBytes = 1 << 30

const maxRecords = 20_000_000

var reportLimits = Limits{Bytes: MaxBytes, Records: maxRecords, SampleTypes: maxRecords}

// check refuses pprof data past the limits before the parser, which has none, allocates for it.
func (l Limits) check(data []byte) error {
	count, isPprof := fieldCount{limits: l}, false
	err := eachField(data, func(field protowire.Number, body []byte) error {
		isPprof = isPprof || body != nil && (field == wire.SampleTypeField || field == wire.SampleField || field == wire.StringField)
		switch field {
		case wire.SampleTypeField:
			count.sampleTypes++
		case wire.SampleField, wire.LocationField:
			if err := eachField(body, func(inner protowire.Number, body []byte) error {
				return count.add(body, field == wire.SampleField && inner != wire.LabelField)
			}); err != nil {
				return err
			}
		}
		return count.add(body, field == wire.CommentField)
	})
	if !isPprof && (err == nil || errors.Is(err, errTruncated)) {
		return errUnknownFormat
	}
	return err
}

// eachField visits the fields of a protocol buffer. The body is nil unless the field is length-delimited.
func eachField(message []byte, visit func(field protowire.Number, body []byte) error) error {
	for len(message) > 0 {
		var body []byte
		field, wireType, size := protowire.ConsumeTag(message)
		if size > 0 {
			switch message = message[size:]; wireType {
			case protowire.BytesType:
				body, size = protowire.ConsumeBytes(message)
			case protowire.VarintType, protowire.Fixed32Type, protowire.Fixed64Type:
				size = protowire.ConsumeFieldValue(field, wireType, message)
			default:
				return errUnknownFormat
			}
		}
		if size < 0 && errors.Is(protowire.ParseError(size), io.ErrUnexpectedEOF) {
			return errTruncated
		} else if size < 0 {
			return errUnknownFormat
		}
		if err := visit(field, body); err != nil {
			return err
		}
		message = message[size:]
	}
	return nil
}

// fieldCount counts what parsing a file would allocate.
type fieldCount struct {
	limits                        Limits
	records, numbers, sampleTypes int
}

// add counts one field: a number if it has no body, or else a record or a list of packed numbers.
func (c *fieldCount) add(body []byte, packed bool) error {
	switch {
	case body == nil || packed && len(body) == 0:
		c.numbers++
	case packed:
		numbers := 0
		for _, b := range body[:min(len(body), (model.MaxDepth+1)*10)] {
			numbers += int(^b >> 7) // the last byte of a varint has its top bit clear
		}
		if numbers > model.MaxDepth {
			return model.ErrTooManyFrames
		}
		c.numbers += numbers
	default:
		c.records++
	}
	switch {
	case c.records > c.limits.Records:
		return fmt.Errorf("%w: the limit is %d samples, labels, locations and names", errTooLarge, c.limits.Records)
	case c.sampleTypes > c.limits.SampleTypes:
		return fmt.Errorf("%w: the limit is %d sample types", errTooLarge, c.limits.SampleTypes)
	case c.numbers > model.MaxFrames:
		return model.ErrTooManyFrames
	}
	return nil
}

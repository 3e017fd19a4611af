package load

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/google/pprof/profile"

	"jprof/internal/cli/profile/model"
	"jprof/internal/shared/wire"
)

// maxRecords limits the samples, labels, locations, lines, functions and strings of a file together.
// Two bytes of input can be a record, and cost a hundred times that once parsed.
const maxRecords = 20_000_000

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

func (c *census) profile(data []byte) (err error) {
	known, r := false, wire.Reader{Rest: data}
	for err == nil && r.Next() {
		known = known || r.Body != nil && (r.Field == wire.SampleTypeField || r.Field == wire.SampleField || r.Field == wire.StringField)
		if r.Field == wire.SampleField || r.Field == wire.LocationField {
			inner := wire.Reader{Rest: r.Body}
			for err == nil && inner.Next() {
				err = c.add(inner.Body, r.Field == wire.SampleField && inner.Field != wire.LabelField)
			}
			r.Close(&inner)
		}
		err = cmp.Or(err, c.add(r.Body, r.Field == wire.CommentField))
	}
	switch {
	case err != nil:
		return err
	case !known || errors.Is(r.Err, wire.ErrMalformed):
		return errForeign
	case r.Err != nil:
		return errTruncated
	}
	return nil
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

// Package protocol sends the parts of a profile to a server, by Pyroscope's Push API or by OTLP/HTTP,
// and says what the server's answers mean.
package protocol

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"

	"github.com/klauspost/compress/gzip"

	"jprof/internal/cli/profile/kind"
	"jprof/internal/cli/push/part"
)

// Names of the protocols.
const (
	Pyroscope = "pyroscope"
	OTLP      = "otlp"
)

// Origin says where a profile comes from.
type Origin struct {
	Digest        [sha256.Size]byte // of its file
	Service, Host string
	PID           int // or 0
}

// id is the same whenever this part of this file is sent. It has the form of a UUID of version 8.
func (o Origin) id(p *part.Part, column int) []byte {
	sum := sha256.Sum256(fmt.Appendf(o.Digest[:], "%d %d %d", p.From.Samples, p.To.Samples, column))
	sum[6], sum[8] = sum[6]&0x0f|0x80, sum[8]&0x3f|0x80
	return sum[:16]
}

// dialect is what differs between the protocols.
type dialect interface {
	path() string
	headers(http.Header)
	options(service string) kind.Options
	// encode gives the body of a request. It may change the part.
	encode(Origin, *part.Part) ([]byte, error)
	// accepted checks the answer that came with a status of success.
	accepted(contentType string, body []byte) *Failure
	// reason finds the server's own message in any other answer. It is "" for a proxy's answer.
	reason(contentType string, body []byte) string
}

// compressor is kept between requests, because a new gzip writer is expensive. A sync.Pool would be
// emptied by the collections between two periods.
var compressor struct {
	sync.Mutex
	*gzip.Writer
}

// gzipped compresses what write writes.
func gzipped(write func(io.Writer) error) ([]byte, error) {
	compressor.Lock()
	defer compressor.Unlock()
	if compressor.Writer == nil {
		compressor.Writer, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
	}
	var packed bytes.Buffer
	compressor.Reset(&packed)
	err := errors.Join(write(compressor.Writer), compressor.Close())
	return packed.Bytes(), err
}

// Package protocol sends the parts of a profile to a server, by Pyroscope's Push API or by OTLP/HTTP,
// and says what its answers mean. It may import only flat, load, schema, secret and wire.
package protocol

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"

	"github.com/klauspost/compress/gzip"

	"jprof/internal/cli/push/flat"
	"jprof/internal/shared/wire"
)

// Names of the protocols.
const (
	Pyroscope = "pyroscope"
	OTLP      = "otlp"
)

// Origin says whose a profile is.
type Origin struct {
	Digest        [sha256.Size]byte // of its file
	Service, Host string
	PID           int // or 0
}

// id is the same whenever this part of this file is sent. It has the form of a UUID of version 8.
func (o Origin) id(part *flat.Part, column int) []byte {
	sum := sha256.Sum256(fmt.Appendf(o.Digest[:], "%d %d %d", part.From, part.To, column))
	sum[6], sum[8] = sum[6]&0x0f|0x80, sum[8]&0x3f|0x80
	return sum[:16]
}

// dialect is what differs between the protocols.
type dialect interface {
	path() string
	headers(http.Header)
	form(service string) flat.Form
	encode(Origin, *flat.Part) []byte
	// accepted checks the answer that came with a status of success.
	accepted(contentType string, body []byte) *Failure
	// reason finds the message in any other.
	reason(contentType string, body []byte) string
}

// packer holds what is costly to make for each request.
type packer struct {
	plain wire.Message
	gzip  *gzip.Writer
}

// spare is no sync.Pool, which every other collection would empty.
var spare = make(chan *packer, 1)

// gzipped compresses what fill appends.
func gzipped(fill func(wire.Message) wire.Message) []byte {
	var p *packer
	select {
	case p = <-spare:
	default:
		w, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // the level is valid
		p = &packer{gzip: w}
	}
	defer func() {
		select {
		case spare <- p:
		default:
		}
	}()
	p.plain = fill(p.plain[:0])
	packed := bytes.NewBuffer(make([]byte, 0, len(p.plain)/2))
	p.gzip.Reset(packed)
	_, _ = p.gzip.Write(p.plain) // memory takes every write
	_ = p.gzip.Close()
	return packed.Bytes()
}

package gateway

import (
	"strconv"
	"strings"
	"unicode"

	natsgo "github.com/nats-io/nats.go"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/internal/valid"
	"github.com/reprise/reprise/state"
)

// The headers of batches and of the feed.
const (
	HeaderBatch   = "Reprise-Batch"   // names a batch that comes in pieces
	HeaderOffset  = "Reprise-Offset"  // where in the batch, or in the block, a piece starts
	HeaderSize    = "Reprise-Size"    // the size of the whole batch
	HeaderReceipt = "Reprise-Receipt" // asks for a [Receipt]
	HeaderAfter   = "Reprise-After"   // marks a resend: a seq that was on disk before the batch was first sent
	HeaderHost    = "Reprise-Host"    // names the gateway that serves the feed, or that a batch or a message is meant for
	HeaderLast    = "Reprise-Last"    // the last seq on the feed
	HeaderTime    = "Reprise-Time"    // the logged time of that seq, in nanoseconds
)

const (
	// MaxID is the longest Nats-Msg-Id or stream name, in bytes.
	MaxID = 256

	// maxHeaderValue keeps the headers within what a stock server leaves
	// beside the largest payload.
	maxHeaderValue = 4096
)

func setError(header natsgo.Header, err *bus.Error) {
	header.Set(protocol.HeaderError, headerValue(err.Text))
	header.Set(protocol.HeaderErrorCode, strconv.Itoa(err.Code))
}

// headerValue makes any text one short line of UTF-8.
func headerValue(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text[:min(len(text), maxHeaderValue)])
}

// readHeaders applies a sender's headers to its input. Names match in any
// letter case, since some libraries change it. All other headers are discarded.
func readHeaders(msg *natsgo.Msg, in *bus.Message) *bus.Error {
	if msg.Header == nil {
		// The NATS library delivers a message without the headers that it could not parse.
		if msg.Size() > len(msg.Subject)+len(msg.Reply)+len(msg.Data) {
			return bus.ErrBadPayload.Withf("the headers are malformed")
		}
		return nil
	}
	var seen [len(inputHeaders)]int
	for name, values := range msg.Header {
		for i, known := range inputHeaders {
			if !strings.EqualFold(name, known.name) {
				continue
			}
			if seen[i] += len(values); seen[i] > 1 {
				return bus.ErrBadPayload.Withf("header %s is given more than once", known.name)
			}
			if err := known.read(values[0], in); err != nil {
				return bus.ErrBadPayload.Withf("header %s: %v", known.name, err)
			}
		}
	}
	return nil
}

var inputHeaders = [...]struct {
	name string
	read func(value string, in *bus.Message) error
}{{protocol.HeaderID, readID}, {protocol.HeaderTo, readTo}, {protocol.HeaderKind, readKind}}

func readID(value string, in *bus.Message) error {
	if len(value) > MaxID {
		return bus.ErrBadPayload.Withf("it has %d bytes, and the limit is %d", len(value), MaxID)
	}
	in.ID = strings.Clone(value) // the host remembers it, and value shares memory with all the headers
	return nil
}

func readTo(value string, in *bus.Message) (err error) {
	in.To, err = state.ParseID(value)
	return err
}

func readKind(value string, in *bus.Message) error {
	kind, known := valid.Kind(value)
	if !known {
		return bus.ErrBadPayload.Withf("%.40q is not a kind: use event, command, query or answer", value)
	}
	in.Kind = kind
	return nil
}

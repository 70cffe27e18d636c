package replay

import (
	"bytes"
	"strconv"
	"time"

	"github.com/goccy/go-json/jsontext"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/valid"
)

// Message is a message with its place in a log.
type Message struct {
	bus.Message
	Time  time.Duration // of its step
	Input uint64        // the seq of its step's input
}

// Subject returns the message's subject in the default namespace. A log does not
// say which namespace its game was served under.
func (m Message) Subject() string { return subjectOf(m.Topic) }

func subjectOf(topic string) string { return bus.DefaultNamespace + "." + topic }

// messageOf copies the i'th message of a step. The copy has no Blob.
func messageOf(step *bus.Step, i int) Message {
	m := Message{step.Messages[i], step.Time, step.Input().Seq}
	m.Data, m.Blob = bytes.Clone(m.Data), nil
	return m
}

// MarshalJSON returns the message as one line of JSON, without a line break:
// seq, subject, kind, cause, source, time in seconds and data, and from, to,
// error and code if it has them. The payload keeps its bytes, except that its
// line breaks become spaces.
func (m Message) MarshalJSON() ([]byte, error) {
	line := make([]byte, 0, 256+len(m.Data))
	line = strconv.AppendUint(append(line, `{"seq":`...), m.Seq, 10)
	line = appendQuoted(append(line, `,"subject":`...), m.Subject())
	line = appendQuoted(append(line, `,"kind":`...), m.Kind.String())
	line = strconv.AppendUint(append(line, `,"cause":`...), m.Cause, 10)
	line = appendQuoted(append(line, `,"source":`...), m.Source)
	line = strconv.AppendFloat(append(line, `,"time":`...), seconds(m.Time), 'f', -1, 64)
	if !m.From.IsZero() {
		line = appendQuoted(append(line, `,"from":`...), m.From.String())
	}
	if !m.To.IsZero() {
		line = appendQuoted(append(line, `,"to":`...), m.To.String())
	}
	if m.Err != nil {
		line = appendQuoted(append(line, `,"error":`...), m.Err.Text)
		line = strconv.AppendInt(append(line, `,"code":`...), int64(m.Err.Code), 10)
	}
	return append(appendPayload(append(line, `,"data":`...), m.Data), '}'), nil
}

// seconds divides once, so that the result prints with no more digits than d has.
func seconds(d time.Duration) float64 { return float64(d) / float64(time.Second) }

func appendQuoted(line []byte, text string) []byte {
	line, _ = jsontext.AppendQuote(line, text) // it replaces the invalid UTF-8 that it reports
	return line
}

// appendPayload appends a payload as JSON on one line. One that is not JSON,
// which no node logs, becomes a string.
func appendPayload(line, data []byte) []byte {
	switch {
	case len(data) == 0:
		return append(line, "{}"...)
	case valid.JSON(data) != nil:
		return appendQuoted(line, string(data))
	case bytes.IndexByte(data, '\n') >= 0 || bytes.IndexByte(data, '\r') >= 0:
		data = bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r"), []byte(" ")), []byte("\n"), []byte(" "))
	}
	return append(line, data...)
}

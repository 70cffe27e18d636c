package protocol

import (
	"strconv"

	natsgo "github.com/nats-io/nats.go"

	"github.com/reprise/reprise/bus"
)

// The headers of messages and replies.
const (
	HeaderSeq       = "Reprise-Seq"
	HeaderKind      = "Reprise-Kind"
	HeaderCause     = "Reprise-Cause"
	HeaderSource    = "Reprise-Source"
	HeaderTo        = "Reprise-To"
	HeaderID        = "Nats-Msg-Id"
	HeaderError     = "Nats-Service-Error"
	HeaderErrorCode = "Nats-Service-Error-Code"
)

// ErrorOf returns the error that a reply or a published message carries, or nil.
func ErrorOf(msg *natsgo.Msg) *bus.Error {
	code, err := strconv.Atoi(msg.Header.Get(HeaderErrorCode))
	if err != nil {
		return nil
	}
	return &bus.Error{Code: code, Text: msg.Header.Get(HeaderError)}
}

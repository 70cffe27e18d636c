package protocol

import (
	"strconv"
	"time"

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
	HeaderWait      = "Reprise-Wait" // has a player's message wait for the rate, in place of a refusal
	HeaderError     = "Nats-Service-Error"
	HeaderErrorCode = "Nats-Service-Error-Code"

	HeaderWatch  = "Reprise-Watch"  // a version of a watched answer, or one of the words below
	HeaderWindow = "Reprise-Window" // how many updates may be on their way
	HeaderBase   = "Reprise-Base"   // the version that a patch applies to
	HeaderPatch  = "Reprise-Patch"  // the format of the patches that a watcher wants
)

// What HeaderPatch may say.
const (
	PatchJSON   = "json" // JSON Patch, which is the default
	PatchVCDIFF = "vcdiff"
)

// What HeaderWatch says in place of a version.
const (
	WatchNew  = "new"  // the watcher has no answer yet
	WatchStop = "stop" // it wants no more
	WatchEnd  = "end"  // the host will send no more
)

// WatchPulse is the longest that a host leaves a watcher who has asked without a word.
const WatchPulse = 5 * time.Second

// ErrorOf returns the error that a reply or a published message carries, or nil.
func ErrorOf(msg *natsgo.Msg) *bus.Error {
	code, err := strconv.Atoi(msg.Header.Get(HeaderErrorCode))
	if err != nil {
		return nil
	}
	return &bus.Error{Code: code, Text: msg.Header.Get(HeaderError)}
}

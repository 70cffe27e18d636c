package image

import "github.com/reprise/reprise/bus"

// Once is what makes a resent input apply once.
type Once struct {
	Recent  []*Sending // oldest first
	Streams map[string]*Stream
}

// Sending is an input that carried an ID, and its reply.
type Sending struct {
	_          struct{} `cbor:",toarray"`
	Source, ID string
	Seq        uint64
	Answer     []byte
	Err        *bus.Error
	Pending    bool
}

// Stream is how far a sender of numbered inputs has got.
type Stream struct {
	N, Seq uint64
	Noted  uint64 `cbor:",omitempty"` // the number of its last input that was answered, deferred or refused
	Guest  bool   `cbor:",omitempty"`
}

// Package valid checks what comes from outside a game: payloads, topics, kinds
// and the names of slots.
package valid

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	goccy "github.com/goccy/go-json"

	"github.com/reprise/reprise/bus"
)

// Payload reports whether data is JSON, or empty, and within [bus.MaxPayload].
func Payload(data []byte) error {
	if err := Size(data); err != nil {
		return err
	}
	return JSON(data)
}

// Size refuses a payload that is too long.
func Size(data []byte) error {
	if len(data) > bus.MaxPayload {
		return bus.ErrTooLarge.Withf("the payload has %d bytes, and the limit is %d", len(data), bus.MaxPayload)
	}
	return nil
}

// JSON is [Payload] for data of any length.
func JSON(data []byte) error {
	switch {
	case !utf8.Valid(data):
		return bus.ErrBadPayload.Withf("the payload is not UTF-8")
	case len(data) > 0 && !goccy.Valid(data):
		return bus.ErrBadPayload.Withf("the payload is not JSON: %v", json.Unmarshal(data, new(json.RawMessage)))
	}
	return nil
}

// PlainAnswer refuses an answer that is too long for a player or a plain NATS
// client, who get it in one message or not at all.
func PlainAnswer(data []byte) *bus.Error {
	if len(data) <= bus.MaxPayload {
		return nil
	}
	return bus.ErrTooLarge.Withf("the answer has %d bytes, and a plain NATS message carries %d: ask for less at a time, or use the Go client, which gets it in pieces", len(data), bus.MaxPayload)
}

// Topic reports whether topic is a valid "domain.verb".
func Topic(topic string) error {
	domain, verb, _ := strings.Cut(topic, ".")
	return cmp.Or(bus.CheckName("domain", domain), bus.CheckName("verb", verb))
}

// Kind is the inverse of [bus.Kind.String].
func Kind(name string) (bus.Kind, bool) {
	for k := range bus.KindAnswer + 1 {
		if name == k.String() {
			return k, true
		}
	}
	return 0, false
}

// maxSlotName is the longest name of a slot, in bytes.
const maxSlotName = 1024

// SlotName accepts any text that a player might type: all UTF-8 that is
// neither empty nor longer than 1,024 bytes.
func SlotName(name string) error {
	switch {
	case name == "":
		return errors.New("a slot needs a name")
	case len(name) > maxSlotName:
		return fmt.Errorf("the slot name %.40q… has %d bytes: the limit is %d", name, len(name), maxSlotName)
	case !utf8.ValidString(name):
		return fmt.Errorf("the slot name %.40q is not UTF-8 text", name)
	}
	return nil
}

// IsDevice reports whether Windows reserves a name, which is in lower case, so that no file can have it.
func IsDevice(name string) bool {
	if len(name) == 4 && '0' <= name[3] && name[3] <= '9' {
		return name[:3] == "com" || name[:3] == "lpt"
	}
	return name == "con" || name == "prn" || name == "aux" || name == "nul"
}

// Package state says what a saved component is: its SaveID, its record, the
// codec for its fields, and how two states differ.
//
// State is deterministic CBOR, because games hold what JSON cannot: maps with
// struct keys, NaN, 64-bit seeds. Tools show it as JSON.
package state

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"

	"github.com/google/uuid"

	"github.com/reprise/reprise/internal/codec"
)

// SaveID names one component for as long as any save or log mentions it. It
// is a GUID; the zero value means "nobody".
type SaveID [16]byte

// keySpace is the UUID v5 namespace of [IDFor]. Saves depend on it.
var keySpace = uuid.NewSHA1(uuid.NameSpaceURL, []byte("reprise:saveid"))

// IDFor derives a SaveID from a stable key, such as "cellar/box/3". Never use
// a display name: a changed key is a different component.
func IDFor(key string) SaveID {
	return SaveID(uuid.NewSHA1(keySpace, []byte(key)))
}

// ParseID reads a GUID in either letter case, with or without braces or dashes.
func ParseID(text string) (SaveID, error) {
	id, err := uuid.Parse(text)
	if err != nil {
		return SaveID{}, fmt.Errorf("%.80q is not a SaveID: want a GUID such as 6f1c2a9e-0b7d-4c3e-9a55-1d2e3f405162", text)
	}
	return SaveID(id), nil
}

// MustID is [ParseID] for a GUID written in source code. It panics on a bad one.
func MustID(text string) SaveID {
	id, err := ParseID(text)
	if err != nil {
		panic(err)
	}
	return id
}

// IsZero reports whether id names nobody.
func (id SaveID) IsZero() bool { return id == SaveID{} }

// Compare orders SaveIDs by their bytes.
func (id SaveID) Compare(other SaveID) int {
	order := binary.BigEndian
	if a, b := order.Uint64(id[:8]), order.Uint64(other[:8]); a != b {
		return cmp.Compare(a, b)
	}
	return cmp.Compare(order.Uint64(id[8:]), order.Uint64(other[8:]))
}

// String returns the GUID in lower case.
func (id SaveID) String() string { return uuid.UUID(id).String() }

// MarshalText writes the GUID, which makes a SaveID a string in JSON.
func (id SaveID) MarshalText() ([]byte, error) { return uuid.UUID(id).MarshalText() }

// UnmarshalText reads what [ParseID] reads.
func (id *SaveID) UnmarshalText(text []byte) (err error) {
	*id, err = ParseID(string(text))
	return err
}

// MarshalCBOR writes the id as a tagged UUID.
func (id SaveID) MarshalCBOR() ([]byte, error) {
	return append(append(make([]byte, 0, len(codec.IDPrefix)+len(id)), codec.IDPrefix...), id[:]...), nil
}

// UnmarshalCBOR reads a tagged UUID.
func (id *SaveID) UnmarshalCBOR(data []byte) error {
	raw, tagged := bytes.CutPrefix(data, []byte(codec.IDPrefix))
	if !tagged || len(raw) != len(id) {
		return fmt.Errorf("want a SaveID, found CBOR %.20x", data)
	}
	copy(id[:], raw)
	return nil
}

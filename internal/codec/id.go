package codec

import "reflect"

// IDPrefix is CBOR's tag 37 (UUID) and the head of a 16-byte string. The tag
// lets tools show a SaveID as a GUID without knowing the type that holds it.
const IDPrefix = "\xd8\x25\x50"

// isIDType reports whether t is state.SaveID, or a struct that embeds one and
// holds nothing else, as lifecycle.Ref does. It goes by the name, because
// package state imports this one.
func isIDType(t reflect.Type) bool {
	if t.Kind() != reflect.Struct {
		return t.Name() == "SaveID" && t.PkgPath() == "github.com/reprise/reprise/state"
	}
	for f := range t.Fields() {
		if f.Anonymous && f.Type.Size() == t.Size() && isIDType(f.Type) {
			return true
		}
	}
	return false
}

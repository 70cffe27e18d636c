package codec

import (
	stdencoding "encoding"
	"math/big"
	"math/rand/v2"
	"reflect"
	"strings"
	"time"

	"github.com/fxamacker/cbor/v2"
)

// IDPrefix is CBOR's tag 37 (UUID) and the head of a 16-byte string. The tag
// lets tools show a SaveID as a GUID without knowing the type that holds it.
const IDPrefix = "\xd8\x25\x50"

// marshalers are the methods by which a type can store itself, in order of preference.
var marshalers = []struct {
	write, read reflect.Type
	traits      traits
}{
	{reflect.TypeFor[cbor.Marshaler](), reflect.TypeFor[cbor.Unmarshaler](), opaque | unbounded},
	{reflect.TypeFor[stdencoding.BinaryMarshaler](), reflect.TypeFor[stdencoding.BinaryUnmarshaler](), opaque},
}

// planLeaf plans a type that is not stored by its parts, and reports whether
// p's type is one.
func (p *Plan) planLeaf() bool {
	switch t := p.typ; {
	case isIDType(t):
		p.form = formID
	case t == reflect.TypeFor[rand.PCG]():
		p.traits = inexact
	case t == reflect.TypeFor[big.Int](), t == reflect.TypeFor[time.Time](): // a time may be one that RFC 3339 cannot spell
		p.traits = opaque
	case t == reflect.TypeFor[cbor.Tag]():
		p.traits = unbounded | boxed
		p.refuse("Content", "is an interface, whose concrete type a save cannot restore: use cbor.RawTag")
	default:
		return p.planMarshaler()
	}
	return true
}

// isIDType reports whether t is state.SaveID or a lifecycle.Ref. It goes by
// their names, because their packages import this one. A game's own type that
// embeds a SaveID does not count, since it may replace the methods.
func isIDType(t reflect.Type) bool {
	if !strings.HasPrefix(t.PkgPath(), "github.com/reprise/reprise/") || t.Size() != 16 {
		return false
	}
	if t.Kind() == reflect.Struct {
		return strings.HasPrefix(t.Name(), "Ref[") && t.Field(0).Anonymous && isIDType(t.Field(0).Type)
	}
	return t.Kind() == reflect.Array && t.Name() == "SaveID"
}

func (p *Plan) planMarshaler() bool {
	pointer := reflect.PointerTo(p.typ)
	for _, m := range marshalers {
		writes, reads := pointer.Implements(m.write), pointer.Implements(m.read)
		if writes != reads {
			p.refuse("", "needs both "+m.write.Method(0).Name+" and "+m.read.Method(0).Name+", or neither")
		}
		p.foreign = p.foreign || reads
		if writes {
			p.traits = m.traits
			p.checkPromotion(m.write)
			return true
		}
	}
	return false
}

// checkPromotion refuses a struct that inherits its marshaler from an embedded
// field, since that method writes none of the other fields.
func (p *Plan) checkPromotion(marshaler reflect.Type) {
	if p.typ.Kind() != reflect.Struct {
		return
	}
	saved, donor := 0, ""
	for f := range p.typ.Fields() {
		if f.Name != "_" && !transient(f) {
			saved++
		}
		if f.Anonymous && (f.Type.Implements(marshaler) || reflect.PointerTo(f.Type).Implements(marshaler)) {
			donor = f.Name
			if f.Type.Kind() == reflect.Pointer || f.Type.Kind() == reflect.Interface {
				saved++ // the method would be called on nil
			}
		}
	}
	if donor != "" && saved > 1 {
		p.refuse(donor, "is embedded, so its "+marshaler.Method(0).Name+" would stand in for the whole struct: give the field a name")
	}
}

package codec

import (
	stdencoding "encoding"
	"math/big"
	"math/rand/v2"
	"reflect"
	"strings"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/reprise/reprise/internal/byname"
)

// IDPrefix is CBOR's tag 37 (UUID) and the head of a 16-byte string. The tag
// lets tools show a SaveID as a GUID without knowing the type that holds it.
const IDPrefix = "\xd8\x25\x50"

// marshalers are the methods that the CBOR library calls, in order of preference.
var marshalers = []struct {
	write, read reflect.Type
	traits      traits
}{
	{reflect.TypeFor[cbor.Marshaler](), reflect.TypeFor[cbor.Unmarshaler](), opaque | unbounded},
	{reflect.TypeFor[stdencoding.BinaryMarshaler](), reflect.TypeFor[stdencoding.BinaryUnmarshaler](), opaque},
}

// planLeaf plans a type that is not stored by its parts, and reports whether
// p's type is one.
func (w *planner) planLeaf(p *Plan) bool {
	switch t := p.typ; {
	case p.isIDType():
		p.form = formID
	case t == reflect.TypeFor[time.Time]():
		p.form = formTime
	case t == reflect.TypeFor[rand.PCG]():
	case t == reflect.TypeFor[big.Int]():
		p.traits = opaque
	case t == reflect.TypeFor[cbor.Tag]():
		p.traits = opaque | unbounded | boxed
		p.refuse("Content", "is an interface, whose concrete type a save cannot restore: use cbor.RawTag")
	default:
		return w.planWrapper(p) || p.planMarshaler()
	}
	return true
}

// isIDType reports whether the type is state.SaveID or a lifecycle.Ref. It goes
// by their names, because their packages import this one. A game's own type that
// embeds a SaveID does not count, since it may replace the methods.
func (p *Plan) isIDType() bool {
	t := p.typ
	if !strings.HasPrefix(t.PkgPath(), "github.com/reprise/reprise/") || p.size != 16 {
		return false
	}
	if t.Kind() == reflect.Struct {
		return strings.HasPrefix(t.Name(), "Ref[") && p.members[0].Anonymous && p.members[0].plan.isIDType()
	}
	return t.Kind() == reflect.Array && t.Name() == "SaveID"
}

func (p *Plan) implements(methods reflect.Type) bool {
	return reflect.TypeOf(p.nilPointer).Implements(methods)
}

func (p *Plan) planMarshaler() bool {
	for _, m := range marshalers {
		writes, reads := p.implements(m.write), p.implements(m.read)
		if writes != reads {
			p.refuse("", "needs both "+byname.Sole(m.write).Name+" and "+byname.Sole(m.read).Name+", or neither")
		}
		p.foreign = p.foreign || reads
		if writes {
			p.traits |= m.traits
			p.checkPromotion(byname.Sole(m.write).Name)
			return true
		}
	}
	return false
}

// checkPromotion refuses a struct whose marshaler would write only a part of it.
func (p *Plan) checkPromotion(method string) {
	if donor := p.donor(method); donor != "" {
		p.refuse(donor, "is embedded, so its "+method+" would stand in for the whole struct: give the field a name")
	}
}

// donor names the embedded field from which a struct may inherit a marshaler,
// unless that field is all there is to save.
func (p *Plan) donor(method string) (name string) {
	saved := 0
	for _, m := range p.members {
		if m.Name != "_" && !m.transient() {
			saved++
		}
		if !m.Anonymous {
			continue
		}
		if _, onNil := byname.Method(m.Type, method); onNil && (m.Type.Kind() == reflect.Pointer || m.Type.Kind() == reflect.Interface) {
			return m.Name
		}
		if _, has := byname.Method(reflect.PointerTo(m.Type), method); has {
			name = m.Name
		}
	}
	if saved < 2 {
		return ""
	}
	return name
}

// fillsACopy says what is wrong if one of a type's methods for reading has a value receiver, and so can have no effect.
func (p *Plan) fillsACopy(methods ...string) string {
	for _, name := range methods {
		if _, onCopy := byname.Method(p.typ, name); onCopy && p.size > 0 && p.isFlat() {
			return "has an " + name + " that would fill a copy: give it a pointer receiver"
		}
	}
	return ""
}

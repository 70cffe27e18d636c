package codec

import (
	"bytes"
	"cmp"
	"fmt"
	"math/bits"
	"reflect"
)

// maxMemory is how many bytes the values of one state may take. Below that, a
// stored byte stands for at most one item of a slice or map, or one pointer's value.
const maxMemory = min(4<<30, 1<<(bits.UintSize-2)) // 1 GiB on a 32-bit system

// Decode is [Catalog.Decode] for a target of the plan's type. defaults may be nil.
func (p *Plan) Decode(data []byte, target any, defaults *Defaults) error {
	// After this, no count in data promises more items than its bytes hold.
	if err := Valid(data); err != nil {
		return err
	}
	d := decoder{defaults: defaults}
	if m := d.whole(p, data, p.target(target)); m != nil {
		return m
	}
	return nil
}

type decoder struct {
	allocated uint64
	links     *links // set if the state has paths in it
	defaults  *Defaults
	inherited []place // what the defaults of enclosing values have in the place of the one being read
}

// misfit is stored data that a type has no room for.
type misfit struct {
	path string
	why  error
}

func misfitf(format string, args ...any) *misfit { return &misfit{why: fmt.Errorf(format, args...)} }

func (m *misfit) Error() string {
	return "the stored field " + cmp.Or(m.path, ".") + " " + m.why.Error()
}
func (m *misfit) Unwrap() error { return m.why }

// under puts the step to the key at the start of data in front of the path.
func (m *misfit) under(data []byte) *misfit {
	key, _ := split(data)
	m.path = string(appendStep(nil, key)) + m.path
	return m
}

func (m *misfit) underIndex(i int) *misfit { return m.under(appendInt(nil, int64(i))) }

// reserve counts n new values against maxMemory.
func (d *decoder) reserve(p *Plan, n int) *misfit {
	if d.allocated += uint64(n) * uint64(p.size); d.allocated > maxMemory {
		return misfitf("would bring the state to more than %d GiB of memory", maxMemory>>30)
	}
	return nil
}

// whole reads one item that is a state of its own, in which paths start.
func (d *decoder) whole(p *Plan, item []byte, at place) (m *misfit) {
	outer, inherited := d.links, d.inherited
	if d.links, d.inherited = nil, nil; p.is(linked) && bytes.Contains(item, []byte(refPrefix)) {
		d.links = &links{root: visit{p, at}, data: item, cells: map[cellKey]visit{}, parts: map[*byte]map[string][]byte{}}
	}
	if _, m = d.value(p, item, at); m == nil && d.links != nil {
		m = d.resolve()
	}
	d.links, d.inherited = outer, inherited
	return m
}

// value reads the first item of data, and returns what follows it. An item
// that is not of the kind that the type writes is left to convert.
func (d *decoder) value(p *Plan, data []byte, at place) (rest []byte, m *misfit) {
	if p.foreign {
		return p.convert(data, at)
	}
	h, rest := readHead(data)
	switch p.form {
	case formBool:
		if data[0] == cborFalse || data[0] == cborTrue {
			*as[bool](at) = data[0] == cborTrue
			return rest, nil
		}
	case formInt:
		if h.major <= majorNegative && h.arg>>(8*p.size-1) == 0 {
			if h.major == majorNegative {
				h.arg = ^h.arg
			}
			at.store(p.size, h.arg)
			return rest, nil
		}
	case formUint:
		if h.major == majorUint && h.arg>>(8*p.size) == 0 {
			at.store(p.size, h.arg)
			return rest, nil
		}
	case formFloat:
		if isFloat(data) && p.size == 8 {
			*as[float64](at) = readFloat(data)
			return rest, nil
		} else if isFloat(data) && data[0] != cborFloat64 {
			*as[float32](at) = float32(readFloat(data))
			return rest, nil
		}
	case formString:
		if h.major == majorText {
			*as[string](at) = string(rest[:h.arg])
			return rest[h.arg:], nil
		}
	case formID:
		if isID(data) {
			return data[len(IDPrefix)+copy(as[[16]byte](at)[:], data[len(IDPrefix):]):], nil
		}
	default:
		return d.composite(p, data, at)
	}
	return p.convert(data, at)
}

const (
	selfDescribed = 55799 // a tag that means nothing, and so may stand before a null
	lastKnownTag  = 3     // those of times and big numbers. Any other says nothing about what it stands on
)

func (d *decoder) composite(p *Plan, data []byte, at place) (rest []byte, m *misfit) {
	h, rest := readHead(data)
	switch {
	case data[0] == cborNull && p.isNil(at):
		return rest, nil
	case p.form == formStruct && h.major == majorMap && !p.toArray:
		return d.fields(p, int(h.arg), rest, at)
	case p.form == formStruct && h.major == majorArray:
		return d.tuple(p, data, at)
	case (p.form == formSlice || p.form == formArray) && (h.major == majorArray || h.major == majorBytes && p.holdsBytes()):
		return d.items(p, h, rest, at)
	case (p.form == formSlice || p.form == formArray) && hasPrefix(data, tablePrefix):
		return d.packed(p, data, at)
	case p.form == formMap && h.major == majorMap:
		return d.pairs(p, int(h.arg), rest, at)
	case (p.form == formMap || p.form == formPointer) && hasPrefix(data, refPrefix) && d.links != nil:
		item, rest := split(data)
		if path, ok := refPath(item); ok {
			d.links.refs = append(d.links.refs, ref{visit{p, at}, path})
			return rest, nil
		}
	case p.form == formPointer && data[0] != cborNull && data[0] != cborUndefined && h != (head{majorTag, selfDescribed}):
		return d.pointee(p, bytes.TrimPrefix(data, []byte(pointerPrefix)), at)
	case p.form == formInterface && len(p.cases) > 0:
		return d.variant(p, data, at)
	case p.form == formTime:
		return d.time(p, data, at)
	case p.form == formSpelled:
		return d.spelled(p, data, at)
	case p.form == formWrapper:
		return d.wrapper(p, data, at)
	case h.major == majorTag && h.arg > lastKnownTag && p.form != formForeign && p.form != formInterface && !hasPrefix(data, refPrefix) && !hasPrefix(data, tablePrefix):
		return d.value(p, rest, at)
	}
	return p.convert(data, at)
}

// convert has the CBOR library read one item. Besides the types that it encodes,
// the library takes much that an older build's type may have written: null for
// anything, an integer for a float, a value inside a tag.
func (p *Plan) convert(data []byte, at place) (rest []byte, m *misfit) {
	item, rest := split(data)
	own := p.foreign || p.form == formForeign || p.form == formID
	var err error
	switch {
	case p.form == formInterface:
		err = decoding.Unmarshal(unpackAll(item), p.pointer(at))
	case !p.foreign && hasPrefix(item, pointerPrefix): // the field was a pointer once
		return p.convert(data[len(pointerPrefix):], at)
	case !p.foreign && (hasPrefix(item, refPrefix) || hasPrefix(item, tablePrefix)):
		return nil, p.misfit(item)
	default:
		err = decoding.Unmarshal(item, p.pointer(at))
	}
	if err == nil {
		return rest, nil
	}
	if m = p.misfit(item); own {
		m.why = fmt.Errorf("%w: %w", m.why, err)
	}
	return nil, m
}

func (p *Plan) misfit(item []byte) *misfit {
	if len(item) > 1<<12 {
		return misfitf("holds a value of %d bytes, which is no %v", len(item), p.pointee().typ)
	}
	return misfitf("holds %.60s, which is no %v", appendJSON(nil, item, false), p.pointee().typ)
}

func (d *decoder) pointee(p *Plan, data []byte, at place) (rest []byte, m *misfit) {
	if p.is(unbounded) && p.pointee().form == formPointer {
		return nil, misfitf("is no %v, which only ever points to another", p.typ)
	}
	if m := d.reserve(p.elem, 1); m != nil {
		return nil, m
	}
	outer := d.inherit(func(def place) place { return *as[place](def) })
	rest, m = d.value(p.elem, data, p.elem.follow(at))
	d.inherited = outer
	return rest, m
}

// makeItems readies a slice or array for n items.
func (d *decoder) makeItems(p *Plan, n int, at place) (first place, m *misfit) {
	switch {
	case p.form == formArray && n > p.typ.Len():
		return first, misfitf("has %d items, and %v has no room for them: add a migration", n, p.typ)
	case p.form == formSlice:
		if m := d.reserve(p.elem, n); m != nil {
			return first, m
		}
		*as[slice](at) = p.elem.make(n)
	case n < p.typ.Len():
		p.value(at).SetZero()
	}
	first, _ = p.items(at)
	return first, nil
}

func (d *decoder) items(p *Plan, h head, data []byte, at place) (rest []byte, m *misfit) {
	n := int(h.arg)
	first, m := d.makeItems(p, n, at)
	if m != nil {
		return nil, m
	}
	if h.major == majorBytes {
		return data[copy(first.bytes(uintptr(n)), data):], nil
	}
	for i := 0; i < n && m == nil; i++ {
		data, m = d.item(p, i, data, first)
	}
	return data, m
}

// item reads one item of a slice or array.
func (d *decoder) item(p *Plan, i int, data []byte, first place) (rest []byte, m *misfit) {
	offset := uintptr(i) * p.elem.size
	outer := d.inheritItem(p, offset)
	rest, m = d.value(p.elem, data, first.plus(offset))
	if d.inherited = outer; m != nil {
		return nil, m.underIndex(i)
	}
	return rest, nil
}

func (d *decoder) pairs(p *Plan, count int, data []byte, at place) (rest []byte, m *misfit) {
	if m := cmp.Or(d.reserve(p.key, count), d.reserve(p.elem, count)); m != nil {
		return nil, m
	}
	target, outer := p.value(at), d.inherited
	if d.inherited = nil; target.IsNil() {
		target.Set(reflect.MakeMapWithSize(p.typ, count))
	}
	var keyAt, valueAt place
	for range count {
		if keyAt.isNil() || d.links != nil {
			keyAt, valueAt = p.key.make(1).first, p.elem.make(1).first
		}
		key, value := p.key.value(keyAt), p.elem.value(valueAt)
		key.SetZero()
		value.SetZero()
		stored, rest := split(data)
		if m = d.whole(p.key, stored, keyAt); m == nil && p.key.is(boxed) && !key.Comparable() {
			m = misfitf("cannot be a key")
		}
		if m == nil {
			data, m = d.value(p.elem, rest, valueAt)
		}
		switch {
		case m != nil:
			return nil, m.under(stored)
		case d.links != nil:
			d.links.hold(*as[place](at), stored, visit{p.elem, valueAt}, setLater(p.mapAt(*as[place](at)), key, value))
		default:
			target.SetMapIndex(key, value)
		}
	}
	d.inherited = outer
	return data, nil
}

func setLater(m, key, value reflect.Value) func() { return func() { m.SetMapIndex(key, value) } }

func (d *decoder) variant(p *Plan, data []byte, at place) (rest []byte, m *misfit) {
	h, rest := readHead(data)
	if h != (head{majorMap, 1}) || majorOf(rest) != majorText {
		item, _ := split(data)
		return nil, p.misfit(item)
	}
	key, rest := split(rest)
	_, name := readHead(key)
	c := p.caseNamed(string(name))
	if c == nil {
		return nil, &misfit{why: &UnknownCase{string(name), p}}
	}
	if m := d.reserve(c.plan, 1); m != nil {
		return nil, m
	}
	cell := c.plan.make(1).first
	outer := d.inherit(func(def place) (none place) {
		if held, inside := p.held(def); held == c {
			return inside
		}
		return none
	})
	rest, m = d.value(c.plan, rest, cell)
	switch d.inherited = outer; {
	case m != nil:
		return nil, m.under(key)
	case d.links != nil:
		d.links.hold(at, key, visit{c.plan, cell}, func() { p.value(at).Set(c.plan.value(cell)) })
	default:
		p.value(at).Set(c.plan.value(cell))
	}
	return rest, nil
}

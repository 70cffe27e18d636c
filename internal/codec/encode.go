package codec

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Append appends the state of value to buf. On an error it returns buf as it was.
func (p *Plan) Append(buf []byte, value any) ([]byte, error) {
	var e encoder
	return e.appendChecked(buf, p, p.target(value))
}

// encoder appends values to a buffer, whose content means nothing once err is set.
// The buffer is passed along, since each store to a field would involve the garbage collector.
type encoder struct {
	simple   bool // see [Encode]
	drafting bool // long lists are copied, and packed later: see [Still]
	doubting bool // the game's marshalers are called many times: see [Plan.Steady]

	err    error
	errAt  string // the path to what err is about
	depth  int    // of values of unbounded types
	marked visit  // one of those, to notice a cycle by
	drafts int
	pieces int // see [Still.Pieces]

	// Set while a value that shares memory is written: see homes.go.
	graph *graph
	path  []byte // the keys that lead to the value being written
	refs  int    // how often a shared value has been met
}

type visit struct {
	plan *Plan
	at   place
}

func (e *encoder) fail(err error) { e.err = cmp.Or(e.err, err) }

func (e *encoder) appendChecked(buf []byte, p *Plan, at place) ([]byte, error) {
	out := e.whole(buf, p, at)
	switch {
	case errors.Is(e.err, errTooDeep):
		return buf, errTooDeep
	case e.err != nil:
		return buf, fmt.Errorf("the field %s %w", cmp.Or(e.errAt, "."), e.err)
	case p.is(unbounded):
		if err := Valid(out[len(buf):]); err != nil {
			return buf, err
		}
	}
	return out, nil
}

// whole appends a value as a state of its own, in which paths start.
func (e *encoder) whole(buf []byte, p *Plan, at place) []byte {
	if e.simple || e.graph == nil && !p.mayShare() {
		return e.value(buf, p, at)
	}
	outer, path, start := e.graph, e.path, len(buf)
	if e.graph, e.path = nil, nil; !p.isTree(at) {
		var err error
		e.graph, err = mapped(p, at)
		e.fail(err)
	}
	if buf = e.value(buf, p, at); e.graph != nil && e.err == nil {
		buf = e.addFar(buf, start)
	}
	e.graph, e.path = outer, path
	return buf
}

func (e *encoder) value(buf []byte, p *Plan, at place) []byte {
	switch p.form {
	case formBool:
		return append(buf, cborFalse+*as[byte](at))
	case formInt:
		return appendInt(buf, at.signed(p.size))
	case formUint:
		return appendHead(buf, majorUint, at.load(p.size))
	case formFloat:
		return appendFloat(buf, at.float(p.size))
	case formString:
		return appendString(buf, majorText, *as[string](at))
	case formID:
		return append(append(buf, IDPrefix...), as[[16]byte](at)[:]...)
	case formTime:
		return e.time(buf, *as[time.Time](at))
	}
	if p.is(unbounded) {
		return e.nested(buf, p, at)
	}
	return e.composite(buf, p, at)
}

// nested encodes a value that might be endless. One that holds itself soon meets
// the marked visit again, long before the output fills memory. The limit, at three
// visits to a level of CBOR, protects the stack.
func (e *encoder) nested(buf []byte, p *Plan, at place) []byte {
	marked := e.marked
	if e.depth++; e.depth > 3*(MaxDepth+1) || e.graph == nil && marked == (visit{p, at}) {
		e.fail(errTooDeep)
	}
	if e.depth&(e.depth-1) == 0 {
		e.marked = visit{p, at}
	}
	buf = e.composite(buf, p, at)
	e.depth, e.marked = e.depth-1, marked
	return buf
}

func (e *encoder) composite(buf []byte, p *Plan, at place) []byte {
	switch {
	case e.err != nil:
		return buf
	case p.form == formStruct:
		return e.fields(buf, p, at)
	case p.isNil(at):
		return append(buf, cborNull)
	case p.form == formSlice, p.form == formArray:
		return e.items(buf, p, at)
	case p.form == formInterface:
		return e.variant(buf, p, at)
	case p.form == formPointer, p.form == formMap:
		return e.link(buf, p, at)
	case e.doubting:
		return e.repeatedly(buf, p, at)
	}
	return e.marshaled(buf, p, at)
}

// marshaled calls a type's own marshaler.
func (e *encoder) marshaled(buf []byte, p *Plan, at place) []byte {
	switch p.form {
	case formSpelled:
		return e.spelled(buf, p, at)
	case formWrapper:
		return e.wrapper(buf, p, at)
	}
	data, err := encoding.Marshal(p.pointer(at))
	if err != nil {
		e.fail(fmt.Errorf("is a %v, which cannot be encoded: %w", p.typ, err))
	}
	return append(buf, data...)
}

// behind appends what a pointer or map leads to.
func (e *encoder) behind(buf []byte, p *Plan, at place) []byte {
	if p.form == formMap {
		return e.pairs(buf, p, at)
	}
	start := len(buf)
	buf = e.value(buf, p.elem, *as[place](at))
	if content := buf[start:]; !e.simple && e.err == nil && (content[0] == cborNull || hasPrefix(content, refPrefix) || hasPrefix(content, pointerPrefix)) {
		buf = slices.Insert(buf, start, []byte(pointerPrefix)...)
	}
	return buf
}

// under appends a value that lies under an encoded key or index.
func (e *encoder) under(buf, key []byte, p *Plan, at place) []byte {
	if e.pieces++; e.err != nil {
		return buf
	}
	if e.graph == nil {
		buf = e.value(buf, p, at)
	} else {
		outer := len(e.path)
		e.path = append(e.path, key...)
		buf = e.value(buf, p, at)
		e.path = e.path[:outer]
	}
	if e.err != nil && len(e.errAt) < 1000 {
		e.errAt = string(appendStep(nil, bytes.Clone(key))) + e.errAt
	}
	return buf
}

func (e *encoder) variant(buf []byte, p *Plan, at place) []byte {
	c, inside := p.held(at)
	switch {
	case c != nil:
		buf = append(append(buf, majorMap|1), c.key...)
		return e.under(buf, buf[len(buf)-len(c.key):], c.plan, inside)
	case len(p.cases) == 0:
		plan, inside := common.unbox(p.value(at).Interface())
		return e.whole(buf, plan, inside)
	}
	held, advice := p.value(at).Elem().Type(), "add it to the game's Cases"
	for _, c := range p.cases {
		if c.plan.pointee().typ == For(held).pointee().typ {
			advice = fmt.Sprintf("use a %v, which is one, or add this to the game's Cases", c.plan.typ)
		}
	}
	e.fail(fmt.Errorf("holds a %v, which is no case of %v: %s", held, p.typ, advice))
	return buf
}

func (e *encoder) items(buf []byte, p *Plan, at place) []byte {
	first, n := p.items(at)
	switch {
	case p.ofBytes:
		return appendString(buf, majorBytes, first.bytes(n))
	case p.row != nil && n >= minPacked && !e.simple:
		return e.packed(buf, p.row, first.bytes(n*p.elem.size))
	}
	buf = appendHead(buf, majorArray, uint64(n))
	var room [9]byte
	for i := range n {
		buf = e.under(buf, appendHead(room[:0], majorUint, uint64(i)), p.elem, first.plus(i*p.elem.size))
	}
	return buf
}

func (e *encoder) fields(buf []byte, p *Plan, at place) []byte {
	major, start, count := majorMap, len(buf), len(p.fields)
	if p.toArray {
		major = majorArray
	}
	buf = appendHead(buf, major, uint64(count))
	body := len(buf)
	var room [9]byte
	for i := range p.fields {
		f := &p.fields[i]
		switch at := at.plus(f.offset); {
		case p.toArray:
			buf = e.under(buf, p.appendKey(room[:0], i), f.plan, at)
		case f.omitted(at):
			count--
		case f.plan.form.isScalar(): // it needs no path
			buf = e.value(append(buf, f.key...), f.plan, at)
		default:
			buf = append(buf, f.key...)
			buf = e.under(buf, buf[len(buf)-len(f.key):], f.plan, at)
		}
	}
	if count < len(p.fields) {
		buf = slices.Replace(buf, start, body, appendHead(room[:0], major, uint64(count))...)
	}
	return buf
}

// appendKey appends the key or index by which a path names a field.
func (p *Plan) appendKey(path []byte, field int) []byte {
	if p.toArray {
		return appendHead(path, majorUint, uint64(field))
	}
	return append(path, p.fields[field].key...)
}

var errTiedKeys = errors.New("has keys that are stored alike, such as NaNs, and their values share memory: no path could tell them apart")

// pairs writes the pairs of a map as they come, and then puts them in order. No
// key is the start of another, so sorting whole pairs sorts by key.
func (e *encoder) pairs(buf []byte, p *Plan, at place) []byte {
	type span struct {
		from, value, to int
		shares          bool
	}
	m, drafting := p.value(at), e.drafting
	buf = appendHead(buf, majorMap, uint64(m.Len()))
	start, spans := len(buf), slices.Grow(make([]span, 0, 16), m.Len())
	for key, value := range p.pairs(m) {
		s, refs := span{from: len(buf)}, e.refs
		e.drafting = false
		buf = e.value(buf, p.key, key)
		// A draft would be sorted unlike its packed form, which matters if keys can tie.
		e.drafting = drafting && !mayTie(p.key, buf[s.from:])
		s.value = len(buf)
		buf = e.under(buf, buf[s.from:], p.elem, value)
		s.to, s.shares = len(buf), e.refs > refs
		spans = append(spans, s)
	}
	e.drafting = drafting
	unsorted := buf
	slices.SortFunc(spans, func(a, b span) int { return bytes.Compare(unsorted[a.from:a.to], unsorted[b.from:b.to]) })
	for i, s := range spans {
		if before := spans[max(i, 1)-1]; i > 0 && (s.shares || before.shares) && bytes.Equal(unsorted[s.from:s.value], unsorted[before.from:before.value]) {
			e.fail(errTiedKeys)
		}
		buf = append(buf, unsorted[s.from:s.to]...)
	}
	return append(buf[:start], buf[len(unsorted):]...)
}

// mayTie reports whether another key of the same map could be stored like this one.
func mayTie(p *Plan, key []byte) bool {
	return p.is(opaque|partlySaved) || hasNaN(key)
}

package codec

import (
	"bytes"
	"crypto/rand"
	"slices"
	"sync"
)

// Still is a value at one moment, in memory of its own. Taking one is the least
// work that lets the value change again. [Still.Encode] does the rest, and may run
// on another goroutine. A Still that is taken again reuses its memory, and keeps
// its encoding if the value has not changed, unless it is a draft with lists to pack.
//
// It is a copy if the value allows. Otherwise it is a draft: the value's state,
// in which long lists are copied and not yet packed.
//
// The zero value is ready to use. Only one goroutine may use it at a time.
type Still struct {
	plan  *Plan
	copy  place
	draft []byte
	data  []byte // never written to
	size  int    // of the last data

	pieces int
}

// Pieces says how much work the last Take was, beyond copying: about how many parts it
// had to visit one by one, such as pointers and the entries of maps.
func (s *Still) Pieces() int { return s.pieces }

// Take makes s show a value as it is now. After an error it shows none.
func (s *Still) Take(p *Plan, value any) error {
	if s.plan != p {
		*s = Still{plan: p}
	}
	at := p.target(value)
	if p.copyable(at) && s.patch(at) {
		return nil
	}
	s.plan, s.copy = nil, place{} // until it is known that no marshaler panics
	buf, before := &s.draft, s.data
	if s.data = nil; s.draft == nil {
		buf = scratch.Get().(*[]byte)
		defer scratch.Put(buf)
	}
	e := encoder{drafting: true}
	out, err := e.appendChecked((*buf)[:0], p, at)
	s.pieces = e.pieces
	switch *buf, s.draft = out, nil; {
	case err != nil:
		return err
	case e.drafts > 0:
		*buf = nil
		s.draft = out
	case bytes.Equal(out, before):
		s.data = before
	default:
		s.data = bytes.Clone(out)
	}
	s.plan = p
	return nil
}

// patch reports whether s now has a copy of a value.
func (s *Still) patch(at place) bool {
	if s.copy.isNil() {
		s.copy, s.draft, s.data = s.plan.make(1).first, nil, nil
	}
	w := patcher{write: true}
	if w.patch(s.plan, s.copy, at) {
		s.data = nil
	}
	s.pieces = w.pieces
	return !w.unlisted
}

// Encoded returns the state if it is at hand, and otherwise nil.
func (s *Still) Encoded() []byte { return s.data }

// Encode returns the state, which the caller may keep but not change. It cannot fail.
func (s *Still) Encode() []byte {
	switch {
	case s.data != nil || s.plan == nil:
	case s.size > maxScratch: // as it most likely is again
		s.data = s.appendTo(make([]byte, 0, s.size+s.size/64))
	default:
		buf := scratch.Get().(*[]byte)
		if s.data = s.appendTo((*buf)[:0]); len(s.data) <= maxScratch {
			*buf, s.data = s.data, bytes.Clone(s.data)
		} else {
			*buf = nil
		}
		scratch.Put(buf)
	}
	s.size = len(s.data)
	return s.data
}

// maxScratch is the size in bytes past which a state is not worth a second copy, nor its buffer a place in the pool.
const maxScratch = 64 << 10

func (s *Still) appendTo(buf []byte) []byte {
	var e encoder
	if s.draft != nil {
		return e.finish(buf, s.draft)
	}
	return e.value(buf, s.plan, s.copy)
}

// Shows reports whether a value has the same state as s. It is quick if so.
func (s *Still) Shows(value any) bool {
	if s.plan == nil {
		return false
	}
	at := s.plan.target(value)
	if !s.copy.isNil() && !s.plan.differs(s.copy, at) && s.plan.isTree(at) {
		return true
	}
	buf := scratch.Get().(*[]byte)
	defer scratch.Put(buf)
	e := encoder{drafting: true}
	draft, err := e.appendChecked((*buf)[:0], s.plan, at)
	if *buf = draft; err != nil {
		return false
	}
	return bytes.Equal(draft, s.draft) || bytes.Equal(e.finish(nil, draft), s.Encode())
}

// minDrafted is the size in bytes below which a list is packed about as quickly as it is copied.
const minDrafted = 512

// draftPrefix is a tag that no state has, since it is drawn at random. In a draft,
// it stands on the index of an item's plan and the memory of the items.
var draftPrefix = func() string {
	var number [7]byte
	_, _ = rand.Read(number[:])
	return "\xdb\xff" + string(number[:]) + "\x82"
}()

var rows sync.Map // by the index of the item's plan

func appendDraft(buf []byte, r *row, memory []byte) []byte {
	buf = slices.Grow(buf, len(memory)+len(memory)/8) // with room for what follows, which spares a second copy
	return appendString(appendInt(append(buf, draftPrefix...), int64(r.item.index)), majorBytes, memory)
}

// finish appends a draft with its lists packed.
func (e *encoder) finish(buf, draft []byte) []byte {
	e.drafting = false
	for {
		before, after, found := bytes.Cut(draft, []byte(draftPrefix))
		if buf = append(buf, before...); !found {
			return buf
		}
		index, rest := readHead(after)
		size, rest := readHead(rest)
		r, _ := rows.Load(int(index.arg))
		buf, draft = e.packed(buf, r.(*row), rest[:size.arg]), rest[size.arg:]
	}
}

package block

import (
	"bytes"
	"encoding/hex"
	"slices"
	"strconv"

	"github.com/reprise/reprise/state"
)

// A payload is packed as a template, which many share, and the numbers and SaveIDs
// that fill its gaps. The marks of gaps are digits, which cannot otherwise stay
// in a template, so any bytes can be packed.
const (
	numberGap = '1'
	idGap     = '2'

	maxDigits = 18 // of a number. A longer run of them is several
	idLength  = 36
	// maxGaps is how many of a template's gaps have a stream each. The others share the last.
	maxGaps = 32
)

// payloads is the streams for the payloads of one shape.
type payloads struct {
	template     stream
	templates    [][]byte
	index        map[string]int
	numbers, ids []*stream
}

// gaps is a payload that has been taken apart.
type gaps struct {
	template []byte
	numbers  []int64
	ids      []state.SaveID
}

func (g *gaps) split(data []byte) {
	g.template, g.numbers, g.ids = g.template[:0], g.numbers[:0], g.ids[:0]
	for i := 0; i < len(data); {
		if id, ok := quotedID(data[i:]); ok {
			g.template, g.ids, i = append(g.template, '"', idGap, '"'), append(g.ids, id), i+idLength+2
		} else if v, n := numberAt(data, i); n > 0 {
			g.template, g.numbers, i = append(g.template, numberGap), append(g.numbers, v), i+n
		} else {
			g.template, i = append(g.template, data[i]), i+1
		}
	}
}

// quotedID reads a SaveID in quotes, if data starts with one as it is printed.
func quotedID(data []byte) (id state.SaveID, ok bool) {
	if data[0] != '"' || len(data) < idLength+2 || data[idLength+1] != '"' || data[9] != '-' {
		return id, false
	}
	text := data[1 : idLength+1]
	digits := bytes.ReplaceAll(text, []byte("-"), nil)
	if len(digits) != 2*len(id) {
		return id, false
	}
	_, err := hex.Decode(id[:], digits)
	return id, err == nil && id.String() == string(text)
}

// numberAt reads the number at an offset, and returns its length, or 0. It takes
// no zero before another digit, and a minus only where a JSON value can start.
func numberAt(data []byte, at int) (v int64, length int) {
	digit := func(i int) bool { return i < len(data) && data[i]-'0' <= 9 }
	start, sign := at, int64(1)
	if data[at] == '-' && at > 0 && (data[at-1] == ':' || data[at-1] == ',' || data[at-1] == '[') {
		start, sign = at+1, -1
	}
	if !digit(start) || data[start] == '0' && (sign < 0 || digit(start+1)) {
		return 0, 0
	}
	end := start
	for ; digit(end) && end-start < maxDigits; end++ {
		v = 10*v + int64(data[end]-'0')
	}
	return sign * v, end - at
}

// payload packs a message's payload. hint numbers the component that it is from or
// to, since a game often has its own number for that, and puts it in the payload.
func (p *packing) payload(s *payloads, data []byte, hint uint64) []byte {
	g := &p.gaps
	g.split(data)
	template := p.template(s, g.template)
	if !p.spend(uint64(len(template))) {
		return nil
	}
	out, numbers, ids := p.arena, 0, 0
	for _, b := range template {
		switch {
		case b == numberGap && p.spend(maxDigits+2):
			v := p.near(p.gap(&s.numbers, numbers), uint64(given(g.numbers, numbers)), hint)
			if numbers++; p.reading {
				out = strconv.AppendInt(out, int64(v), 10)
			}
		case b == idGap && p.spend(idLength):
			id, _ := p.id(p.gap(&s.ids, ids), given(g.ids, ids))
			if ids++; p.reading {
				out = append(out, id.String()...)
			}
		case p.reading:
			out = append(out, b)
		}
	}
	return p.keep(out, data)
}

// template writes a template's number, and the template itself if it is new.
func (p *packing) template(s *payloads, template []byte) []byte {
	i, known := s.index[string(template)]
	if !known {
		i = len(s.templates)
	}
	if n := p.number(&s.template, uint64(i)); n < uint64(len(s.templates)) {
		return s.templates[n]
	}
	template = bytes.Clone(p.bytes(colMeta, &p.lengths, template))
	if p.spend(messageWeight); !p.reading {
		if s.index == nil {
			s.index = map[string]int{}
		}
		s.index[string(template)] = i
	}
	s.templates = append(s.templates, template)
	return template
}

// gap returns the stream of the nth gap of one kind.
func (p *packing) gap(streams *[]*stream, n int) *stream {
	if n = min(n, maxGaps-1); n == len(*streams) {
		p.spend(messageWeight)
		*streams = append(*streams, new(stream))
	}
	return (*streams)[n]
}

// given returns the ith of what is being written. When reading, there is none.
func given[T any](list []T, i int) (value T) {
	if i < len(list) {
		value = list[i]
	}
	return value
}

// What is read shares arenas of memory, unless it is long.
const arenaSize, maxInArena = 32 << 10, 4 << 10

// keep returns what was written, or else out, which was read into the arena if it fitted.
func (p *packing) keep(out, written []byte) []byte {
	switch {
	case !p.reading:
		return written
	case len(out) == 0:
		return nil
	case len(out) <= cap(p.arena):
		p.arena = p.arena[len(out):len(out)]
	case len(out) <= maxInArena:
		p.arena = make([]byte, 0, min(p.weight, arenaSize))
	}
	return slices.Clip(out)
}

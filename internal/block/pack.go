package block

import (
	"slices"
	"sync"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/state"
)

// Packing takes several times as long as sealing, and makes a log several times
// smaller. A packed frame names a component by its place in the keyframe before
// it, holds each state as its changes (changes.go), takes the numbers out of
// payloads (payload.go), and keeps like numbers together (stream.go). A block
// also goes on from the blocks before it (run.go).

// Base is a keyframe that packed frames refer to. It is safe for concurrent use.
// The zero value is an empty one.
type Base struct {
	records []state.Record
	machine []byte
	weight  int

	indexed sync.Once
	places  map[state.SaveID]int
}

// NewBase shares the memory of k, which must not change.
func NewBase(k *records.Keyframe) *Base {
	b := &Base{records: k.Records, machine: k.Machine, weight: len(k.Machine)}
	for i := range k.Records {
		b.weight += recordWeight + len(k.Records[i].State)
	}
	return b
}

// Weight returns about how much memory the keyframe takes.
func (b *Base) Weight() int { return b.weight }

// find returns the index of a record. A good guess spares it making a map.
func (b *Base) find(id state.SaveID, guess int) (int, bool) {
	if guess < len(b.records) && b.records[guess].ID == id {
		return guess, true
	}
	b.indexed.Do(func() {
		b.places = make(map[state.SaveID]int, len(b.records))
		for i := range b.records {
			b.places[b.records[i].ID] = i
		}
	})
	i, ok := b.places[id]
	return i, ok
}

// PackKeyframe returns the frame of a keyframe as its difference from base, or nil
// if no reader would accept it. The frame has neither Seq nor Time. work measures
// the time that it takes to read, in numbers.
func PackKeyframe(k *records.Keyframe, base *Base) (frame []byte, work int) {
	p := packing{coder: newWriter(base)}
	p.based = true
	p.keyframe(k)
	const bytesPerNumber = 256 // that are copied in the same time
	work = p.copied / bytesPerNumber
	for _, s := range p.streams {
		work += len(s.values)
	}
	b, _ := p.finish(0, 0, 0)
	return b.Frame, work
}

// UnpackKeyframe is the inverse of [PackKeyframe]. The result shares memory with base.
// If base was read with the same spare, it is of no further use.
func UnpackKeyframe(frame []byte, base *Base, spare *Spare) (*records.Keyframe, error) {
	c := &coder{reading: true}
	if _, err := c.begin(frame, func() (*Base, error) { return base, nil }); err != nil {
		return nil, err
	}
	k := (&packing{coder: c, spare: spare}).keyframe(new(records.Keyframe))
	if c.bad {
		return nil, errMalformed
	}
	return k, nil
}

// packing is the format of a packed frame. Its methods change what they are given only when reading.
type packing struct {
	*coder
	first, messages uint64                 // of the block
	latest          map[place]state.Record // as earlier steps of the run captured them; nil in a keyframe

	heads, times, inputs, outputs, rare stream
	counts, unchanged, ids, renamed     stream // of records
	types                               map[string]*field
	gaps                                gaps
	arena                               []byte // memory for what is read
	spare                               *Spare
	copied                              int // bytes of the states that have changed, and of the records that have not
}

// newPacking is for a run of blocks.
func newPacking(c *coder) *packing { return &packing{coder: c, latest: map[place]state.Record{}} }

func (p *packing) keyframe(k *records.Keyframe) *records.Keyframe {
	return &records.Keyframe{
		Needs:   p.number(&p.rare, k.Needs),
		Records: p.keyframeRecords(k.Records),
		Machine: p.state(new(field), k.Machine, p.base.machine),
	}
}

func (p *packing) step(s *bus.Step) {
	head := p.number(&p.heads, headOfStep(s))
	at, count := time.Duration(p.number(&p.times, uint64(s.Time))), p.afford(head>>stepFlagBits, messageWeight)
	if p.reading {
		*s = bus.Step{Time: at, Captured: head&stepCaptured != 0, Messages: slices.Grow(s.Messages[:0], count)[:count], Capture: s.Capture[:0]}
		clear(s.Messages)
	}
	for i := 0; i < count && !p.bad; i++ {
		if m, newIDs := p.message(s, i); p.reading {
			s.Messages[i], s.NewIDs = m, s.NewIDs+newIDs
		}
	}
	if head&stepHasRecords != 0 {
		if list := p.records(s.Capture); p.reading {
			s.Capture = list
		}
	}
}

func (p *packing) message(s *bus.Step, i int) (m bus.Message, newIDs uint64) {
	m, shapes := s.Messages[i], &p.outputs
	if i == 0 {
		newIDs, shapes = s.NewIDs, &p.inputs
	}
	known := p.shape(shapes, shapeOfMessage(&m, flagsOf(&m, i > 0 && m.From == s.Input().To, newIDs)))
	known.fillMessage(&m)
	p.messages++
	m.Seq = lastSeq(p.first, p.messages)

	flags, about := known.flags, place(0)
	if input := m.Seq - uint64(i); flags&hasCause != 0 {
		m.Cause = input + p.number(&known.cause, m.Cause-input)
	}
	if flags&hasTo != 0 {
		m.To, about = p.id(&known.to, m.To)
	}
	if flags&hasFrom != 0 {
		m.From, about = p.id(&known.from, m.From)
	}
	if flags&fromIsInputTo != 0 {
		m.From = s.Input().To
	}
	if flags&hasN != 0 {
		m.N = p.number(&known.n, m.N)
	}
	if flags&hasBlob != 0 {
		m.Blob = p.bytes(colBlobs, &p.rare, m.Blob)
	}
	if flags&hasErr != 0 {
		var was bus.Error
		if m.Err != nil {
			was = *m.Err
		}
		m.Err = &bus.Error{Code: int(p.number(&p.rare, uint64(was.Code))), Text: p.text(was.Text)}
	}
	if flags&hasID != 0 {
		m.ID = p.text(m.ID)
	}
	if flags&hasNewIDs != 0 {
		newIDs = p.number(&p.rare, newIDs)
	}
	m.Data = p.payload(&known.payloads, m.Data, uint64(about>>1))
	return m, newIDs
}

func (p *packing) records(list []state.Record) []state.Record {
	if count := p.count(&p.counts, len(list), recordWeight); p.reading {
		list = slices.Grow(list[:0], count)[:count]
	}
	for i := 0; i < len(list) && !p.bad; i++ {
		if r, _ := p.record(list[i]); p.reading {
			list[i] = r
		}
	}
	return list
}

// keyframeRecords is records for a list of which most are as the base has them, and in its order.
func (p *packing) keyframeRecords(list []state.Record) []state.Record {
	if count := p.count(&p.counts, len(list), recordWeight); p.reading {
		list = make([]state.Record, count)
	}
	for rest, next := list, p.base.records; !p.bad; rest = rest[1:] {
		n := p.unchangedRecords(rest, next)
		if rest, next = rest[n:], next[n:]; len(rest) == 0 {
			break
		}
		r, at := p.record(rest[0])
		if p.reading {
			rest[0] = r
		}
		if at.inBase() {
			next = p.base.records[at.index()+1:]
		}
	}
	return list
}

// unchangedRecords packs how many records at the start of list are the same as those of base.
func (p *packing) unchangedRecords(list, base []state.Record) int {
	most, same := min(len(list), len(base)), 0
	for !p.reading && same < most && records.Same(list[same], base[same]) {
		same++
	}
	n := p.number(&p.unchanged, uint64(same))
	if p.bad = p.bad || n > uint64(most); p.bad {
		return 0
	}
	size := uint64(0)
	for i := range base[:n] {
		size += uint64(len(base[i].State))
	}
	if p.spend(size) && p.reading {
		copy(list, base[:n])
	}
	p.copied += int(n) * recordWeight
	p.nextPlace = len(p.base.records) - len(base) + int(n)
	return int(n)
}

// record holds what has changed since the record was last in this run, or else in the base.
func (p *packing) record(r state.Record) (state.Record, place) {
	id, at := p.id(&p.ids, r.ID)
	was, ok := p.latest[at]
	if !ok && at.inBase() {
		was = p.base.records[at.index()]
	}
	now := was
	if before, is := shapeOfRecord(&was), shapeOfRecord(&r); p.number(&p.renamed, flag(!is.equal(&before) || r.Order != was.Order, 1)) != 0 {
		known := p.shape(&p.rare, is)
		known.fillRecord(&now)
		now.Order = p.number(&known.n, r.Order)
	}
	now.ID, now.State = id, p.state(p.fieldOf(now.Type), r.State, was.State)
	if p.latest != nil {
		p.latest[at] = now
	}
	return now, at
}

// fieldOf returns the streams for the states of one type.
func (p *packing) fieldOf(typeName string) *field {
	if p.types[typeName] == nil {
		if p.types == nil {
			p.types = map[string]*field{}
		}
		p.types[typeName] = p.newField()
	}
	return p.types[typeName]
}

package block

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/cursor"
	"github.com/reprise/reprise/state"
)

// Decoder reads the steps of blocks. The zero value is ready to use. It reuses
// its memory, so it serves one goroutine and one block at a time.
type Decoder struct {
	// Limit, if set, is a lower one than [MaxWeight], for blocks that strangers make.
	Limit int

	buffers columns
	names   cursor.Names
	step    bus.Step

	// The position in the current block.
	cols     [columnCount]cursor.Cursor
	shapes   []knownShape
	first    uint64
	messages uint64
	room     int
}

// Steps yields a block's steps, or ends with an error that wraps
// [state.ErrDamaged]. The Step and its Messages and Capture are reused for the
// next step. Data, Blob and State are read-only, and stay valid until the next
// call of Steps. Empty ones are nil.
func (d *Decoder) Steps(b Block) iter.Seq2[*bus.Step, error] {
	return func(yield func(*bus.Step, error) bool) {
		l, err := d.start(b)
		for err == nil && d.cols[colMeta].At < len(d.cols[colMeta].Data) {
			if err = d.readStep(l.messages); err == nil && !yield(&d.step, nil) {
				return
			}
		}
		if err == nil && (d.messages != l.messages || d.step.Time != l.end) {
			err = errMalformed
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

func (d *Decoder) start(b Block) (layout, error) {
	l, err := parseLayout(b.Frame, cmp.Or(d.Limit, MaxWeight))
	if err != nil {
		return l, err
	}
	for i, stored := range l.stored {
		d.cols[i] = cursor.Cursor{}
		if cap(d.buffers[i]) > max(maxKeptColumn, 4*stored.size) {
			d.buffers[i] = nil
		}
		if d.cols[i].Data, err = stored.plain(&d.buffers[i]); err != nil {
			return l, err
		}
	}
	d.shapes = d.shapes[:0]
	d.first, d.messages, d.room, d.step.Time = l.first, 0, l.room, 0
	return l, nil
}

// readStep reads the next step of a block that has total messages.
func (d *Decoder) readStep(total uint64) error {
	meta, s := &d.cols[colMeta], &d.step
	head := meta.Uvarint()
	count := head >> stepFlagBits
	if count == 0 || count > total-d.messages {
		return errMalformed
	}
	if count > uint64(max(d.room, 0)/messageWeight) {
		return errTooHeavy
	}
	s.Time += time.Duration(meta.Varint())
	s.Captured, s.NewIDs = head&stepCaptured != 0, 0
	s.Messages = slices.Grow(s.Messages[:0], int(count))[:count]
	for i := range s.Messages {
		d.readMessage(&s.Messages[i])
	}
	s.Capture = s.Capture[:0]
	if head&stepHasRecords != 0 {
		records := meta.Uvarint()
		if records > uint64(max(d.room-messageWeight*int(count), 0)/recordWeight) {
			return errTooHeavy
		}
		s.Capture = slices.Grow(s.Capture, int(records))[:records]
		for i := range s.Capture {
			d.readRecord(&s.Capture[i])
		}
	}
	if meta.Bad || d.cols[colIDs].Bad || d.cols[colPayloads].Bad || d.cols[colStates].Bad || d.cols[colBlobs].Bad {
		return errMalformed
	}
	return nil
}

func (d *Decoder) readMessage(m *bus.Message) {
	meta := &d.cols[colMeta]
	known := d.readShape()
	if known == nil {
		return
	}
	d.messages++
	flags := known.flags
	*m = bus.Message{}
	m.Seq = lastSeq(d.first, d.messages)
	known.fillMessage(m)
	m.Data = d.cols[colPayloads].Take(meta.Uvarint())
	if flags&hasCause != 0 {
		m.Cause = m.Seq - meta.Uvarint()
	}
	if flags&hasFrom != 0 {
		m.From = d.readID()
	}
	if flags&fromIsInputTo != 0 {
		m.From = d.step.Input().To
	}
	if flags&hasTo != 0 {
		m.To = d.readID()
	}
	if flags&hasN != 0 {
		m.N = d.readCounter(known)
	}
	if flags&hasBlob != 0 {
		m.Blob = d.cols[colBlobs].Take(meta.Uvarint())
	}
	if flags&hasErr != 0 {
		m.Err = &bus.Error{Code: int(meta.Varint()), Text: string(meta.Text())}
	}
	if flags&hasID != 0 {
		m.ID = string(meta.Text())
	}
	if flags&hasNewIDs != 0 {
		d.step.NewIDs = meta.Uvarint()
	}
}

func (d *Decoder) readRecord(r *state.Record) {
	known := d.readShape()
	if known == nil {
		return
	}
	known.fillRecord(r)
	r.ID = d.readID()
	r.Order = d.readCounter(known)
	r.State = d.cols[colStates].Take(d.cols[colMeta].Uvarint())
}

// readShape returns nil, having marked the column bad, if there is no such shape.
func (d *Decoder) readShape() *knownShape {
	meta := &d.cols[colMeta]
	i := meta.Uvarint()
	if i == uint64(len(d.shapes)) && d.room >= shapeWeight {
		d.room -= shapeWeight
		s := shape{kind: meta.Uvarint(), flags: meta.Uvarint()}
		for n := range s.names {
			s.names[n] = d.names.Read(meta)
		}
		d.shapes = append(d.shapes, knownShape{shape: s})
	}
	if i >= uint64(len(d.shapes)) {
		meta.Bad = true
		return nil
	}
	return &d.shapes[i]
}

func (d *Decoder) readID() (id state.SaveID) {
	ids := &d.cols[colIDs]
	switch back := d.cols[colMeta].Uvarint(); {
	case back == 0:
		copy(id[:], ids.Take(uint64(len(id))))
	case back <= uint64(ids.At/len(id)):
		id = state.SaveID(ids.Data[ids.At-int(back)*len(id):])
	default:
		ids.Bad = true
	}
	return id
}

func (d *Decoder) readCounter(s *knownShape) uint64 {
	s.counter += uint64(d.cols[colMeta].Varint())
	return s.counter
}

package machine

import (
	"cmp"
	"sync"
	"sync/atomic"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/state"
)

// Frozen is a machine between two steps. The machine writes to none of its memory,
// so the rest of the encoding can be done on any goroutine. A keyframe and a slot
// are both made from it, and share that work.
type Frozen struct {
	keyframe records.Keyframe
	pending  []*codec.Still // by record; nil where that has its State
	encode   sync.Once
	encoded  *atomic.Bool // the machine may take the stills again
	err      error        // a component that cannot be encoded

	// What a slot has in place of the keyframe's records, by their index.
	left      []bool // out of saves
	unstarted map[int]state.Record
	saveErr   error // a saved component that cannot be encoded
}

// Freeze returns the machine as it is, for a keyframe that the caller will log.
// Later captures hold what has changed since.
func (m *Machine) Freeze() (*Frozen, error) {
	f := m.frozen
	if m.frozen = nil; f == nil {
		f = m.freeze()
	}
	if f.err != nil {
		return nil, f.err
	}
	for _, c := range m.table.touched {
		c.hash = staleHash // it has not been encoded yet, so the next capture cannot tell whether it has changed
	}
	m.table.untouch()
	return f, nil
}

// Keyframe is [Machine.Freeze] and [Frozen.Keyframe] in one.
func (m *Machine) Keyframe() (*records.Keyframe, error) {
	f, err := m.Freeze()
	if err != nil {
		return nil, err
	}
	keyframe := f.Keyframe()
	markCaptured(m.table.all(), keyframe.Records)
	return keyframe, nil
}

// Size estimates how many bytes a keyframe has, and stops counting past limit.
func (m *Machine) Size(limit int) int {
	size := m.imageSize
	for _, scene := range m.table.byScene {
		for _, c := range scene {
			if size += c.size + len(c.ID); size > limit {
				return size
			}
		}
	}
	return size
}

// fewPieces is how many a component may have within its share of [Machine.FreezeCost].
const fewPieces = 4

// PiecesCost is what the last keyframe took beyond [Machine.FreezeCost], in the same unit,
// for state that lies in many pieces: pointers, interfaces and the entries of maps.
func (m *Machine) PiecesCost() int {
	const perPiece = 256
	return perPiece * m.pieces
}

// freeze is the part that holds up the game. It reads every component, touched
// or not, so a missed mark can never lose data. Each keeps its still for the next
// time, when one that has not changed costs only a comparison.
func (m *Machine) freeze() *Frozen {
	all := m.table.all()
	f := &Frozen{pending: make([]*codec.Still, len(all)), encoded: new(atomic.Bool), left: make([]bool, len(all)), unstarted: map[int]state.Record{}}
	inUse := m.stillsFree != nil && !m.stillsFree.Load()
	m.stillsFree = f.encoded
	list, status := make([]state.Record, len(all)), make([]byte, len(all))
	var mu sync.Mutex
	var pieces atomic.Int64
	errs := map[int]error{}
	eachInParallel(len(all), func(i int) {
		c := all[i]
		status[i], f.left[i] = c.packStatus(), !c.inSaves()
		var live bool
		if list[i], live = c.current(); inUse || !live {
			c.lastFrozen = nil
		}
		if !live {
			return
		}
		var err error
		if list[i].State, err = c.freeze(); err != nil {
			mu.Lock()
			defer mu.Unlock()
			errs[i] = unencodable(&list[i], err)
		} else if list[i].State == nil {
			f.pending[i] = c.lastFrozen
		}
		if c.lastFrozen != nil && c.lastFrozen.Pieces() > fewPieces {
			pieces.Add(int64(c.lastFrozen.Pieces()))
		}
	})
	m.pieces = int(pieces.Load())
	for _, i := range sortedKeys(errs) {
		if f.err = cmp.Or(f.err, errs[i]); !f.left[i] && all[i].State == nil {
			f.saveErr = cmp.Or(f.saveErr, errs[i])
		}
	}

	im := m.image(status)
	var unstarted []state.Record
	for i := range status {
		switch status[i] & (statusFailed | statusSaved) {
		case statusSaved:
			f.unstarted[i], unstarted = all[i].Record, append(unstarted, all[i].Record)
		case statusFailed | statusSaved:
			if c := all[i]; m.byName[c.Type] != c.kind {
				im.Kinds[c.ID] = c.kind.Name
			}
		}
	}
	im.Unstarted = records.Append(nil, unstarted)
	data, err := codec.Encode(im)
	f.err, m.imageSize = cmp.Or(f.err, err), len(data)
	f.keyframe = records.Keyframe{Seq: m.state.Seq, Time: m.state.Now, Records: m.stamp(list), Machine: data, Needs: m.oldestNeeded()}
	return f
}

// freeze takes a live component's still, and returns its state if that needs no more work.
func (c *component) freeze() ([]byte, error) {
	if c.kind.schema.format1 {
		return c.kind.appendState(nil, c.value)
	}
	if c.lastFrozen == nil {
		c.lastFrozen = new(codec.Still)
	}
	err := c.take(c.lastFrozen)
	return c.lastFrozen.Encoded(), err
}

// image returns the machine as plain data, which shares the machine's memory.
func (m *Machine) image(status []byte) *image.Machine {
	im := &image.Machine{
		Version: image.Version, State: m.state, Status: status, Kinds: map[state.SaveID]string{}, Jobs: m.jobs.queue,
		Timers: map[state.SaveID][]image.Timer{}, LastTask: m.tasks.last, Tasks: m.tasks.pending, Pending: m.replies.pending,
	}
	for owner := range m.timers.byOwner {
		im.Timers[owner] = m.timers.of(owner)
	}
	m.role.addTo(im)
	return im
}

// oldestNeeded returns the oldest seq that a guest would read if it restarted now, or 0.
func (m *Machine) oldestNeeded() (oldest uint64) {
	for _, p := range m.state.Processes {
		if seq := cmp.Or(p.Needs, p.Resume); p.Guest && !m.state.Stopped && (oldest == 0 || seq < oldest) {
			oldest = seq
		}
	}
	return oldest
}

// Keyframe finishes the encoding, the first time that it is called. The result is read-only.
func (f *Frozen) Keyframe() *records.Keyframe {
	f.encode.Do(func() {
		eachInParallel(len(f.pending), func(i int) {
			if s := f.pending[i]; s != nil {
				f.keyframe.Records[i].State = s.Encode()
			}
		})
		f.pending = nil
		f.encoded.Store(true)
	})
	return &f.keyframe
}

// saved returns the records that a save has, those of the profile among them.
func (f *Frozen) saved() ([]state.Record, error) {
	all := f.Keyframe().Records
	list := make([]state.Record, 0, len(all)+1)
	for i := range all {
		if !f.left[i] {
			list = append(list, all[i])
			if r, ok := f.unstarted[i]; ok {
				r.Process = all[i].Process
				list[len(list)-1] = r
			}
		}
	}
	return list, f.saveErr
}

package logfile

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/internal/delta"
	"github.com/reprise/reprise/internal/records"
)

// A keyframe is stored whole, or as the difference between its flat form and
// that of the keyframe before it. A whole one and the differences after it make
// a series, and a reader goes through a series from its start.
const (
	// maxSeries is the most differences in a series.
	maxSeries = 128
	// Together they are at most seriesShare times as long as the flat form.
	seriesShare = 8
)

// flatten returns a keyframe's flat form, its records and then its machine, in
// the memory of buf.
func flatten(buf []byte, k *records.Keyframe) []byte {
	if buf = buf[:0]; cap(buf) == 0 { // growing by steps would copy it several times
		buf = make([]byte, 0, stateSize(k)+32*len(k.Records))
	}
	return append(records.Append(buf, k.Records), k.Machine...)
}

// stateSize is a little less than the length of a keyframe's flat form.
func stateSize(k *records.Keyframe) int {
	size := len(k.Machine)
	for i := range k.Records {
		size += len(k.Records[i].State)
	}
	return size
}

// maxFlat limits the flat forms of a series whose first is of the given size, so
// that a few small frames cannot make a reader allocate much. A save with guests
// carries a second copy of the state, which must still fit.
func maxFlat(first int) int { return min(4*first+1<<20, block.MaxWeight) }

// series is what a writer knows of the series that it is adding to.
type series struct {
	first       *records.Keyframe // the whole one, until a difference needs its flat form
	flat, spare []byte            // the last keyframe's flat form, and memory for the next
	size        int               // the last keyframe's stateSize
	limit       int               // see maxFlat
	count       int               // of the differences so far
	bytes       int               // that they take before compression
}

// packed is a keyframe that is ready to be written.
type packed struct {
	eventlog.Mark
	body  []byte
	whole bool
}

// pack stores the next keyframe, as a difference if that is allowed and pays.
// Either way it is a block of one step, whose message has the keyframe's Needs.
func (s *series) pack(k *records.Keyframe, whole bool) (packed, error) {
	step := bus.Step{Messages: []bus.Message{{N: k.Needs}}}
	if s.size = stateSize(k); !whole {
		step.Input().Blob = s.difference(k)
	}
	if whole = step.Input().Blob == nil; whole {
		*s = series{first: k, size: s.size}
		step.Input().Blob, step.Capture = k.Machine, k.Records
	}
	b := block.Builder{Hurry: whole} // replies and saves wait behind it
	if b.Add(&step); b.Weight() > block.MaxWeight {
		return packed{}, tooHeavy("keyframe", k.Seq, b.Weight())
	}
	return packed{eventlog.Mark{Seq: k.Seq, Time: k.Time}, b.Seal().Frame, whole}, nil
}

// difference returns what makes k out of the last keyframe, or nil if k must be whole.
func (s *series) difference(k *records.Keyframe) []byte {
	if s.first != nil {
		s.flat, s.first = flatten(nil, s.first), nil
		s.limit = maxFlat(len(s.flat))
	}
	if s.count == maxSeries || s.size > s.limit {
		return nil
	}
	s.flat, s.spare = flatten(s.spare, k), s.flat
	if len(s.flat) > s.limit {
		return nil
	}
	diff := delta.Diff(s.spare, s.flat)
	if s.count, s.bytes = s.count+1, s.bytes+len(diff); len(diff) > len(s.flat)/2 || s.bytes > seriesShare*len(s.flat) {
		return nil
	}
	return diff
}

func tooHeavy(what string, seq uint64, weight int) error {
	return fmt.Errorf("the %s at seq %d takes %d MiB, and the limit is %d MiB: keep bulk data out of the game's state and messages",
		what, seq, weight>>20, block.MaxWeight>>20)
}

// rebuilt is the flat form of a log's nth keyframe. It is never changed.
type rebuilt struct {
	n     int
	flat  []byte
	limit int // see maxFlat
}

// Keyframe returns the latest keyframe at or before seq. The caller owns it.
// Reading keyframes in order applies each difference only once.
func (r *Reader) Keyframe(seq uint64) (*records.Keyframe, error) {
	v := r.seen.Load()
	n := v.count(func(m eventlog.Mark) bool { return m.Seq <= seq }) - 1
	if n < 0 {
		return nil, fmt.Errorf("%s starts after seq %d: seq %d is in an earlier session", r.name, v.marks[0].Seq, seq)
	}
	k, whole, err := r.readStored(v, n)
	if err != nil || whole {
		return k, err
	}
	flat, err := r.rebuild(v, n)
	if err != nil {
		return nil, err
	}
	if k.Records, k.Machine, err = records.Cut(bytes.Clone(flat)); err != nil {
		return nil, r.flawed(v, n, errMisfit)
	}
	if len(k.Machine) == 0 {
		k.Machine = nil // as it is in a whole keyframe
	}
	return k, nil
}

// rebuild returns the flat form of the nth keyframe. It starts from the last one
// that it made if that is on the way, and otherwise from the start of the series.
func (r *Reader) rebuild(v *view, n int) ([]byte, error) {
	base, first := r.rebuilt.Load(), n
	for ; base == nil || base.n != first; first-- {
		if first < 0 || n-first > maxSeries {
			return nil, r.flawed(v, n, errMisfit)
		}
		// A head that cannot be read is reported below, with the rest of its frame.
		if head, _ := readSome(r.r, make([]byte, headSize), v.marks[first].at, v.size); bytes.HasSuffix(head, []byte{byte(kindDifference)}) {
			continue
		}
		k, _, err := r.readStored(v, first)
		if err != nil {
			return nil, err
		}
		flat := flatten(nil, k)
		base = &rebuilt{first, flat, maxFlat(len(flat))}
		break
	}
	flat := base.flat
	var buffers [2][]byte // used in turn, so that base stays as it is
	for i := first + 1; i <= n; i++ {
		k, _, err := r.readStored(v, i)
		if err != nil {
			return nil, err
		}
		if flat, err = delta.Apply(buffers[i%2], flat, k.Machine, base.limit); err != nil {
			return nil, r.flawed(v, i, errMisfit)
		}
		buffers[i%2] = flat
	}
	r.rebuilt.Store(&rebuilt{n, flat, base.limit})
	return flat, nil
}

// readStored reads the frame of the nth keyframe. If that is not whole, the
// keyframe has no records, and the difference in place of its machine.
func (r *Reader) readStored(v *view, n int) (k *records.Keyframe, whole bool, err error) {
	x, m := indexBefore(v.marks, n), v.marks[n]
	f, _, err := x.read(walkFrom(r.r, r.start.salt, m.at, v.size))
	if err != nil || !f.kind.isKeyframe() || x.last != m.Mark {
		return nil, false, r.flawed(v, n, cmp.Or[error](err, errMisfit))
	}
	for s, err := range new(block.Decoder).Steps(block.Block{Frame: f.body[linkSize:]}) {
		if err != nil || k != nil {
			return nil, false, r.flawed(v, n, errMisfit)
		}
		k = &records.Keyframe{Seq: m.Seq, Time: m.Time, Records: s.Capture, Machine: s.Input().Blob, Needs: s.Input().N}
	}
	if k == nil {
		return nil, false, r.flawed(v, n, errMisfit)
	}
	return k, f.kind != kindDifference, nil
}

// flawed explains an error in the nth keyframe.
func (r *Reader) flawed(v *view, n int, err error) error {
	x := indexBefore(v.marks, n)
	return inFile(r.name, x.explain(err))
}

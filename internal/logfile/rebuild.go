package logfile

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/internal/records"
)

// Keyframe returns the latest keyframe at or before seq. The caller owns it.
// Reading keyframes in order applies each difference only once.
func (r *Reader) Keyframe(seq uint64) (*records.Keyframe, error) {
	v := r.seen.Load()
	n := v.count(func(m eventlog.Mark) bool { return m.Seq <= seq }) - 1
	if n < 0 {
		return nil, fmt.Errorf("%s starts after seq %d: seq %d is in an earlier session", r.name, v.marks[0].Seq, seq)
	}
	if !r.isDifference(v, n) {
		return r.readKeyframe(v, n, nil, nil)
	}
	shared, err := r.rebuild(v, n)
	if err != nil {
		return nil, err
	}
	k := *shared.keyframe
	k.Records, k.Machine = slices.Clone(k.Records), bytes.Clone(k.Machine)
	for i := range k.Records {
		k.Records[i].State = bytes.Clone(k.Records[i].State)
	}
	return &k, nil
}

// rebuilt is a log's nth keyframe. It is never changed.
type rebuilt struct {
	n        int
	keyframe *records.Keyframe
	base     *block.Base
	limit    int // see maxInSeries
}

// rebuild returns the nth keyframe. It starts from one that it has made lately if
// that is on the way, and otherwise from the start of the series.
func (r *Reader) rebuild(v *view, n int) (*rebuilt, error) {
	first := n
	last := r.rebuilt.find(first)
	for last == nil && r.isDifference(v, first) {
		if first--; first < 0 || n-first > maxSeries {
			return nil, r.flawed(v, n, errMisfit)
		}
		last = r.rebuilt.find(first)
	}
	if last != nil {
		first++
	}
	for i, spare := first, new(block.Spare); i <= n; i++ {
		if i == n {
			spare = nil // the one before is kept too
		}
		k, err := r.readKeyframe(v, i, last, spare)
		if err != nil {
			return nil, err
		}
		next := &rebuilt{n: i, keyframe: k, base: block.NewBase(k)}
		if next.limit = maxInSeries(next.base.Weight()); last != nil {
			next.limit = last.limit
		}
		if last = next; last.base.Weight() > last.limit {
			return nil, r.flawed(v, i, errMisfit)
		}
		if i >= n-1 { // tools look at a moment, and then at the one before
			r.rebuilt.add(last)
		}
	}
	return last, nil
}

// isDifference is false for a head that cannot be read, which readKeyframe then reports.
func (r *Reader) isDifference(v *view, n int) bool {
	head, _ := readSome(r.r, make([]byte, headSize), v.marks[n].at, v.size)
	return bytes.HasSuffix(head, []byte{byte(kindDifference)})
}

// readKeyframe reads the nth keyframe, which is a difference from before, or whole if that is nil.
func (r *Reader) readKeyframe(v *view, n int, before *rebuilt, spare *block.Spare) (k *records.Keyframe, err error) {
	x, m := indexBefore(v.marks, n), v.marks[n]
	f, _, err := x.read(walkFrom(r.r, r.start.salt, m.at, v.size))
	if err != nil || !f.kind.isKeyframe() || x.last != m.Mark || (f.kind == kindDifference) != (before != nil) {
		return nil, r.flawed(v, n, cmp.Or[error](err, errMisfit))
	}
	if before != nil {
		k, err = block.UnpackKeyframe(f.body[linkSize:], before.base, spare)
	} else {
		k, err = keyframeIn(f.body[linkSize:])
	}
	if err != nil || k == nil {
		return nil, r.flawed(v, n, errMisfit)
	}
	k.Seq, k.Time = m.Seq, m.Time
	return k, nil
}

// keyframeIn is the inverse of blockOf. It returns nil for a block with no step.
func keyframeIn(frame []byte) (k *records.Keyframe, _ error) {
	for s, err := range new(block.Decoder).Steps(block.Block{Frame: frame}) {
		if err != nil || k != nil {
			return nil, errMisfit
		}
		k = &records.Keyframe{Records: s.Capture, Machine: s.Input().Blob, Needs: s.Input().N}
	}
	return k, nil
}

// flawed explains an error in the nth keyframe.
func (r *Reader) flawed(v *view, n int, err error) error {
	x := indexBefore(v.marks, n)
	return inFile(r.name, x.explain(err))
}

// A reader keeps its latest keyframe, and up to maxRebuilt in all while they weigh
// at most maxRebuiltWeight. Workers that verify a log side by side each need one.
const maxRebuilt, maxRebuiltWeight = 16, 32 << 20

type rebuilts struct {
	mu     sync.Mutex
	latest []*rebuilt // the latest first
}

func (c *rebuilts) find(n int) *rebuilt {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.latest, func(k *rebuilt) bool { return k.n == n }); i >= 0 {
		return c.latest[i]
	}
	return nil
}

func (c *rebuilts) add(k *rebuilt) {
	c.mu.Lock()
	defer c.mu.Unlock()
	keep := min(maxRebuilt, max(1, maxRebuiltWeight/(k.base.Weight()+1)), len(c.latest)+1)
	c.latest = append([]*rebuilt{k}, c.latest[:keep-1]...)
}

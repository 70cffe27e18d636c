package logfile

import (
	"fmt"
	"iter"
	"sort"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/block"
)

// count returns how many keyframes, from the first, satisfy early.
func (v *view) count(early func(eventlog.Mark) bool) int {
	return sort.Search(len(v.marks), func(i int) bool { return !early(v.marks[i].Mark) })
}

// Blocks yields the blocks from the one that holds seq from, or from the first.
// It ends after an error.
func (r *Reader) Blocks(from uint64) iter.Seq2[block.Block, error] {
	return func(yield func(block.Block, error) bool) {
		v := r.seen.Load()
		if from > v.last.Seq {
			return
		}
		x := indexBefore(v.marks, max(0, v.count(func(m eventlog.Mark) bool { return m.Seq < from })-1))
		w := walkFrom(r.r, r.start.salt, x.size, v.size)
		var err error
		for err == nil && x.size < v.size {
			var b block.Block
			if _, b, err = x.read(w); b.Frame != nil && b.Last >= from && !yield(b, nil) {
				return
			}
		}
		if err == nil && x.last.Seq != v.last.Seq {
			err = errMisfit
		}
		if err != nil {
			yield(block.Block{}, inFile(r.name, x.explain(err)))
		}
	}
}

// Steps yields the steps from the one that holds seq from, or from the first. It
// ends after an error. The step and all it points to are read-only, and are
// reused once the loop moves on or ends.
func (r *Reader) Steps(from uint64) iter.Seq2[*bus.Step, error] {
	return stepsIn(r.name, r.Blocks(from), from)
}

func stepsIn(name string, blocks iter.Seq2[block.Block, error], from uint64) iter.Seq2[*bus.Step, error] {
	return func(yield func(*bus.Step, error) bool) {
		d := new(block.Decoder)
		for b, err := range blocks {
			if err != nil {
				yield(nil, err)
				return
			}
			for s, err := range d.Steps(b) {
				if err != nil {
					yield(nil, fmt.Errorf("%s: seqs %d to %d: %w", name, b.First, b.Last, err))
					return
				}
				if s.LastSeq() >= from && !yield(s, nil) {
					return
				}
			}
		}
	}
}

// SeqAt returns the last seq of the last step at or before time t. Before the
// first step, that is the seq of the first keyframe.
func (r *Reader) SeqAt(t time.Duration) (uint64, error) {
	v := r.seen.Load()
	seq := v.marks[max(1, v.count(func(m eventlog.Mark) bool { return m.Time <= t }))-1].Seq
	for b, err := range r.Blocks(seq + 1) {
		if err != nil {
			return 0, err
		}
		if b.End <= t {
			seq = b.Last
			continue
		}
		for s, err := range new(block.Decoder).Steps(b) {
			if err != nil || s.Time > t {
				return seq, inFile(r.name, err)
			}
			seq = s.LastSeq()
		}
	}
	return seq, nil
}

// Check reads the whole log and checks every checksum. It decompresses nothing.
func (r *Reader) Check() error {
	for _, err := range r.Blocks(0) {
		if err != nil {
			return err
		}
	}
	return nil
}

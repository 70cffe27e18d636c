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

// storedBlock is a block as its frame holds it. It can be read once, and only before the next is yielded.
type storedBlock struct {
	block.Block
	run *block.Unpacker // if it is packed
}

func (b storedBlock) steps(d *block.Decoder) iter.Seq2[*bus.Step, error] {
	if b.run == nil {
		return d.Steps(b.Block)
	}
	return b.run.Steps()
}

// plain returns the block in the form that needs nothing outside itself.
func (b storedBlock) plain() (block.Block, error) {
	if b.run == nil {
		return b.Block, nil
	}
	plain := block.Builder{Hurry: true}
	for s, err := range b.steps(nil) {
		if err != nil {
			return block.Block{}, err
		}
		plain.Add(s)
	}
	return plain.Seal(), nil
}

// stored yields the blocks from the one that holds seq from, or from the first.
// It ends after an error.
func (r *Reader) stored(from uint64) iter.Seq2[storedBlock, error] {
	return func(yield func(storedBlock, error) bool) {
		v := r.seen.Load()
		if from > v.last.Seq {
			return
		}
		x := indexBefore(v.marks, max(0, v.count(func(m eventlog.Mark) bool { return m.Seq < from })-1))
		w := walkFrom(r.r, r.start.salt, x.size, v.size)
		var err error
		var run *block.Unpacker
		for err == nil && x.size < v.size {
			var f frame
			var b storedBlock
			f, b.Block, err = x.read(w)
			switch k := f.kind; {
			case err != nil:
				continue
			case k.isKeyframe():
				run = nil
			case k == kindPacked || k == kindMorePacked:
				run = block.NewUnpacker(r.baseOf(v, len(x.marks)-1))
				fallthrough
			case k == kindFollowing || k == kindMoreFollowing:
				if b.run = run; run == nil {
					x.size, x.last.Seq, err = f.at, b.First-1, errMisfit
					continue
				}
				run.Add(b.Block)
			}
			if b.Frame != nil && b.Last >= from && !yield(b, nil) {
				return
			}
		}
		if err == nil && x.last.Seq != v.last.Seq {
			err = errMisfit
		}
		if err != nil {
			yield(storedBlock{}, inFile(r.name, x.explain(err)))
		}
	}
}

func (r *Reader) baseOf(v *view, n int) func() (*block.Base, error) {
	return func() (*block.Base, error) {
		if n >= len(v.marks) {
			return nil, damaged("the index lacks the keyframe before them")
		}
		k, err := r.rebuild(v, n)
		if err != nil {
			return nil, err
		}
		return k.base, nil
	}
}

// Blocks yields the blocks from the one that holds seq from, or from the first.
// None is packed. It ends after an error.
func (r *Reader) Blocks(from uint64) iter.Seq2[block.Block, error] {
	return plainBlocks(r.name, r.stored(from))
}

func plainBlocks(name string, blocks iter.Seq2[storedBlock, error]) iter.Seq2[block.Block, error] {
	return func(yield func(block.Block, error) bool) {
		for stored, err := range blocks {
			var b block.Block
			if err == nil {
				b, err = stored.plain()
				err = stored.explain(name, err)
			}
			if !yield(b, err) || err != nil {
				return
			}
		}
	}
}

func (b storedBlock) explain(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: seqs %d to %d: %w", name, b.First, b.Last, err)
}

// Steps yields the steps from the one that holds seq from, or from the first. It
// ends after an error. The step and all it points to are read-only, and are
// reused once the loop moves on or ends.
func (r *Reader) Steps(from uint64) iter.Seq2[*bus.Step, error] {
	return stepsIn(r.name, r.stored(from), from)
}

func stepsIn(name string, blocks iter.Seq2[storedBlock, error], from uint64) iter.Seq2[*bus.Step, error] {
	return func(yield func(*bus.Step, error) bool) {
		d := new(block.Decoder)
		for b, err := range blocks {
			if err != nil {
				yield(nil, err)
				return
			}
			for s, err := range b.steps(d) {
				if err != nil {
					yield(nil, b.explain(name, err))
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
	for b, err := range r.stored(seq + 1) {
		if err != nil {
			return 0, err
		}
		if b.End <= t {
			seq = b.Last
			continue
		}
		for s, err := range b.steps(new(block.Decoder)) {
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
	for _, err := range r.stored(0) {
		if err != nil {
			return err
		}
	}
	return nil
}

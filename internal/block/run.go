package block

import (
	"iter"

	"github.com/reprise/reprise/bus"
)

// Packed blocks come in runs. Each block after the first goes on with what those
// before it have said: their names, templates, SaveIDs and states. So a step costs
// about its news, however few share its block. All of a run have the same base.
const (
	// maxRun is the most that a run weighs before its last block. It bounds what a
	// reader keeps, and what it decodes to reach a block.
	maxRun = 4 << 20
	// blockWeight is added for each block, and is more than a frame takes beyond its columns.
	blockWeight = 128
	// runStake is how many bytes packing may add to a block, for the blocks after it to win back.
	runStake = 64
)

// Packer packs the blocks that follow one keyframe. The zero value is ready to use.
type Packer struct {
	run    *packing // nil if the next block begins one
	weight int
}

// Pack returns a block in packed form, unless that does not pay. [Parse] accepts its
// frame, but only an [Unpacker] reads it. If it follows, it is of the same run as the
// last that Pack returned. Every call must have the same base.
func (k *Packer) Pack(b Block, base *Base) (_ Block, follows, ok bool) {
	p := k.run
	if follows = p != nil && k.weight <= maxRun; !follows {
		p, k.weight = newPacking(newWriter(base)), 0
	}
	k.run = nil // unless the block is stored, no reader learns what p is about to
	p.first, p.messages = b.First, 0
	for s, err := range new(Decoder).Steps(b) {
		if err != nil {
			return b, false, false
		}
		p.step(s)
	}
	packed, ok := p.finish(b.First, p.messages, b.End)
	if !ok || len(packed.Frame) >= len(b.Frame)+runStake {
		return b, false, false
	}
	if k.weight += p.weight + blockWeight; k.weight <= maxRun {
		k.run = p
		p.nextFrame()
	}
	return packed, follows, true
}

// Unpacker reads one run. It decodes a block only if that or a later one is asked for.
type Unpacker struct {
	base   func() (*Base, error)
	run    *packing // nil after an error, or a block that was not read to its end
	weight int      // of the blocks that have been read
	unread []Block
	length int // of the frames that have been added
}

// NewUnpacker returns an unpacker that calls base only for a block that refers to it.
func NewUnpacker(base func() (*Base, error)) *Unpacker {
	return &Unpacker{base: base, run: newPacking(&coder{reading: true})}
}

// Add takes the run's next block.
func (u *Unpacker) Add(b Block) {
	if u.length > maxRun {
		u.run, u.unread = nil, nil
	}
	u.unread, u.length = append(u.unread, b), u.length+len(b.Frame)
}

// Steps is [Decoder.Steps] for the block that was added last. It may be used once for each.
func (u *Unpacker) Steps() iter.Seq2[*bus.Step, error] {
	return func(yield func(*bus.Step, error) bool) {
		blocks := u.unread
		u.unread = nil
		for i, b := range blocks {
			err := u.read(b, func(s *bus.Step) bool { return i < len(blocks)-1 || yield(s, nil) })
			if err != nil {
				yield(nil, err)
				return
			}
		}
	}
}

func (u *Unpacker) read(b Block, visit func(*bus.Step) bool) error {
	p := u.run
	if u.run = nil; p == nil || u.weight > maxRun {
		return errMalformed
	}
	l, err := p.begin(b.Frame, u.base)
	if err != nil {
		return err
	}
	p.first, p.messages = l.first, 0
	s := new(bus.Step)
	for p.messages < l.messages {
		if p.step(s); p.bad || len(s.Messages) == 0 || p.messages > l.messages {
			return errMalformed
		}
		if !visit(s) {
			return nil
		}
	}
	if s.Time != l.end {
		return errMalformed
	}
	u.run, u.weight = p, u.weight+p.weight+blockWeight
	p.nextFrame()
	return nil
}

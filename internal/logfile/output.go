package logfile

import (
	"cmp"
	"errors"
	"io"
	"math"
	"math/bits"
	"math/rand/v2"
	"os"

	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/internal/durable"
)

// A sync is fastest when it changes neither the size of a file nor its blocks,
// so a log keeps zeros ahead of its end: as many as it is long, within these
// bounds. A commit longer than maxZeroedCommit would only be written twice.
const (
	minZeroed       = 32 << 10
	maxZeroed       = 1 << 20
	maxZeroedCommit = maxZeroed / 4

	pageSize = 4 << 10
)

// output is the file of the session being written. After an error it is only
// closed.
type output struct {
	chain
	index    index
	header   storedHeader
	opts     *Options
	file     File
	zeroed   int64 // the file's length
	written  int64 // the end of the last commit
	shortest int   // of the commits since the file last grew; 0 at first
	sizes    sizes

	// tail is how the last commit ends: with a checksum of all that precedes it.
	tail, found [tailSize]byte
}

// ErrDisplaced stops a writer whose steps the next start in its folder would not find.
var ErrDisplaced = errors.New("the log or its data folder has been moved, deleted or replaced\nstart the game again where its folder now is: a moved one has every acknowledged input")

// createOutput makes a log that holds its header and first keyframe.
func createOutput(path string, h storedHeader, first storedKeyframe, opts *Options) (*output, error) {
	o := &output{chain: chain{salt: salt(rand.Uint32())}, header: h, opts: opts}
	data, err := o.appendStart(nil, h)
	if err != nil {
		return nil, err
	}
	data = o.appendKeyframe(data, kindKeyframe, first)
	if err := o.replicate(data); err != nil {
		return nil, err
	}
	o.sizes.began = first.Time
	opts.Keeper.makeRoom(int64(len(data)))
	if err := createWhole(opts.Disk, path, writes(data)); err != nil {
		return nil, err
	}
	o.written, o.zeroed, o.tail = o.at, o.at, tailOf(data)
	o.file, err = opts.Disk.Open(path, os.O_RDWR)
	return o, err
}

func writes(data []byte) func(File) error {
	return func(f File) error {
		_, err := f.WriteAt(data, 0)
		return err
	}
}

func (o *output) appendKeyframe(buf []byte, k kind, p storedKeyframe) []byte {
	if !p.whole {
		k = kindDifference
	}
	link := o.index.link(p.Mark)
	o.index.size = o.at
	o.index.addKeyframe(p.Mark)
	buf = o.appendFrame(buf, k, link, p.body)
	o.sizes.lastSeq, o.sizes.lastEnd = p.Seq, o.at
	if p.whole {
		o.sizes.firstEnd = cmp.Or(o.sizes.firstEnd, o.at)
		o.sizes.wholeSeq, o.sizes.wholeEnd, o.sizes.whole = p.Seq, o.at, int64(len(p.body))
	}
	return buf
}

func (o *output) appendBlock(buf []byte, k kind, b block.Block) []byte {
	o.index.addBlock(b)
	return o.appendFrame(buf, k, b.Frame)
}

// seal ends the log with a whole keyframe and the index.
func (o *output) seal(last storedKeyframe, next string) error {
	if err := o.commit(o.appendKeyframe(nil, kindKeyframe, last)); err != nil {
		return err
	}
	o.index.sealed = true
	return o.commit(o.appendFrame(nil, kindSeal, o.index.seal(next)))
}

// commit makes frames durable with one write and one sync. The replica gets
// them first, so the file never holds what the replica refused.
func (o *output) commit(frames []byte) error {
	if err := o.checkTail(); err != nil {
		return err
	}
	if err := o.replicate(frames); err != nil {
		return err
	}
	o.shortest = min(o.shortest, len(frames))
	length := o.lengthAfter(len(frames))
	o.opts.Keeper.makeRoom(length - o.zeroed)
	if _, err := o.file.WriteAt(frames, o.written); err != nil {
		return err
	}
	if length > o.zeroed {
		if err := o.grow(length); err != nil {
			return err
		}
	}
	if !o.opts.NoSync {
		if err := o.file.Sync(); err != nil {
			return err
		}
	}
	o.written, o.tail = o.at, tailOf(frames)
	return o.checkPlace()
}

func tailOf(frames []byte) [tailSize]byte { return [tailSize]byte(frames[len(frames)-tailSize:]) }

// checkTail notices a file that has been written over, as by a copy from a backup, and must be left as it is.
func (o *output) checkTail() error {
	if _, err := o.file.ReadAt(o.found[:], o.written-tailSize); err != nil && !errors.Is(err, io.EOF) {
		return err
	} else if err != nil || o.found != o.tail {
		return ErrDisplaced
	}
	return nil
}

func (o *output) checkPlace() error {
	if !o.file.InPlace() {
		return ErrDisplaced
	}
	return nil
}

// lengthAfter returns how long the file is to be after a commit of that length.
func (o *output) lengthAfter(commit int) int64 {
	if o.at <= o.zeroed || o.opts.NoSync || o.index.sealed || commit > maxZeroedCommit {
		return max(o.at, o.zeroed)
	}
	return o.at + min(max(o.at, minZeroed), int64(o.opts.share(maxZeroed)))
}

// grow follows a commit that made the file longer. Its sync is a slow one anyway,
// so the zeros and the receipt join it.
func (o *output) grow(length int64) error {
	if o.zeroed = length; o.opts.NoSync || o.index.sealed {
		return nil
	}
	// Linux caches a file in pieces as long as the writes that made them, and writes
	// or counts a whole piece for each commit that touches it.
	piece := int64(pageSize << bits.Len(uint(min(o.shortest, maxZeroedCommit)/pageSize)))
	var err error // a disk with no room for these may have room for more steps
	for at := o.at; at < length && err == nil; at += piece - at%piece {
		err = durable.WriteZeros(o.file, at, min(at+piece-at%piece, length))
	}
	o.shortest = math.MaxInt
	return o.salt.writeReceipt(o.file, o.written)
}

func (o *output) replicate(frames []byte) error {
	if o.opts.Replica == nil {
		return nil
	}
	return o.opts.Replica.Append(Commit{Session: o.header.Session, Offset: o.written, Seq: o.index.last.Seq, Data: frames})
}

// close drops the zeros, records the final length, and closes the file.
func (o *output) close() error {
	if err := o.checkTail(); err != nil {
		return errors.Join(err, o.file.Close())
	}
	return errors.Join(o.salt.finish(o.file, o.written), o.file.Close())
}

func (s salt) writeReceipt(f File, size int64) error {
	_, err := f.WriteAt(s.appendReceipt(nil, size), int64(receiptAt))
	return err
}

// finish cuts a file to size and makes all of it durable, and only then the
// receipt that says so.
func (s salt) finish(f File, size int64) error {
	if err := f.Truncate(size); err != nil {
		return err
	}
	if err := f.Sync(); err != nil {
		return err
	}
	if err := s.writeReceipt(f, size); err != nil {
		return err
	}
	return f.Sync()
}

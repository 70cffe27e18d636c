package logfile

import (
	"errors"
	"math/rand/v2"
	"os"
	"sync"

	"github.com/reprise/reprise/eventlog"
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
)

// output is the file of the session being written. After an error it is only
// closed.
type output struct {
	chain
	index   index
	header  storedHeader
	opts    *Options
	file    file
	zeroed  int64 // the file's length
	written int64 // the end of the last commit
}

// createOutput makes a log that holds its header and first keyframe.
func createOutput(path string, h storedHeader, m eventlog.Mark, keyframe block.Block, opts *Options) (*output, error) {
	o := &output{chain: chain{salt: salt(rand.Uint32())}, header: h, opts: opts}
	data, err := o.appendStart(nil, h)
	if err != nil {
		return nil, err
	}
	o.index.size = o.at
	data = o.appendKeyframe(data, m, keyframe)
	if err := o.replicate(data, m.Seq); err != nil {
		return nil, err
	}
	if err := createWhole(opts.disk, path, writes(data)); err != nil {
		return nil, err
	}
	o.written, o.zeroed, o.index.size = o.at, o.at, o.at
	o.file, err = opts.disk.open(path, os.O_WRONLY)
	return o, err
}

func writes(data []byte) func(file) error {
	return func(f file) error {
		_, err := f.WriteAt(data, 0)
		return err
	}
}

func (o *output) appendKeyframe(buf []byte, m eventlog.Mark, keyframe block.Block) []byte {
	buf = o.appendFrame(buf, kindKeyframe, o.index.link(m), keyframe.Frame)
	o.index.addKeyframe(m)
	return buf
}

var commitBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (o *output) commitBlocks(blocks []block.Block) error {
	buf := commitBuffers.Get().(*[]byte)
	defer commitBuffers.Put(buf)
	*buf = (*buf)[:0]
	k := kindBlock
	for _, b := range blocks {
		*buf, k = o.appendFrame(*buf, k, b.Frame), kindMore
		o.index.addBlock(b)
	}
	return o.commit(*buf)
}

func (o *output) commitKeyframe(m eventlog.Mark, keyframe block.Block) error {
	return o.commit(o.appendKeyframe(nil, m, keyframe))
}

// seal ends the log with a keyframe and the index.
func (o *output) seal(m eventlog.Mark, keyframe block.Block, next string) error {
	if err := o.commitKeyframe(m, keyframe); err != nil {
		return err
	}
	o.index.sealed = true
	return o.commit(o.appendFrame(nil, kindSeal, o.index.seal(next)))
}

// commit makes frames durable with one write and one sync. The replica gets
// them first, so the file never holds what the replica refused.
func (o *output) commit(frames []byte) error {
	if err := o.replicate(frames, o.index.last.Seq); err != nil {
		return err
	}
	if _, err := o.file.WriteAt(frames, o.written); err != nil {
		return err
	}
	if o.at > o.zeroed {
		if err := o.grow(len(frames)); err != nil {
			return err
		}
	}
	if err := o.sync(); err != nil {
		return err
	}
	o.written, o.index.size = o.at, o.at
	return nil
}

// grow follows a commit of the given length that made the file longer. Its sync
// is a slow one anyway, so the zeros and the receipt join it.
func (o *output) grow(commit int) error {
	o.zeroed = o.at
	if o.opts.NoSync || o.index.sealed {
		return nil
	}
	if commit <= maxZeroedCommit {
		o.zeroed += min(max(o.at, minZeroed), maxZeroed)
		_ = durable.WriteZeros(o.file, o.at, o.zeroed) // a disk with no room for these may have room for more steps
	}
	return o.salt.writeReceipt(o.file, o.written)
}

func (o *output) sync() error {
	if o.opts.NoSync {
		return nil
	}
	return o.file.Sync()
}

func (o *output) replicate(frames []byte, seq uint64) error {
	if o.opts.Replica == nil {
		return nil
	}
	return o.opts.Replica.Append(Commit{Session: o.header.Session, Offset: o.written, Seq: seq, Data: frames})
}

// close drops the zeros, records the final length, and closes the file.
func (o *output) close() error {
	return errors.Join(o.salt.finish(o.file, o.written), o.file.Close())
}

func (s salt) writeReceipt(f file, size int64) error {
	_, err := f.WriteAt(s.appendReceipt(nil, size), int64(receiptAt))
	return err
}

// finish cuts a file to size and makes all of it durable, and only then the
// receipt that says so.
func (s salt) finish(f file, size int64) error {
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

package logfile

import (
	"iter"
	"sort"
)

// Replica keeps a second copy of a writer's logs. A [Mirror] turns what it was
// given back into files.
type Replica interface {
	// Append returns once the commit is safe with the replica. An error stops the
	// writer for good. Calls come one at a time, and c.Data is valid only during
	// the call.
	Append(c Commit) error
}

// Commit is a run of whole frames of one log: its header and first keyframe, some
// blocks and keyframes, or its seal. Each commit of a session starts where the
// one before ended. At a rollover, the new session's first commit comes before
// the old one's last two.
type Commit struct {
	Session string
	Offset  int64  // of Data in the file; 0 starts a session, and needs nothing before it
	Seq     uint64 // the last in the log, with this commit
	Data    []byte
}

// recommitSize is the length past which [Commits] begins another commit.
const recommitSize = 256 << 10

// Commits yields the log at path as commits for a replica that has it up to an
// offset, which is 0 or the end of a commit. They join small commits of the
// writer, and split none but the first. It ends after an error.
func Commits(path string, from int64) iter.Seq2[Commit, error] {
	return func(yield func(Commit, error) bool) {
		r, err := Open(path)
		if err == nil {
			defer r.Close()
			err = inFile(path, r.commits(from, func(c Commit) bool { return yield(c, nil) }))
		}
		if err != nil {
			yield(Commit{}, err)
		}
	}
}

func (r *Reader) commits(from int64, yield func(Commit) bool) error {
	v, c := r.seen.Load(), Commit{Session: r.header.Session, Offset: from}
	n := max(0, sort.Search(len(v.marks), func(i int) bool { return v.marks[i].at > from })-1)
	x := indexBefore(v.marks, n)
	if from == 0 {
		c.Data = make([]byte, r.start.at)
		if _, err := r.r.ReadAt(c.Data, 0); err != nil {
			return err
		}
		copy(c.Data[receiptAt:], r.start.salt.appendReceipt(nil, 0))
	}
	for w := walkFrom(r.r, r.start.salt, x.size, v.size); w.at < v.size; {
		f, _, err := x.read(w)
		if err != nil {
			return x.explain(err)
		}
		if f.at < from {
			continue
		}
		if f.at > r.start.at && (c.Offset == 0 || len(c.Data) >= recommitSize && f.kind.startsCommit()) {
			if !yield(c) {
				return nil
			}
			c.Offset, c.Data = f.at, nil
		}
		c.Seq, c.Data = x.last.Seq, append(c.Data, f.raw...)
	}
	if len(c.Data) > 0 {
		yield(c)
	}
	return nil
}

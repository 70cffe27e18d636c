package client

import (
	"bytes"
	"context"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/net/gateway"
)

// errUnrecorded is the outcome of an input that the host has had, if nothing more is known.
var errUnrecorded = bus.ErrFailed.Withf("the game has had the input, but its log no longer has the reply, which may have been a refusal")

// recall fills in the receipt of a batch that the host had taken before, from the
// log after a seq. It returns the last seq that it has found. Of an input that the log
// no longer has, the position may still say that it was simply applied.
func (l *link) recall(r *gateway.Receipt, b *batch, after uint64) (last uint64, err error) {
	at, notes := r.Position, make([]gateway.Note, b.count)
	r.Seqs = make([]uint64, b.count)
	for step, err := range l.steps(l.alive, min(after+1, at.Seq)) {
		if l.alive.Err() != nil && err != nil {
			return 0, context.Cause(l.alive)
		} else if err != nil {
			break
		}
		if in := step.Input(); in.Stream == b.stream && in.N-b.first < uint64(b.count) {
			note := gateway.NoteOf(step)
			note.Data = bytes.Clone(note.Data)
			last, r.Seqs[in.N-b.first], notes[in.N-b.first] = in.Seq, in.Seq, note
		}
		if r.Seqs[b.count-1] != 0 || step.LastSeq() >= at.Seq {
			break
		}
	}
	for i := range notes {
		n := b.first + uint64(i)
		if notes[i].Index = i; r.Seqs[i] == 0 && n <= at.Noted {
			notes[i].Err = errUnrecorded
		}
		if n == at.N {
			last, r.Seqs[i] = at.Seq, at.Seq
		}
	}
	r.Notes = notes
	return last, nil
}

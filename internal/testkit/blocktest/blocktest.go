// Package blocktest makes steps for the tests and benchmarks of blocks and logs.
package blocktest

import (
	"bytes"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/state"
)

// Random returns n steps, from seq first, that use every field.
func Random(r *rand.Rand, first uint64, n int) []bus.Step {
	steps := make([]bus.Step, n)
	seq := first
	for i := range steps {
		s := &steps[i]
		s.Time = time.Duration(seq)*time.Millisecond - time.Duration(r.IntN(1000))
		for range 1 + r.IntN(4) {
			s.Messages = append(s.Messages, bus.Message{
				Seq: seq, Cause: pick(r, 0, seq-1, r.Uint64()), Kind: bus.Kind(r.IntN(5)),
				Topic: pick(r, "a.b", "player.move", fmt.Sprint("t.", r.IntN(300))), Source: pick(r, "host", "owner", "player:é"),
				From: randomID(r), To: randomID(r), Audience: pick(r, "", "", bus.Everyone),
				Data: randomBytes(r), Blob: pick(r, nil, nil, nil, randomBytes(r)),
				Err: pick(r, nil, nil, nil, bus.ErrRefused), Deferred: r.IntN(9) == 0,
				ID: pick(r, "", "", fmt.Sprint(r.Int32())), Stream: pick(r, "", "s"), N: pick(r, 0, seq, r.Uint64()),
			})
			seq++
		}
		s.Captured, s.NewIDs = r.IntN(2) == 0, pick(r, 0, 0, r.Uint64())
		for range r.IntN(3) {
			s.Capture = append(s.Capture, state.Record{
				ID: randomID(r), Type: pick(r, "box", "player"), Scene: pick(r, "", "cellar"), Version: r.IntN(4) - 1,
				Process: pick(r, "", "ai"), Order: pick(r, 0, seq, r.Uint64()), Flags: state.Flags(r.IntN(8)), State: randomBytes(r),
			})
		}
	}
	return steps
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func randomID(r *rand.Rand) state.SaveID { return state.SaveID{byte(r.IntN(4)), byte(r.IntN(2))} }

func randomBytes(r *rand.Rand) []byte {
	return pick(r, nil, []byte("{}"), bytes.Repeat(fmt.Append(nil, r.Uint64()), 1+r.IntN(8)))
}

// Typical returns n one-message steps from seq 1, each with about 100 bytes of
// JSON whose ids and floats vary.
func Typical(n int) []bus.Step {
	r := rand.New(rand.NewPCG(1, 1))
	steps := make([]bus.Step, n)
	var now time.Duration
	for i := range steps {
		now += time.Duration(300 + r.IntN(200))
		data := fmt.Appendf(nil, `{"entity":"monster-%d","x":%.3f,"y":%.3f,"heading":%.2f,"speed":%.2f,"state":"walking"}`,
			r.IntN(10000), r.Float64()*1000, r.Float64()*1000, r.Float64()*360, r.Float64()*10)
		steps[i] = bus.Step{Time: now, Messages: []bus.Message{{
			Seq: uint64(i + 1), Kind: bus.KindEvent, Topic: "arena.moved", Source: "client:a", Stream: "a", N: uint64(i + 1), Data: data,
		}}}
	}
	return steps
}

// Collect copies the steps that a decoder yields, up to its first error.
func Collect(steps iter.Seq2[*bus.Step, error]) ([]bus.Step, error) {
	all := []bus.Step{}
	for s, err := range steps {
		if err != nil {
			return all, err
		}
		c := bus.Step{Time: s.Time, Messages: slices.Clone(s.Messages), NewIDs: s.NewIDs, Captured: s.Captured}
		for i, m := range c.Messages {
			c.Messages[i].Data, c.Messages[i].Blob = bytes.Clone(m.Data), bytes.Clone(m.Blob)
		}
		for _, r := range s.Capture {
			r.State = bytes.Clone(r.State)
			c.Capture = append(c.Capture, r)
		}
		all = append(all, c)
	}
	return all, nil
}

package block

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/internal/testkit/blocktest"
	"github.com/reprise/reprise/state"
)

func unpackerOf(base *Base) *Unpacker { return NewUnpacker(func() (*Base, error) { return base, nil }) }

func TestEachBlockOfARunComesBackWhicheverOthersAreRead(t *testing.T) {
	followers := 0
	for seed := range uint64(40) {
		w := world{r: rand.New(rand.NewPCG(seed, 1))}
		base := NewBase(&records.Keyframe{Records: w.records()})
		var packer Packer
		var run *Unpacker
		for range 12 {
			steps := w.steps(1 + w.r.IntN(1<<w.r.IntN(6)))
			b, follows, ok := packer.Pack(seal(new(Builder), steps), base)
			if !ok {
				continue
			}
			if followers += int(flag(follows, 1)); !follows {
				run = unpackerOf(base)
			}
			if run.Add(b); w.r.IntN(2) == 0 {
				got, err := blocktest.Collect(run.Steps())
				require.NoError(t, err, "seed %d", seed)
				require.Equal(t, steps, got, "seed %d", seed)
			}
		}
	}
	require.Greater(t, followers, 50)
}

func tickAt(n int, capture ...state.Record) Block {
	return seal(new(Builder), []bus.Step{{
		Time: time.Hour + time.Duration(n)*16_667*time.Microsecond, Capture: capture,
		Messages: []bus.Message{{Seq: uint64(200_000 + n), Kind: bus.KindEvent, Topic: "lifecycle.tick", Source: "clock", Data: []byte("{}")}},
	}})
}

func TestABlockDoesNotRepeatWhatItsRunHasSaid(t *testing.T) {
	var packer Packer
	base, cart := new(Base), state.Record{ID: state.SaveID{1}, Type: "cart", State: randomBytes(rand.New(rand.NewPCG(1, 0)), 200)}
	for n := range 10 {
		b, follows, _ := packer.Pack(tickAt(n, cart), base)
		if require.Equal(t, n > 0, follows); n > 1 {
			require.LessOrEqual(t, len(b.Frame), 36)
		}
	}
}

func TestARunHasALimitToWhichReadersHoldWriters(t *testing.T) {
	base, tiles := new(Base), state.Record{ID: state.SaveID{1}, Type: "map", State: make([]byte, maxRun/8)}
	var honest, endless Packer
	var starts []bool
	run := unpackerOf(base)
	for n := range 20 {
		_, follows, _ := honest.Pack(tickAt(n, tiles), base)
		starts = append(starts, !follows)
		endless.weight = 0
		b, _, _ := endless.Pack(tickAt(n, tiles), base)
		run.Add(b)
	}
	require.True(t, slices.Contains(starts[1:], true))
	_, err := blocktest.Collect(run.Steps())
	require.ErrorIs(t, err, state.ErrDamaged)
}

func FuzzRun(f *testing.F) {
	w := world{r: rand.New(rand.NewPCG(1, 0))}
	base := NewBase(&records.Keyframe{Records: w.records()})
	for n := range 3 {
		var packer Packer
		steps := blocktest.Typical(4 << (2 * n))
		first, _, _ := packer.Pack(seal(new(Builder), steps), base)
		second, _, _ := packer.Pack(seal(new(Builder), steps), base)
		f.Add(first.Frame, second.Frame)
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		run := unpackerOf(base)
		run.Add(Block{Frame: first})
		run.Add(Block{Frame: second})
		if _, err := blocktest.Collect(run.Steps()); err != nil {
			require.ErrorIs(t, err, state.ErrDamaged)
		}
	})
}

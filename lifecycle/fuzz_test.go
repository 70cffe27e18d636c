package lifecycle_test

import (
	"context"
	"io/fs"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// moments plays a short game, and returns its inputs with the keyframe before each.
func moments(f testing.TB) (game *lifecycle.Game, inputs []bus.Message, before []*records.Keyframe) {
	var plan build
	plan.declare("type", "thing", "ticks")
	plan.declare("global", "g", "")
	plan.declare("scene", "hall", "a b")
	plan.declare("scene", "lab", "c")
	plan.setRule("c Init", "task short")
	game = plan.game()
	b := startBare(f, game)
	for _, in := range []bus.Message{
		must(order.To(idOf("a")).Message("timer ring every=1s; task long; spawn d; pause; defer")),
		{Topic: "lifecycle.join", Data: []byte(`{"process":"ui","barriers":["quit"],"handles":[{"topic":"ui.get","kind":"query"}]}`)},
		{Topic: "record.put", Data: []byte(`{"key":"k","type":"note","state":[1]}`), ID: "once"},
		{Topic: "ui.get", Stream: "bot", N: 1},
		must(lifecycle.WriteSave.Message(lifecycle.SaveRequest{Slot: "s"})),
		must(lifecycle.AddScene.Message(lifecycle.SceneRequest{Scene: "lab"})),
		must(lifecycle.LoadSave.Message(lifecycle.SlotRequest{Slot: "s"})),
		{Topic: "lifecycle.quit"},
	} {
		for {
			inputs, before = append(inputs, in), append(before, must(b.Keyframe()))
			if b.stepAt(b.Now(), in); len(b.pending) == 0 {
				break
			}
			in, b.pending = b.pending[0].Run(f.Context(), b.store, nil), b.pending[1:]
		}
	}
	return game, inputs, before
}

// emptyStore has no slots, and forgets what it is given.
type emptyStore struct{}

func (emptyStore) Read(string) (*state.Slot, error)     { return nil, fs.ErrNotExist }
func (emptyStore) Write(*state.Slot, int) error         { return nil }
func (emptyStore) Meta(string) (state.Meta, error)      { return state.Meta{}, fs.ErrNotExist }
func (emptyStore) List() ([]state.Meta, error)          { return nil, nil }
func (emptyStore) Delete(string) error                  { return nil }
func (emptyStore) ReadProfile() ([]state.Record, error) { return nil, nil }
func (emptyStore) WriteProfile([]state.Record) error    { return nil }

// playOn runs a machine's tasks and timers for a while.
func playOn(m *machine.Host, first bus.Message) {
	at, in := m.Now(), first
	var work []*machine.Work
	for range 12 {
		if out, err := m.Step(at, &in); err == nil {
			work = append(work, out.Start...)
		}
		if _, _ = m.Capture(); len(work) > 0 {
			in, work = work[0].Run(context.Background(), emptyStore{}, nil), work[1:]
		} else {
			at += time.Second
			in, _ = m.Due(at)
		}
	}
}

// failingOnPanics finds faults in the machine's own handlers, which it catches and reports like the game's.
func failingOnPanics(t *testing.T) machine.Options {
	return machine.Options{OnPanic: func(cause string, stack []byte) {
		if cause != "panic: out of bounds" { // a probe can be told to
			t.Errorf("%s\n%s", cause, stack)
		}
	}}
}

// resume starts a restored machine's pending tasks again.
var resume = bus.Message{Topic: "lifecycle.resume", Source: bus.SourceHost}

var sources = []string{bus.SourceOwner, bus.SourceHost, bus.SourceClock, bus.SourceTask, "player:ada", "guest:ui", "guest:ai"}

// FuzzStep holds that an input is either turned away with no change, or leaves a
// machine that can go on and be restored.
func FuzzStep(f *testing.F) {
	game, inputs, before := moments(f)
	for i, in := range inputs {
		f.Add(uint8(i), uint8(max(slices.Index(sources, in.Source), 0)), uint8(in.Kind), in.Topic, in.To[:], in.Data, in.Blob, in.Stream, in.N)
	}
	f.Fuzz(func(t *testing.T, moment, source, kind uint8, topic string, to, data, blob []byte, stream string, n uint64) {
		m := must(machine.Restore(game, failingOnPanics(t), before[int(moment)%len(before)]))
		in := bus.Message{Source: sources[int(source)%len(sources)], Kind: bus.Kind(kind), Topic: topic, Data: data, Blob: blob, Stream: stream, N: n}
		copy(in.To[:], to)
		unchanged := must(m.Keyframe())
		if _, err := m.Step(m.Now()+time.Second, &in); err != nil {
			require.Equal(t, unchanged, must(m.Keyframe()))
		}
		restored, err := machine.Restore(game, failingOnPanics(t), must(m.Keyframe()))
		require.NoError(t, err)
		playOn(restored, resume)
		playOn(restored, bus.Message{Topic: "lifecycle.quit", Source: bus.SourceOwner})
	})
}

// FuzzRestore holds that a keyframe is either refused or gives a machine that can go on.
func FuzzRestore(f *testing.F) {
	game, _, before := moments(f)
	for _, keyframe := range before {
		f.Add(keyframe.Machine, records.Append(nil, keyframe.Records))
	}
	f.Fuzz(func(t *testing.T, image, list []byte) {
		held, err := records.Parse(list)
		if err != nil {
			return
		}
		if m, err := machine.Restore(game, failingOnPanics(t), &records.Keyframe{Records: held, Machine: image}); err == nil {
			playOn(m, resume)
			_, _ = m.Keyframe()
		}
	})
}

// pathsIn returns the path of every value in some CBOR.
func pathsIn(data []byte, prefix string) (paths []string) {
	for step, member := range codec.Value(data).Members(0) {
		paths = append(append(paths, prefix+step), pathsIn(member, prefix+step)...)
	}
	return paths
}

// Bytes changed at random seldom decode, so this changes whole values.
func TestKeyframeWithAWrongValueIsRefusedOrHarmless(t *testing.T) {
	game, _, before := moments(t)
	random, tried := rand.New(rand.NewPCG(1, 1)), 0
	for _, keyframe := range before {
		for _, path := range pathsIn(keyframe.Machine, "") {
			for _, value := range []string{`null`, `0`, `3`, `8`, `-1`, `true`, `"scene"`, `"load"`, `{}`, `[]`, `["x"]`, `[{}]`} {
				if !soak && random.IntN(50) > 0 {
					continue
				}
				wrong, err := codec.SetField(keyframe.Machine, path, []byte(value))
				require.NoError(t, err)
				if m, err := machine.Restore(game, failingOnPanics(t), &records.Keyframe{Records: keyframe.Records, Machine: wrong}); err == nil {
					tried++
					require.NotPanics(t, func() { playOn(m, resume) }, "%s = %s", path, value)
					require.False(t, t.Failed(), "%s = %s", path, value)
				}
			}
		}
	}
	require.Greater(t, tried, 20)
}

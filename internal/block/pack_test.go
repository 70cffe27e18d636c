package block

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/internal/testkit/blocktest"
	"github.com/reprise/reprise/state"
)

var sortedCBOR = must(cbor.CoreDetEncOptions().EncMode())

func oneOf[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func randomBytes(r *rand.Rand, n int) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(r.Uint32())
	}
	return data
}

// changed returns a value that is like v, or a new one.
func changed(r *rand.Rand, v any, depth int) any {
	if v != nil && r.IntN(3) == 0 {
		return v
	}
	if r.IntN(10) > 0 {
		switch v := v.(type) {
		case int64:
			return v + r.Int64N(600) - 300
		case float64:
			return v + oneOf(r, 0.25, 0.1)
		case []byte:
			return slices.Concat(v[:len(v)/2], randomBytes(r, r.IntN(4)), v[len(v)/2:])
		case cbor.Tag:
			return cbor.Tag{Number: v.Number, Content: changed(r, v.Content, depth)}
		case []any:
			list := slices.Clone(v[r.IntN(min(len(v), 1)+1):])
			for i := range list {
				list[i] = changed(r, list[i], depth+1)
			}
			return append(list, changed(r, nil, depth+1))
		case map[string]any:
			members := map[string]any{}
			for i := range len(v) + r.IntN(12)/11 {
				members[fmt.Sprint("k", i)] = changed(r, v[fmt.Sprint("k", i)], depth+1)
			}
			return members
		}
	}
	size := oneOf(r, 0, 1, 3, 40) >> (2 * depth)
	switch r.IntN(8) {
	case 0:
		return changed(r, make([]any, size), depth)
	case 1, 2:
		members := map[string]any{}
		for i := range size {
			members[fmt.Sprint("k", i)] = changed(r, nil, depth+1)
		}
		return members
	case 3:
		return cbor.Tag{Number: 1000 + r.Uint64N(2), Content: changed(r, nil, depth+1)}
	}
	return oneOf[any](r, r.Int64N(30), -r.Int64(), int64(math.MinInt64), uint64(math.MaxUint64), 1.5, r.Float64(), math.NaN(),
		"text", true, nil, randomBytes(r, r.IntN(200)), randomBytes(r, r.IntN(1+r.IntN(4)/3*arenaSize*3/2>>(2*depth))))
}

// world is records whose states drift, and are sometimes no CBOR at all.
type world struct {
	r      *rand.Rand
	values [30]any
}

func (w *world) records() (list []state.Record) {
	for i := range w.values {
		if r := w.r; r.IntN(4) > 0 {
			w.values[i] = changed(r, w.values[i], 0)
			data := must(sortedCBOR.Marshal(w.values[i]))
			switch r.IntN(20) {
			case 0:
				data[r.IntN(len(data))] = byte(r.Uint32())
			case 1:
				data = oneOf(r, nil, []byte{0x18, 1}, []byte{0x98, 1, 0}, append(bytes.Repeat([]byte{0x81}, 40), data...))
			}
			list = append(list, state.Record{ID: state.SaveID{byte(i)}, Type: fmt.Sprint(i % 3), Version: r.IntN(20) / 19, Order: uint64(i), State: data})
		}
	}
	return list
}

func (w *world) payload() (data []byte) {
	id := state.SaveID{byte(w.r.IntN(40)), 0xab}.String()
	for range w.r.IntN(50 << (7 * (w.r.IntN(30) / 29))) {
		data = append(data, oneOf(w.r, `{"a":`, ",", "-", "0", "1", "2", ".", fmt.Sprint(w.r.Uint64()), `"`, `"`+id+`"`, `"`+string(bytes.ToUpper([]byte(id)))+`"`, "\x00\xff")...)
	}
	return data
}

func (w *world) steps(n int) []bus.Step {
	steps := blocktest.Random(w.r, 1+w.r.Uint64N(1<<30), n)
	for i := range steps {
		if steps[i].Input().Data = w.payload(); w.r.IntN(4) == 0 {
			steps[i].Capture = w.records()
		}
	}
	return steps
}

// packAnyway is Pack, even if the result is longer.
func packAnyway(steps []bus.Step, base *Base) Block {
	p := newPacking(newWriter(base))
	p.first = steps[0].Input().Seq
	for i := range steps {
		p.step(&steps[i])
	}
	b, _ := p.finish(p.first, p.messages, steps[len(steps)-1].Time)
	return b
}

func unpackAll(b Block, base *Base) ([]bus.Step, error) {
	return unpackWith(b, func() (*Base, error) { return base, nil })
}

func unpackWith(b Block, base func() (*Base, error)) ([]bus.Step, error) {
	u := NewUnpacker(base)
	u.Add(b)
	return blocktest.Collect(u.Steps())
}

func TestWhatIsPackedComesBackAsItWentIn(t *testing.T) {
	seeds := uint64(100)
	if os.Getenv("REPRISE_SOAK") == "1" {
		seeds = 3000
	} else if testing.Short() {
		seeds = 15
	}
	for seed := range seeds {
		w := world{r: rand.New(rand.NewPCG(seed, 0))}
		base := NewBase(&records.Keyframe{Records: w.records(), Machine: w.payload()})
		steps := w.steps(1 + w.r.IntN(1<<w.r.IntN(8)))
		b, err := Parse(packAnyway(steps, base).Frame)
		require.NoError(t, err)
		got, err := unpackAll(b, base)
		require.NoError(t, err, "seed %d", seed)
		require.Equal(t, steps, got, "seed %d", seed)

		read, spare := base, new(Spare)
		for range 5 {
			want := &records.Keyframe{Records: w.records(), Machine: w.payload(), Needs: seed}
			frame, _ := PackKeyframe(want, base)
			k, err := UnpackKeyframe(frame, read, spare)
			require.NoError(t, err)
			require.Equal(t, want, k, "seed %d", seed)
			base, read = NewBase(want), NewBase(k)
		}
	}
}

func TestAKeyframeThatHardlyDiffersIsShortAndComesBack(t *testing.T) {
	r, list := rand.New(rand.NewPCG(2, 0)), make([]state.Record, 2000)
	for i := range list {
		list[i] = state.Record{ID: state.IDFor(fmt.Sprint(i)), Type: "unit", Order: uint64(i), State: randomBytes(r, 20)}
	}
	read := NewBase(&records.Keyframe{Records: list})
	for round := range 200 {
		base := NewBase(&records.Keyframe{Records: list})
		list = slices.Clone(list)
		for range 3 {
			at, other := oneOf(r, 0, len(list)-1, r.IntN(len(list))), r.IntN(len(list))
			oneOf(r,
				func() { list = slices.Delete(list, at, at+1) },
				func() { list = slices.Insert(list, at, state.Record{ID: state.SaveID(randomBytes(r, 16))}) },
				func() { list[at], list[other] = list[other], list[at] },
				func() { list[at].State = randomBytes(r, 20) },
				func() { list[at].Order++ },
				func() { list[at].Version++ },
				func() { list[at].Flags ^= 1 },
				func() { list[at].Type += "s" },
				func() { list[at].Scene += "s" },
				func() { list[at].Process += "s" },
			)()
		}
		frame, work := PackKeyframe(&records.Keyframe{Records: list}, base)
		require.Less(t, len(frame), 400)
		require.Less(t, work, len(list), "a record that has not changed takes no number")
		k, err := UnpackKeyframe(frame, read, nil)
		require.NoError(t, err)
		require.True(t, reflect.DeepEqual(list, k.Records), "round %d", round)
		read = NewBase(k)
	}
}

// packedLength returns the length of steps as they are packed, having read them back.
func packedLength(t *testing.T, steps []bus.Step, base []state.Record) int {
	t.Helper()
	from := NewBase(&records.Keyframe{Records: base})
	b, _, ok := new(Packer).Pack(seal(new(Builder), steps), from)
	require.True(t, ok)
	got, err := unpackAll(b, from)
	require.NoError(t, err)
	require.Equal(t, steps, got)
	return len(b.Frame)
}

func TestAPackedMessageTakesLittleMoreThanItsNews(t *testing.T) {
	r, crowd := rand.New(rand.NewPCG(1, 0)), make([]state.Record, 2048)
	for i := range crowd {
		crowd[i].ID = state.IDFor(fmt.Sprint(i))
	}
	steps := make([]bus.Step, 2000)
	for i := range steps {
		from := r.IntN(len(crowd))
		data := fmt.Appendf(nil, `{"who":"unit-%d","x":%d,"hit":"%s"}`, from+7, r.IntN(1024)-512, crowd[r.IntN(len(crowd))].ID)
		steps[i] = bus.Step{Time: time.Duration(i*16667+r.IntN(128)) * time.Microsecond, Messages: []bus.Message{
			{Seq: uint64(2*i + 1), Topic: "lifecycle.tick"},
			{Seq: uint64(2*i + 2), Cause: uint64(2*i + 1), Topic: "unit.hit", From: crowd[from].ID, Data: data},
		}}
	}
	const news = 8 + 11 + 10 + 11 // bits of the time, the sender, x and the target
	require.Less(t, packedLength(t, steps, crowd), len(steps)*news/8*11/10)
}

func TestAPackedCaptureTakesAboutWhatChanged(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	tiles := randomBytes(r, 3<<20)
	record := func() []state.Record {
		return []state.Record{{ID: state.SaveID{1}, Type: "map", State: must(sortedCBOR.Marshal(map[string]any{"Side": 1024, "Tiles": tiles}))}}
	}
	base := record()
	for range 5 {
		tiles[r.IntN(len(tiles))]++
	}
	step := bus.Step{Messages: []bus.Message{{Seq: 1, Topic: "map.dig"}}, Captured: true, Capture: record()}
	require.Less(t, packedLength(t, []bus.Step{step}, base), 128)
}

func TestAPackedBlockAsksForItsKeyframeOnlyIfItNeedsIt(t *testing.T) {
	base, lost := NewBase(&records.Keyframe{Records: []state.Record{{ID: state.SaveID{1}}}}), errors.New("lost")
	for from, want := range map[state.SaveID]error{{1}: lost, {2}: nil} {
		b := packAnyway([]bus.Step{{Messages: []bus.Message{{Seq: 1, From: from}}}}, base)
		_, err := unpackWith(b, func() (*Base, error) { return nil, lost })
		require.Equal(t, want, err)
	}
}

// FuzzUnpack puts right a frame's checksum, so that its contents are read.
func FuzzUnpack(f *testing.F) {
	w := world{r: rand.New(rand.NewPCG(1, 0))}
	base := NewBase(&records.Keyframe{Records: w.records()})
	for range 4 {
		frame, _ := PackKeyframe(&records.Keyframe{Records: w.records()[:3]}, base)
		f.Add(frame)
		f.Add(packAnyway(w.steps(2), base).Frame)
	}
	f.Add(packAnyway(blocktest.Typical(40), base).Frame)
	f.Fuzz(func(t *testing.T, frame []byte) {
		if len(frame) >= checksumSize {
			binary.LittleEndian.PutUint32(frame, crc32.Checksum(frame[checksumSize:], castagnoli))
		}
		_, ofSteps := unpackAll(Block{Frame: frame}, base)
		_, ofKeyframe := UnpackKeyframe(frame, base, new(Spare))
		for _, err := range []error{ofSteps, ofKeyframe} {
			if err != nil {
				require.ErrorIs(t, err, state.ErrDamaged)
			}
		}
	})
}

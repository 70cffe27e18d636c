package block

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/testkit/blocktest"
	"github.com/reprise/reprise/state"
)

func seal(b *Builder, steps []bus.Step) Block {
	for i := range steps {
		b.Add(&steps[i])
	}
	return b.Seal()
}

// requireSteps checks a block as it was sealed, and as parsed from its frame.
func requireSteps(t *testing.T, d *Decoder, want []bus.Step, sealed Block) {
	t.Helper()
	parsed, err := Parse(sealed.Frame)
	require.NoError(t, err)
	last := &want[len(want)-1]
	for _, b := range []Block{sealed, parsed} {
		require.Equal(t, []any{want[0].Input().Seq, last.LastSeq(), last.Time}, []any{b.First, b.Last, b.End})
		got, err := blocktest.Collect(d.Steps(b))
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}

func TestStepsComeBackAsTheyWentIn(t *testing.T) {
	var b Builder
	var d Decoder
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		steps := blocktest.Random(r, 1+r.Uint64N(1<<30), 1+r.IntN(1<<r.IntN(9)))
		sealed := seal(&b, steps)
		require.Zero(t, b.Size())
		seal(&b, blocktest.Random(r, 1, 20)) // reusing the builder leaves its blocks alone
		requireSteps(t, &d, steps, sealed)
	}
}

func TestAHurriedBlockHoldsTheSameSteps(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	noise := make([]byte, 2*s2Share+1)
	for i := range noise {
		noise[i] = byte(r.Uint32())
	}
	mixed := []bus.Step{{Messages: []bus.Message{{Seq: 1, Blob: append(noise, make([]byte, s2Share)...)}}}}
	for _, steps := range [][]bus.Step{blocktest.Typical(3000), blocktest.Random(r, 1, 2000), mixed} {
		sealed := seal(&Builder{Hurry: true}, steps)
		l, err := parseLayout(sealed.Frame, MaxWeight)
		require.NoError(t, err)
		require.Contains(t, []codec{l.stored[colPayloads].codec, l.stored[colBlobs].codec}, codecS2)
		requireSteps(t, new(Decoder), steps, sealed)
	}
}

func FuzzCodecs(f *testing.F) {
	piece := compress(nil, fmt.Append(nil, blocktest.Typical(10)), codecS2)
	f.Add(piece)
	f.Add(append(append(binary.AppendUvarint(nil, uint64(len(piece))), 0), piece...))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = decodePieces(make([]byte, 0, 8<<10), data) // these may fail, but not panic
		_, _ = decodeS2(make([]byte, 0, 8<<10), data)
		back, err := decodeS2(make([]byte, 0, len(data)), compress(nil, data, codecS2))
		require.NoError(t, err)
		require.True(t, bytes.Equal(data, back))
	})
}

func TestABatchHasNoSeqs(t *testing.T) {
	steps := blocktest.Typical(10)
	for i := range steps {
		steps[i].Input().Seq, steps[i].Input().Cause = 0, uint64(i)
	}
	requireSteps(t, new(Decoder), steps, seal(new(Builder), steps))
}

func TestHugeAndRepetitiveStepsReadBack(t *testing.T) {
	blob := []bus.Step{{Messages: []bus.Message{{Seq: 1, Blob: make([]byte, 20<<20)}}}}
	wide := []bus.Step{{Messages: make([]bus.Message, 40_000), Capture: make([]state.Record, 20_000)}}
	shared := []bus.Step{{Messages: []bus.Message{{Seq: 1, Blob: bytes.Repeat([]byte("seven b"), maxUnshared/3)}}}}
	for _, steps := range [][]bus.Step{blob, wide, shared} {
		sealed := seal(new(Builder), steps)
		require.Less(t, len(sealed.Frame), 200_000)
		requireSteps(t, new(Decoder), steps, sealed)
	}
}

func TestTypicalMessagesAreSmallAndDecodeWithoutAllocating(t *testing.T) {
	b, err := Parse(seal(new(Builder), blocktest.Typical(1000)).Frame)
	require.NoError(t, err)
	require.Less(t, len(b.Frame), 28*1000)
	var d Decoder
	allocs := testing.AllocsPerRun(20, func() {
		for _, e := range d.Steps(b) {
			err = e
		}
	})
	require.NoError(t, err)
	require.Less(t, allocs, 50.0, "for 1,000 messages; the race detector makes pools forget")
}

func TestAnyFlippedBitOrCutIsRefused(t *testing.T) {
	frame := seal(new(Builder), blocktest.Typical(10)).Frame
	for i := range 8 * len(frame) {
		bad := bytes.Clone(frame)
		bad[i/8] ^= 1 << (i % 8)
		_, err := Parse(bad)
		require.ErrorIs(t, err, state.ErrDamaged)
		_, err = Parse(frame[:i/8])
		require.ErrorIs(t, err, state.ErrDamaged)
	}
}

func withChecksum(rest []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(nil, crc32.Checksum(rest, castagnoli)), rest...)
}

func decodeAll(frame []byte) ([]bus.Step, error) {
	b, err := Parse(frame)
	if err != nil {
		return nil, err
	}
	return blocktest.Collect(new(Decoder).Steps(b))
}

func TestASmallFrameCannotClaimMuchMemory(t *testing.T) {
	frame := func(messages uint64, meta []byte) []byte {
		rest := append(binary.AppendUvarint([]byte{1}, messages), 0)
		return withChecksum(append(append(rest, meta...), 0, 0, 0, 0))
	}
	for name, hostile := range map[string][]byte{
		"column":   frame(1, append(binary.AppendUvarint(nil, 400<<20<<2|uint64(codecS2)), 0)),
		"messages": frame(1<<24, appendColumn(nil, binary.AppendUvarint(nil, 1<<24<<stepFlagBits), codecNone)),
		"records":  frame(1, appendColumn(nil, binary.AppendUvarint([]byte{1<<stepFlagBits | stepHasRecords, 9: 0}, 1<<24), codecNone)),
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := decodeAll(hostile)
		runtime.ReadMemStats(&after)
		require.Equal(t, errTooHeavy, err, name)
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20), name)
	}
}

func FuzzDecoder(f *testing.F) {
	for n := range 5 {
		f.Add(seal(new(Builder), blocktest.Random(rand.New(rand.NewPCG(1, uint64(n))), 5, 1+n*n)).Frame[checksumSize:])
	}
	f.Fuzz(func(t *testing.T, rest []byte) {
		steps, err := decodeAll(withChecksum(rest))
		if err != nil {
			require.ErrorIs(t, err, state.ErrDamaged)
		} else if len(steps) > 0 {
			requireSteps(t, new(Decoder), steps, seal(new(Builder), steps))
		}
	})
}

func BenchmarkBlock(b *testing.B) {
	const n = 1000
	steps := blocktest.Typical(n)
	var builder Builder
	var d Decoder
	sealed := seal(&builder, steps)
	parsed, err := Parse(sealed.Frame)
	require.NoError(b, err)
	decode := func(block Block) {
		for _, err := range d.Steps(block) {
			if err != nil {
				b.Fatal(err)
			}
		}
	}
	run := func(name string, work func()) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				work()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/msg")
			b.ReportMetric(float64(len(sealed.Frame))/n, "B/msg")
		})
	}
	run("add", func() {
		for i := range steps {
			builder.Add(&steps[i])
		}
		builder.Reset()
	})
	run("add+seal", func() { seal(&builder, steps) })
	run("decode", func() { decode(sealed) })
	run("decompress+decode", func() { decode(parsed) })
}

func TestUncompressedBlockHoldsItsPayloadsAsTheyAre(t *testing.T) {
	steps := blocktest.Typical(100)
	sealed := seal(&Builder{Uncompressed: true}, steps)
	require.True(t, bytes.Contains(sealed.Frame, steps[99].Input().Data))
	requireSteps(t, new(Decoder), steps, sealed)
}

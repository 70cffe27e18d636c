package logfile

import (
	"bytes"
	"encoding/binary"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/internal/testkit/blocktest"
	"github.com/reprise/reprise/state"
)

// exercise calls all of a Reader, which may fail only by reporting damage.
func exercise(t *testing.T, data []byte) {
	allow := func(err error) {
		if err != nil {
			require.ErrorIs(t, err, state.ErrDamaged)
		}
	}
	r, err := fromBytes(data)
	if allow(err); err != nil {
		return
	}
	allow(r.Check())
	require.Len(t, r.Keyframes(), r.Info().Keyframes)
	for _, m := range r.Keyframes() {
		_, err = r.Keyframe(m.Seq)
		allow(err)
		_, err = r.SeqAt(m.Time + time.Millisecond)
		allow(err)
		_, err = blocktest.Collect(r.Steps(m.Seq + 1))
		allow(err)
	}
}

func FuzzFile(f *testing.F) {
	f.Add(readFile(f, samplePath))
	f.Add(record(f, f.TempDir(), 0, Options{}).points(4).seal().bytes())
	f.Fuzz(exercise)
}

// withDifferences adds a series of keyframes to the start of a log.
func withDifferences(t testing.TB, start []byte) []byte {
	_, c, err := readStart(bytes.NewReader(start), int64(len(start)))
	require.NoError(t, err)
	data, o, s := bytes.Clone(start), output{chain: c}, series{}
	for i := range 4 {
		k := pointAt(0)
		k.Machine[1] = byte(i)
		p, err := s.store(k, i == 0)
		require.NoError(t, err)
		require.Equal(t, i == 0, p.whole)
		data = o.appendKeyframe(data, kindKeyframe, p)
	}
	return data
}

// FuzzFrames puts right the checksums of a file's frames, as its forger would.
func FuzzFrames(f *testing.F) {
	sample := readFile(f, samplePath)
	frames := framesOf(f, sample)
	f.Add(sample[frames[0].at:])
	f.Add(sample[frames[0].at:frames[len(frames)-1].at])
	fresh := withDifferences(f, sample[:frames[0].at])
	f.Add(fresh[frames[0].at:])
	f.Fuzz(func(t *testing.T, rest []byte) {
		data := bytes.Clone(sample[:frames[0].at])
		_, c, err := readStart(bytes.NewReader(data), int64(len(data)))
		require.NoError(t, err)
		for len(rest) >= frameOverhead {
			size := min(int(binary.LittleEndian.Uint16(rest[5:])), len(rest)-frameOverhead)
			k, body := kind(rest[headSize-1]), bytes.Clone(rest[headSize:][:size])
			inner := body
			if k.isKeyframe() && size >= linkSize {
				binary.LittleEndian.PutUint32(body[markSize:], checksum(0, body[:markSize]))
				inner = body[linkSize:]
			}
			if k != kindSeal && len(inner) >= 4 {
				binary.LittleEndian.PutUint32(inner, checksum(0, inner[4:]))
			}
			data, rest = c.appendFrame(data, k, body), rest[size+frameOverhead:]
		}
		exercise(t, data)
	})
}

func FuzzSidecarEntry(f *testing.F) {
	for _, s := range blocktest.Random(seeded(1), 1, 3) {
		f.Add(appendEntry(make([]byte, 0, maxEntrySize(s.Input())), 1, s.Time, s.Input()))
	}
	f.Fuzz(func(t *testing.T, e []byte) {
		if len(e) >= entryTextsAt {
			binary.LittleEndian.PutUint32(e, checksum(0, e[entrySizeAt:]))
		}
		for _, s := range parseEntries(e, 0) {
			again := appendEntry(make([]byte, 0, maxEntrySize(s.Input())), s.LastSeq(), s.Time, s.Input())
			require.Equal(t, s, parseEntries(again, s.LastSeq()-1)[0])
		}
	})
}

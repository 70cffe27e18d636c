package slotfile

import (
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/reprise/reprise/state"
)

// A short state has little to share with itself, but much with others of its
// type. So a file has a dictionary of samples, against which each is compressed.
const (
	maxDictionary = 32 << 10
	// A type has one sample for each recordsPerSample of its records, up to maxSamples.
	recordsPerSample, maxSamples = 8, 16
)

// worthSqueezing reports whether a short state is compressed, in a slot of that many records.
// It takes a microsecond however short the state, which in a crowded slot would be most of a save's time.
func worthSqueezing(size, records int) bool {
	const crowded, tiny = 16 << 10, 256
	return records < crowded || size >= tiny
}

// sample returns a dictionary for these records, or nil if they are too few to gain by one.
func sample(records []state.Record) (samples []byte) {
	// Of a large slot, looking at some is enough.
	stride, seen := 1+len(records)/4096, map[string]int{}
	for i := 0; i < len(records); i += stride {
		r := &records[i]
		if len(r.State) >= longState {
			continue
		}
		seen[r.Type]++
		if n := seen[r.Type]; n%recordsPerSample == 0 && n <= recordsPerSample*maxSamples && len(samples)+len(r.State) <= maxDictionary {
			samples = append(samples, r.State...)
		}
	}
	if len(samples) < s2.MinDictSize {
		return nil
	}
	return samples
}

// dictionary compresses short states. The zero value leaves them as they are.
type dictionary struct{ *s2.Dict }

func newDictionary(samples []byte) dictionary {
	return dictionary{s2.MakeDict(slices.Clone(samples), nil)}
}

// shortBuffer has room for a short state, compressed or not.
type shortBuffer [2 * longState]byte

// squeeze returns the shorter form of a state, which may lie in buf.
func (d dictionary) squeeze(buf *shortBuffer, state []byte) (form, []byte) {
	if d.Dict != nil {
		if squeezed := d.Encode(buf[:], state); len(squeezed) < len(state) {
			return formSqueezed, squeezed
		}
	}
	return formPlain, state
}

// restore returns in buf what was squeezed.
func (d dictionary) restore(buf *shortBuffer, squeezed []byte) (state []byte, ok bool) {
	if size, err := s2.DecodedLen(squeezed); err != nil || size >= longState || d.Dict == nil {
		return nil, false
	}
	state, err := d.Decode(buf[:], squeezed)
	return state, err == nil
}

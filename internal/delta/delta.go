// Package delta describes a string of bytes, the target, by what it shares with
// an earlier one, the base. docs/formats.md specifies the instructions.
package delta

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/internal/cursor"
	"github.com/reprise/reprise/state"
)

const (
	// minRun is the shortest shared run that is worth an instruction.
	minRun = 12
	// A shared run of longRun bytes is taken without looking for a better one.
	longRun = 256
	// Up to maxEdit bytes that differ, before editRun that do not, were changed in place.
	maxEdit, editRun = 4, 64
	// The index is first made after patience bytes that match nothing in place.
	patience = 32
	// nearby is how far a run may have moved, and be found without the index.
	nearby = 32
	// maxStep is the most bytes skipped between two looks at data that is new.
	// Steps are odd, so that they come to land on a place that the index has.
	maxStep = 63
)

// Diff returns the instructions that make target out of base.
func Diff(base, target []byte) []byte {
	var out []byte
	done, shift := 0, 0
	Runs(base, target, func(r Run) {
		out = binary.AppendUvarint(cursor.AppendText(out, target[done:r.At]), uint64(r.Len))
		out = binary.AppendVarint(out, int64(r.From-r.At-shift))
		done, shift = r.At+r.Len, r.From-r.At
	})
	return cursor.AppendText(out, target[done:])
}

// Run says that Len bytes at At in the target are those at From in the base.
type Run struct{ At, From, Len int }

// Runs visits the runs that target shares with base, in the target's order. They do not overlap there.
func Runs(base, target []byte, visit func(Run)) {
	var places index
	done, shift := 0, 0 // target[:done] is described, and was last found at base[done+shift]
	home := 0           // the shift of the last long run
	for at := 0; at+minRun <= len(target); {
		from := min(at+shift, len(base))
		n := shared(base[from:], target[at:])
		try := func(other int, found bool) {
			if !found {
				return
			}
			if m := shared(base[other:], target[at:]); m > n {
				from, n = other, m
			}
		}
		// A short run may be only a likeness, as between two records of one type.
		search := n < longRun && !isEdit(base[from+n:], target[at+n:])
		if search {
			if places.slots == nil && (n >= minRun || at-done >= patience) {
				places = newIndex(base)
			}
			try(places.find(target[at:]))
		}
		if search && (n >= minRun || at-done < patience) {
			try(findNear(base, at+home, target[at:at+minRun]))
		}
		if n < minRun {
			at += min((at-done)/longRun|1, maxStep)
			continue
		}
		for at > done && from > 0 && base[from-1] == target[at-1] {
			at, from, n = at-1, from-1, n+1
		}
		visit(Run{at, from, n})
		done, shift, at = at+n, from-at, at+n
		if n >= longRun {
			home = shift
		}
	}
}

// isEdit reports whether a and b differ only in their first few bytes, for a good while.
// In data that repeats itself, such as a map of tiles, a search would find a longer
// run far away, and the way there and back costs more than the edit.
func isEdit(a, b []byte) bool {
	const end = maxEdit + editRun
	return min(len(a), len(b)) >= end && bytes.Equal(a[maxEdit:end], b[maxEdit:end])
}

// findNear looks for key in base, within nearby bytes of an offset.
func findNear(base []byte, at int, key []byte) (offset int, ok bool) {
	start := min(max(at-nearby, 0), len(base))
	i := bytes.Index(base[start:min(start+2*nearby+len(key), len(base))], key)
	return start + i, i >= 0
}

// shared returns how many bytes a and b have in common at their start.
func shared(a, b []byte) int {
	n, end := 0, min(len(a), len(b))
	if end == 0 || a[0] != b[0] {
		return 0
	}
	for _, chunk := range [...]int{1024, 32} {
		for n+chunk <= end && bytes.Equal(a[n:n+chunk], b[n:n+chunk]) {
			n += chunk
		}
	}
	for n < end && a[n] == b[n] {
		n++
	}
	return n
}

const (
	keySize   = 32 // how many bytes identify a place
	placeBits = 17 // an index has at most 1<<placeBits places, which bounds the time to make it
	placeMask = 1<<placeBits - 1
)

// index finds evenly spaced places in the base by the bytes that start there.
type index struct {
	// A slot holds the number of a place, below some bits of its hash that spare
	// most of the reads of the base that would find nothing.
	slots  []uint32
	stride int
}

func newIndex(base []byte) index {
	stride := max(keySize/2, 1<<bits.Len(uint(len(base)>>placeBits)))
	x := index{make([]uint32, 2<<bits.Len(uint(len(base)/stride))), stride}
	for place := (len(base)-keySize+stride)/stride - 1; place >= 0; place-- { // of equal places, the first wins
		slot, check := x.locate(base[place*stride:])
		*slot = check | uint32(place)
	}
	return x
}

func (x index) locate(data []byte) (slot *uint32, check uint32) {
	hash := xxh3.Hash(data[:keySize])
	return &x.slots[hash&uint64(len(x.slots)-1)], uint32(hash>>32) &^ placeMask
}

// find returns an offset in the base that probably starts as data does.
func (x index) find(data []byte) (offset int, ok bool) {
	if x.slots == nil || len(data) < keySize {
		return 0, false
	}
	slot, check := x.locate(data)
	return int(*slot&placeMask) * x.stride, *slot&^placeMask == check
}

// Apply returns the target that diff makes out of base. It reuses the memory of
// buf, which must not overlap either. Instructions that are malformed, or make
// more than limit bytes, give an error that wraps [state.ErrDamaged].
func Apply(buf, base, diff []byte, limit int) ([]byte, error) {
	out := slices.Grow(buf[:0], min(len(base)+len(diff), limit))
	in, shift := cursor.Cursor{Data: diff}, int64(0)
	for {
		literal := in.Text()
		if in.Bad || len(literal) > limit-len(out) {
			break
		}
		if out = append(out, literal...); len(in.Rest()) == 0 {
			return out, nil
		}
		n := in.Uvarint()
		shift += in.Varint()
		from := uint64(int64(len(out)) + shift)
		if from > uint64(len(base)) || n > uint64(min(len(base)-int(from), limit-len(out))) {
			break
		}
		out = append(out, base[from:from+n]...)
	}
	return nil, fmt.Errorf("%w: a difference is malformed, or makes more than %d bytes", state.ErrDamaged, limit)
}

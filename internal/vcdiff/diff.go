// Package vcdiff writes and applies the compact patches of a watch: VCDIFF (RFC 3284), compressed with DEFLATE (RFC 1951).
//
// JSON Patch spends more on paths than on news, and one table of codes has to serve both. VCDIFF keeps
// new bytes, instructions and addresses in three sections, and here each is compressed by itself. So a
// changed number costs about 3.4 bits for each digit that has changed, whatever the shape of the answer.
package vcdiff

import (
	"bytes"
	"slices"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/reprise/reprise/internal/delta"
)

// opening is the file's header, with no options, and the indicator of a window that copies from the source.
const opening = "\xd6\xc3\xc4\x00\x00\x01"

// These are from the default code table. An instruction with a short size is its code plus that size, or for
// a copy, plus the size less minCopy-1. Any other size follows the code.
const (
	codeAdd, maxShortAdd            = 1, 17
	codeCopy, minCopy, maxShortCopy = 35, 4, 18 // in the mode VCD_HERE, whose addresses change only as the texts slide apart
)

// Diff returns a patch from one JSON text to another, or nil if that would be no shorter than the other.
func Diff(was, now []byte) []byte {
	w := window{was: was, now: now}
	delta.Runs(was, now, func(r delta.Run) {
		w.copyBetweenValues(r)
		w.copy(r)
	})
	w.copyBetweenValues(delta.Run{At: len(now), From: len(was)})
	w.addUpTo(len(now))

	sizes := appendInts(append(appendInts(nil, len(now)), 0), len(w.data), len(w.instructions), len(w.addresses))
	head := appendInts([]byte(opening), len(was), 0, len(sizes)+len(w.data)+len(w.instructions)+len(w.addresses))
	if patch := deflate(append(head, sizes...), w.data, w.instructions, w.addresses); len(patch) < len(now) {
		return patch
	}
	return nil
}

// window is the one window of a patch, whose source is all of was.
type window struct {
	was, now                      []byte
	data, instructions, addresses []byte

	done int       // so much of now is described
	last delta.Run // the last copy
}

// copyBetweenValues finds the short runs between the last copy and the next run, such as the name and the first
// digits of a second coordinate. They begin at a comma, and both texts have their commas in the same order.
func (w *window) copyBetweenValues(next delta.Run) {
	for at, from := w.done, w.last.From+w.last.Len; from < next.From; at, from = at+1, from+1 {
		i, j := bytes.IndexByte(w.now[at:next.At], ','), -1
		if i >= 0 {
			j = bytes.IndexByte(w.was[from:min(next.From, from+maxValue)], ',')
		}
		if j < 0 {
			return
		}
		at, from = at+i, from+j
		n := 0
		for at+n < next.At && from+n < next.From && w.now[at+n] == w.was[from+n] {
			n++
		}
		if n >= minCopy {
			w.copy(delta.Run{At: at, From: from, Len: n})
			at, from = at+n-1, from+n-1
		}
	}
}

// maxValue is how far a comma is looked for. It keeps the time for a patch in proportion to the texts.
const maxValue = 256

func (w *window) addUpTo(end int) {
	switch n := end - w.done; {
	case n > maxShortAdd:
		w.instructions = appendInts(append(w.instructions, codeAdd), n)
	case n > 0:
		w.instructions = append(w.instructions, byte(codeAdd+n))
	}
	w.data, w.done = append(w.data, w.now[w.done:end]...), end
}

func (w *window) copy(r delta.Run) {
	w.addUpTo(r.At)
	if r.Len > maxShortCopy {
		w.instructions = appendInts(append(w.instructions, codeCopy), r.Len)
	} else {
		w.instructions = append(w.instructions, byte(codeCopy+r.Len-minCopy+1))
	}
	w.addresses = appendInts(w.addresses, len(w.was)+r.At-r.From)
	w.done, w.last = r.At+r.Len, r
}

// appendInts writes numbers in base 128, with the highest digit first.
func appendInts(out []byte, numbers ...int) []byte {
	for _, n := range numbers {
		start := len(out)
		for out = append(out, byte(n&0x7f)); n > 0x7f; out = append(out, byte(n|0x80)) {
			n >>= 7
		}
		slices.Reverse(out[start:])
	}
	return out
}

// compressors has one that looks for repeats, and one that does not. Among digits, repeats are chance, and cost more than they save.
var compressors = sync.Pool{New: func() any {
	repeats, _ := flate.NewWriter(nil, flate.DefaultCompression) // only a wrong level fails
	letters, _ := flate.NewWriter(nil, flate.HuffmanOnly)
	return &[2]*flate.Writer{repeats, letters}
}}

// minSection is the size in bytes from which a section gains by a table of codes of its own.
const minSection = 128

// deflate makes one stream of the sections, with the better compressor for each.
func deflate(sections ...[]byte) (stream []byte) {
	writers := compressors.Get().(*[2]*flate.Writer)
	defer compressors.Put(writers)
	var pending []byte
	for i, section := range sections {
		isLast := i == len(sections)-1
		if pending = append(pending, section...); !isLast && len(pending) < minSection && len(sections[i+1]) < minSection {
			continue
		}
		var tried [2]bytes.Buffer
		for j, w := range writers { // which cannot fail, since a buffer cannot
			w.Reset(&tried[j])
			if _, _ = w.Write(pending); isLast {
				_ = w.Close()
			} else {
				_ = w.Flush()
			}
		}
		if tried[1].Len() < tried[0].Len() {
			tried[0] = tried[1]
		}
		stream, pending = append(stream, tried[0].Bytes()...), pending[:0]
	}
	return stream
}

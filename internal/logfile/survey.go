package logfile

import (
	"bytes"
	"errors"
	"io"
	"slices"
)

// sectorSize is the unit that a disk writes whole or not at all.
const sectorSize = 512

// maxLandmarks is how many unusable keyframes and seals a survey passes before
// it reads the file from the start. A crash leaves at most one.
const maxLandmarks = 4

// survey finds out what a file holds and where it ends.
type survey struct {
	r      io.ReaderAt
	start  chain // of the first keyframe
	size   int64
	synced int64 // a length that the file is known to have had on disk
}

// skipAhead returns the index as far as the seal or a late keyframe, without
// reading what is before them. If it cannot, it returns an empty index, and
// extend finds out why.
//
// It passes over keyframes inside the last commit. After a power cut, one of
// those can be whole although a frame before it never reached the disk.
func (s *survey) skipAhead() index {
	buf := make([]byte, min(readAhead, s.size)+headSize)
	tries, inLastCommit := 0, true
	for to := s.size; to > s.start.at && tries < maxLandmarks; to -= readAhead {
		from := max(s.start.at, to-readAhead)
		data, err := readSome(s.r, buf, from, min(to+headSize-1, s.size))
		if err != nil {
			break
		}
		var heads []frame
		for at, k := range s.start.salt.heads(from, data) {
			heads = append(heads, frame{kind: k, at: at})
		}
		for _, f := range slices.Backward(heads) {
			inLastCommit = inLastCommit && !f.kind.startsCommit()
			if inLastCommit || !f.kind.isKeyframe() && f.kind != kindSeal {
				continue
			}
			find := s.followLinks
			if f.kind == kindSeal {
				find = s.readSeal
			}
			if x, ok := find(f.at); ok {
				return x
			}
			if tries++; tries == maxLandmarks {
				break
			}
		}
	}
	return index{size: s.start.at}
}

func (s *survey) readSeal(at int64) (index, bool) {
	w := walkFrom(s.r, s.start.salt, at, s.size)
	f, err := w.next()
	marks, next, ok := parseSeal(f.body)
	if err != nil || !ok || !s.inOrder(marks, at) {
		return index{}, false
	}
	x := indexBefore(marks, len(marks)-1)
	x.marks, x.size, x.sealed, x.next = marks, w.at, true, next
	return x, true
}

// followLinks indexes the keyframes from the one at an offset back to the first.
// Where they lie close together, one read serves for many.
func (s *survey) followLinks(at int64) (index, bool) {
	const near = 4 << 10
	var marks []mark
	var window []byte // the file from offset from on
	buf, from := make([]byte, readAhead+headSize+linkSize), s.size
	for at != 0 {
		if at < from {
			if from = at; len(marks) > 0 && marks[len(marks)-1].at-at < near {
				from = max(0, at-readAhead)
			}
			window, _ = readSome(s.r, buf, from, at+headSize+linkSize) // a short read fails below
		}
		m, previous, ok := parseLink(window[min(at-from+headSize, int64(len(window))):], at)
		if !ok || previous < 0 || previous > at-frameOverhead-linkSize {
			return index{}, false
		}
		marks, at = append(marks, m), previous
	}
	slices.Reverse(marks)
	return indexBefore(marks, len(marks)-1), s.inOrder(marks, s.size)
}

// inOrder says whether marks could be all those of this file before end.
func (s *survey) inOrder(marks []mark, end int64) bool {
	for i, m := range marks[1:] {
		if m.at <= marks[i].at || m.Seq < marks[i].Seq || m.blocks < marks[i].blocks {
			return false
		}
	}
	last := marks[len(marks)-1]
	return marks[0].at == s.start.at && last.at < end && last.blocks < uint64(end)
}

// extend reads on from where x ends to where the log does, and says whether
// anything is missing or unfinished there.
func (s *survey) extend(x *index) (cut bool, err error) {
	for doubted := int64(-1); ; doubted = x.size {
		var f frame
		w := walkFrom(s.r, s.start.salt, x.size, s.size)
		for err = nil; err == nil; {
			f, _, err = x.read(w)
		}
		if len(x.marks) > 0 {
			cut, err = s.judge(x, f, err)
		}
		// A writer may have been halfway through the frame. It is damaged only
		// if it is still bad after the evidence against it was seen.
		if !isFlaw(err) || doubted == x.size {
			return cut, x.explain(err)
		}
	}
}

// judge returns cause, the reason why frame f could not be read, unless the log
// ends at f.
func (s *survey) judge(x *index, f frame, cause error) (cut bool, err error) {
	cut = x.size < s.synced
	torn := errors.Is(cause, errChecksum) && !cut && looksTorn(f)
	if !torn && !errors.Is(cause, errShort) {
		return false, cause
	}
	buf := make([]byte, min(readAhead, s.size-x.size)+headSize)
	for from := x.size; from < s.size; from += readAhead {
		data, err := readSome(s.r, buf, from, s.size)
		if err != nil {
			return false, err
		}
		if isBlank(data) {
			continue
		}
		cut = true
		for at, k := range s.start.salt.heads(from, data) {
			if at > x.size && k.startsCommit() {
				return false, cause // a later commit began, so this one was synced
			}
		}
	}
	if cut && x.sealed {
		return false, errMisfit
	}
	return cut, nil
}

// looksTorn says whether a bad frame could be an unfinished write over zeros:
// it stops early, or its share of some sector never arrived.
func looksTorn(f frame) bool {
	if f.raw[len(f.raw)-1] == 0 {
		return true
	}
	for rest, n := f.raw, sectorSize-int(f.at%sectorSize); len(rest) > 0; rest, n = rest[n:], sectorSize {
		if n = min(n, len(rest)); isBlank(rest[:n]) {
			return true
		}
	}
	return false
}

func isBlank(data []byte) bool { return bytes.Count(data, []byte{0}) == len(data) }

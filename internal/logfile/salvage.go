package logfile

import (
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/durable"
	"github.com/reprise/reprise/state"
)

// Salvage opens as much of a log as can be read. flaw says why that is less than
// its writer had committed. If it is nothing, both errors wrap [state.ErrDamaged].
func Salvage(path string) (r *Reader, flaw, err error) {
	switch r, flaw = Open(path); {
	case flaw == nil && r.seen.Load().short:
		return r, inFile(path, damaged("it is shorter than it once was")), nil
	case !errors.Is(flaw, state.ErrDamaged):
		return r, nil, flaw
	}
	r, err = openIntact(path)
	return r, flaw, err
}

// ReadHeader returns a log's header, however damaged the rest of it is.
func ReadHeader(path string) (eventlog.Header, error) {
	r, _, err := openStart(path)
	if err != nil {
		return eventlog.Header{}, err
	}
	defer r.Close()
	return r.Header(), nil
}

// openIntact opens a log as far as its first flaw after the header, wherever that lies.
func openIntact(path string) (*Reader, error) {
	r, size, err := openStart(path)
	if errors.Is(err, state.ErrDamaged) {
		if found, length := openHeadless(path); found != nil {
			r, size, err = found, length, nil
		}
	}
	if err != nil {
		return nil, err
	}
	x, _, err := r.readIntact(size)
	if err != nil {
		r.Close()
		return nil, inFile(path, err)
	}
	r.see(view{index: x, cut: x.size < size})
	return r, nil
}

// readIntact reads from the start up to the first flaw.
func (r *Reader) readIntact(size int64) (index, chain, error) {
	x, w := index{size: r.start.at}, &walker{r: r.r, chain: r.start, limit: size}
	for {
		end := w.chain
		if _, _, err := x.read(w); isFlaw(err) && len(x.marks) > 0 {
			return x, end, nil
		} else if err != nil {
			return x, end, x.explain(err)
		}
	}
}

// openHeadless finds the first keyframe of a log whose preamble or header is
// damaged, or returns nil. The salt and the chain follow from that frame's own
// checksums, and its body has others that prove it whole.
func openHeadless(path string) (r *Reader, size int64) {
	stat, err := os.Stat(path)
	if err != nil || !stat.Mode().IsRegular() {
		return nil, 0
	}
	f, err := durable.Open(path)
	if err != nil {
		return nil, 0
	}
	data, _ := readSome(f, make([]byte, preambleSize+maxHeader+2*frameOverhead+linkSize), 0, stat.Size())
	for at := preambleSize + frameOverhead; at+headSize+linkSize <= len(data); at++ {
		head := data[at : at+headSize]
		if _, _, linked := parseLink(data[at+headSize:], 0); head[0] != fence || kind(head[headSize-1]) != kindKeyframe || !linked {
			continue
		}
		start := chain{salt: salt(seedOf(binary.LittleEndian.Uint32(head[1:]), head[5:]) ^ uint32(at)), at: int64(at)}
		_, length := start.salt.parseHead(start.at, head)
		raw, _ := readSome(f, make([]byte, min(length, stat.Size())), start.at, stat.Size())
		if length == 0 || int64(len(raw)) < length {
			break
		}
		start.sum = seedOf(binary.LittleEndian.Uint32(raw[length-tailSize:]), raw[:length-tailSize])
		header := guessHeader(path, binary.LittleEndian.Uint32(data[formatAt:]))
		return &Reader{name: path, r: mended{f, start}, file: f, header: header, start: start}, stat.Size()
	}
	f.Close()
	return nil, 0
}

// seedOf returns the seed from which data has the checksum sum.
func seedOf(sum uint32, data []byte) uint32 {
	var byTop [256]byte
	for i, entry := range castagnoli {
		byTop[entry>>24] = byte(i)
	}
	sum = ^sum
	for _, b := range slices.Backward(data) {
		i := byTop[sum>>24]
		sum = (sum^castagnoli[i])<<8 | uint32(i^b)
	}
	return ^sum
}

// mended reads a file as if the chain before its first keyframe were whole.
type mended struct {
	io.ReaderAt
	start chain
}

func (m mended) ReadAt(buf []byte, at int64) (int, error) {
	n, err := m.ReaderAt.ReadAt(buf, at)
	for i, b := range binary.LittleEndian.AppendUint32(nil, m.start.sum) {
		if i := m.start.at - tailSize + int64(i) - at; i >= 0 && i < int64(n) {
			buf[i] = b
		}
	}
	return n, err
}

// guessHeader says what can be known without a header: the session, and the game of the logs beside it.
func guessHeader(path string, format uint32) storedHeader {
	h := eventlog.Header{Format: Format, Session: sessionOf(path)}
	if format == 1 {
		h.Format = 1
	}
	others, _, _ := listLogs(filepath.Dir(path))
	for _, other := range slices.Backward(others) {
		if r, _, err := openStart(other); err == nil {
			h.Game = r.header.Game
			r.Close()
			break
		}
	}
	return storedHeader{Header: h}
}

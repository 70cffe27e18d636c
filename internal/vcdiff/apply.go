package vcdiff

import (
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/flate"
)

var errMalformed = errors.New("the patch is malformed, or makes too long an answer")

// Apply returns what a patch from [Diff] makes out of was, up to limit bytes. It knows only the part of VCDIFF that Diff writes.
func Apply(was, patch []byte, limit int) ([]byte, error) {
	plain, err := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(patch)), 4*int64(limit)))
	if err != nil {
		return nil, err
	}
	bad := false
	in := reader{plain, &bad}
	if string(in.take(len(opening))) != opening || in.int() != len(was) || in.int() != 0 {
		return nil, errMalformed
	}
	in.int() // the length of the rest
	size, compressed, dataSize, instructionsSize, addressesSize := in.int(), in.byte(), in.int(), in.int(), in.int()
	data, instructions, addresses := reader{in.take(dataSize), &bad}, reader{in.take(instructionsSize), &bad}, reader{in.take(addressesSize), &bad}
	if size > limit || compressed != 0 {
		return nil, errMalformed
	}

	now := make([]byte, 0, size)
	for len(instructions.rest) > 0 && !bad && len(now) <= size {
		switch code := instructions.byte(); {
		case code >= codeAdd && code <= codeAdd+maxShortAdd:
			now = append(now, data.take(instructions.size(code-codeAdd, 0))...)
		case code >= codeCopy && code <= codeCopy+maxShortCopy-minCopy+1:
			source := reader{was, &bad}
			source.take(len(was) + len(now) - addresses.int())
			now = append(now, source.take(instructions.size(code-codeCopy, minCopy-1))...)
		default:
			bad = true
		}
	}
	if bad || len(now) != size {
		return nil, errMalformed
	}
	return now, nil
}

// reader takes from the front of some bytes. If they run out, it sets *bad and gives nothing.
type reader struct {
	rest []byte
	bad  *bool
}

func (r *reader) take(n int) (taken []byte) {
	if n < 0 || n > len(r.rest) {
		*r.bad = true
		return nil
	}
	taken, r.rest = r.rest[:n], r.rest[n:]
	return taken
}

func (r *reader) byte() int {
	if b := r.take(1); b != nil {
		return int(b[0])
	}
	return 0
}

// int reads a number of up to 28 bits.
func (r *reader) int() (n int) {
	for range 4 {
		b := r.byte()
		if n = n<<7 | b&0x7f; b < 0x80 {
			return n
		}
	}
	*r.bad = true
	return 0
}

// size returns an instruction's size, given what its code says of that.
func (r *reader) size(inCode, offset int) int {
	if inCode == 0 {
		return r.int()
	}
	return inCode + offset
}

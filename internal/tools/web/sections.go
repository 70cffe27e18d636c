package web

import (
	"encoding/binary"
	"slices"

	"github.com/reprise/reprise/internal/cursor"
)

// Sections of a WebAssembly program.
const (
	codeSection = 10
	dataSection = 11
)

// findSection returns where a section starts, and where its body lies. If there is none, all are 0.
func findSection(program []byte, wanted byte) (start, from, to int) {
	for to = len("\x00asm\x01\x00\x00\x00"); to < len(program); {
		size, n := binary.Uvarint(program[to+1:])
		if n <= 0 || size > uint64(len(program)-to-1-n) {
			break
		}
		if start, from, to = to, to+1+n, to+1+n+int(size); program[start] == wanted {
			return start, from, to
		}
	}
	return 0, 0, 0
}

// joinData returns the same program with its data in one segment. Go's linker cuts that
// at runs of zeros, into 100,000 segments whose addresses take more, compressed, than the zeros.
// A program whose data is not as the linker leaves it is returned as it is.
func joinData(program []byte) []byte {
	const (
		active  = 0    // a segment that is loaded at the start
		opEnd   = 0x0b // of its address
		maxData = 1 << 28
	)
	start, from, to := findSection(program, dataSection)
	in, data := cursor.Cursor{Data: program[from:to]}, []byte(nil)
	for count := in.Uvarint(); count > 0 && !in.Bad; count-- {
		kind, op, address, end := in.Uvarint(), in.Uvarint(), in.Uvarint(), in.Uvarint()
		if kind != active || op != opConst32 || end != opEnd || address > maxData {
			return program
		}
		segment := in.Text()
		data = append(data, make([]byte, max(int(address)+len(segment)-len(data), 0))...)
		copy(data[address:], segment)
	}
	if in.Bad {
		return program
	}
	segment := binary.AppendUvarint([]byte{1, active, opConst32, 0, opEnd}, uint64(len(data)))
	size := binary.AppendUvarint([]byte{dataSection}, uint64(len(segment)+len(data)))
	return slices.Concat(program[:start], size, segment, data, program[to:])
}

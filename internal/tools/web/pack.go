package web

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
)

// Machine code repeats itself but for its numbers, so it compresses far better with those
// set apart. A packed program is the lengths of these streams and then the streams, all
// gzipped twice, since long runs come out of the first pass as runs again. page/unpack.js puts it together again.
const (
	streamBefore   = iota // all up to the code
	streamAfter           // all after it
	streamOpcodes         // the code, without what goes to the others
	streamBranches        // how many blocks each leaves
	streamCalls
	streamOffsets   // of loads and stores
	streamConstants // one stream for each length from 1 to longConstant

	longConstant = 5 // or longer. Most are return addresses
	streamCount  = streamConstants + longConstant
)

// The opcodes of WebAssembly that have such a number. Any bytes are packed without loss, code or not.
const (
	opBranch, opBranchIf     = 0x0c, 0x0d
	opCall                   = 0x10
	opFirstLoad, opLastStore = 0x28, 0x3e // the alignment comes first
	opConst32, opConst64     = 0x41, 0x42

	more = 0x80 // marks each byte of a number but its last
)

// gzipLevel is the last that is worth its time.
const gzipLevel = 8

// pack compresses a program, with its data joined.
func pack(program []byte) []byte {
	program = joinData(program)
	var streams [streamCount][]byte
	var last [streamCount][longConstant]byte
	_, from, to := findSection(program, codeSection)
	streams[streamBefore], streams[streamAfter] = program[:from], program[to:]
	for code := program[from:to]; len(code) > 0; {
		op, kept, stream := code[0], 1, streamOpcodes
		switch {
		case op == opBranch || op == opBranchIf:
			stream = streamBranches
		case op == opCall:
			stream = streamCalls
		case op >= opFirstLoad && op <= opLastStore:
			stream, kept = streamOffsets, min(2, len(code))
		case op == opConst32 || op == opConst64:
			stream = streamConstants
		}
		streams[streamOpcodes], code = append(streams[streamOpcodes], code[:kept]...), code[kept:]
		if stream == streamOpcodes || len(code) == 0 {
			continue
		}
		length := 1
		for length < len(code) && code[length-1]&more != 0 {
			length++
		}
		if stream == streamConstants {
			stream += min(length, longConstant) - 1
			streams[streamOpcodes] = append(streams[streamOpcodes], byte(stream))
		}
		for i, b := range code[:length] {
			if counts := stream == streamBranches || stream == streamCount-1; counts && i < longConstant { // so each is near the last
				b, last[stream][i] = b&more|(b-last[stream][i])&^more, b
			}
			streams[stream] = append(streams[stream], b)
		}
		code = code[length:]
	}
	var lengths []byte
	for _, stream := range streams {
		lengths = binary.LittleEndian.AppendUint32(lengths, uint32(len(stream)))
	}
	lengths = binary.LittleEndian.AppendUint32(lengths, uint32(len(program)))
	return gzipped(gzipped(append([][]byte{lengths}, streams[:]...)...))
}

func gzipped(parts ...[]byte) []byte {
	var packed bytes.Buffer
	z, _ := gzip.NewWriterLevel(&packed, gzipLevel)
	for _, part := range parts {
		_, _ = z.Write(part) // a buffer takes all
	}
	z.Close()
	return packed.Bytes()
}

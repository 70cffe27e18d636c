package logfile

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"runtime/debug"

	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/version"
	"github.com/reprise/reprise/state"
)

// Format is the version of the file format that this package writes. It reads
// every earlier one too.
const Format = 2

// maxFormat is the highest number that is taken for a newer format, and not for damage.
const maxFormat = 1<<16 - 1

// ThisBuild returns a header that describes the running program.
func ThisBuild(game, gameVersion string) eventlog.Header {
	h := eventlog.Header{
		Format: Format, Game: game, GameVersion: gameVersion, Reprise: version.String(),
		Go: runtime.Version(), GOOS: runtime.GOOS, GOARCH: runtime.GOARCH, Program: version.Program(),
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "GOAMD64" {
				h.GOAMD64 = setting.Value
			}
		}
	}
	return h
}

// storedHeader is the body of a log's first frame.
type storedHeader struct {
	eventlog.Header
	// Run is the first session of the writer, whose name its sidecar keeps
	// through every rollover.
	Run string `json:"run"`
}

// A file starts with a preamble: the magic, the format, a salt, and a receipt.
const (
	magic        = "\x89RLOG\r\n\x1a"
	formatAt     = len(magic)
	saltAt       = formatAt + 4
	receiptAt    = saltAt + 4
	receiptSize  = 12
	preambleSize = receiptAt + receiptSize

	maxHeader = 1 << 20
)

// salt is random for each file and seeds its checksums, so that nothing from
// another file, or from inside a payload, passes for one of its frames.
type salt uint32

// appendReceipt appends a statement that the first size bytes were synced.
func (s salt) appendReceipt(buf []byte, size int64) []byte {
	buf = binary.LittleEndian.AppendUint64(buf, uint64(size))
	return binary.LittleEndian.AppendUint32(buf, checksum(uint32(s), buf[len(buf)-8:]))
}

// readReceipt reads a receipt that its writer may be replacing at this moment.
func (s salt) readReceipt(r io.ReaderAt, at int64) (size int64, ok bool) {
	var raw [receiptSize]byte
	for range 4 {
		if n, _ := r.ReadAt(raw[:], at); n == len(raw) && binary.LittleEndian.Uint32(raw[8:]) == checksum(uint32(s), raw[:8]) {
			return int64(binary.LittleEndian.Uint64(raw[:])), true
		}
		runtime.Gosched()
	}
	return 0, false
}

// appendStart appends the preamble and the header of a new file.
func (c *chain) appendStart(buf []byte, h storedHeader) ([]byte, error) {
	body, err := json.Marshal(h)
	if err != nil {
		return nil, err
	}
	if len(body) > maxHeader {
		return nil, fmt.Errorf("the header takes %d bytes, and the limit is %d: shorten the game's name or version", len(body), maxHeader)
	}
	return c.appendFrame(c.appendPreamble(buf, Format, 0), kindHeader, body), nil
}

func (c *chain) appendPreamble(buf []byte, format int, synced int64) []byte {
	buf = binary.LittleEndian.AppendUint32(append(buf, magic...), uint32(format))
	buf = binary.LittleEndian.AppendUint32(buf, uint32(c.salt))
	c.at, c.sum = int64(preambleSize), uint32(c.salt)
	return c.salt.appendReceipt(buf, synced)
}

// readStart returns a file's header, and the place of its first keyframe.
func readStart(r io.ReaderAt, size int64) (h storedHeader, c chain, err error) {
	var raw [preambleSize]byte
	n, err := r.ReadAt(raw[:max(0, min(size, int64(len(raw))))], 0)
	format := binary.LittleEndian.Uint32(raw[formatAt:])
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return h, c, err
	case n == 0:
		return h, c, damaged("the file is empty; use another copy or an earlier session")
	case string(raw[:formatAt]) == magic && format > Format && format <= maxFormat:
		return h, c, fmt.Errorf("%w: the log has format %d, and this build reads up to format %d; use the newer build", state.ErrNewer, format, Format)
	case n < len(raw) || string(raw[:formatAt]) != magic:
		return h, c, damaged("the file does not start as a log does\nits start is lost, or it is none: logs are the .rlog files in a data folder's sessions/")
	}
	seed := binary.LittleEndian.Uint32(raw[saltAt:])
	w := walker{r: r, chain: chain{salt(seed), int64(preambleSize), seed}, limit: min(size, int64(preambleSize+frameOverhead+maxHeader))}
	f, err := w.next()
	if err != nil && !isFlaw(err) {
		return h, c, err
	}
	if err != nil || f.kind != kindHeader || json.Unmarshal(f.body, &h) != nil || h.Format != int(format) {
		return h, c, damaged("the header is cut off or fails its checksum\n%s", repairAdvice)
	}
	return h, w.chain, nil
}

package logfile

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/reprise/reprise/eventlog"
)

// Repair copies a log, up to its first damage, to a new file, and sums up the
// copy. It changes nothing in the original, and overwrites no file. A damaged
// header is made anew.
func Repair(from, to string) (eventlog.Info, error) {
	if _, err := os.Lstat(to); err == nil {
		return eventlog.Info{}, fmt.Errorf("cannot repair into %s: %w; name a new file", to, fs.ErrExist)
	}
	r, err := openIntact(from)
	if err != nil {
		return eventlog.Info{}, err
	}
	defer r.Close()
	x := r.seen.Load().index
	if err := createWhole(RealDisk{}, to, func(f File) error { return r.copyFrames(f, x.size) }); err != nil {
		return eventlog.Info{}, advise(err)
	}
	return x.info(), nil
}

// copyFrames writes the header, and the frames up to end, each at its old offset.
func (r *Reader) copyFrames(f File, end int64) error {
	header, err := json.Marshal(r.header)
	room := int(r.start.at) - preambleSize - frameOverhead
	if err != nil {
		return err
	} else if len(header) > room {
		return damaged("a new header does not fit in the place of the old; give the log a shorter name")
	}
	c := chain{salt: r.start.salt}
	out := bufio.NewWriter(io.NewOffsetWriter(f, 0))
	buf := c.appendFrame(c.appendPreamble(nil, r.header.Format, end), kindHeader, header, bytes.Repeat([]byte{' '}, room-len(header)))
	for w := walkFrom(r.r, c.salt, r.start.at, end); ; {
		if _, err := out.Write(buf); err != nil || w.at == end {
			return out.Flush() // which returns the error of a write
		}
		next, err := w.next()
		if err != nil {
			return err
		}
		buf = c.appendFrame(buf[:0], next.kind, next.body)
	}
}

package logfile

import (
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/reprise/reprise/eventlog"
)

// Repair copies a log, up to its first damage, to a new file, and sums up the
// copy. It changes nothing in the original, and overwrites no file.
func Repair(from, to string) (eventlog.Info, error) {
	if _, err := os.Lstat(to); err == nil {
		return eventlog.Info{}, fmt.Errorf("cannot repair into %s: %w; name a new file", to, fs.ErrExist)
	}
	r, size, err := openStart(from)
	if err != nil {
		return eventlog.Info{}, err
	}
	defer r.Close()
	x, _, err := r.readIntact(size)
	if err != nil {
		return eventlog.Info{}, inFile(from, err)
	}
	err = createWhole(RealDisk{}, to, func(f File) error {
		if _, err := io.Copy(io.NewOffsetWriter(f, 0), io.NewSectionReader(r.r, 0, x.size)); err != nil {
			return err
		}
		return r.start.salt.writeReceipt(f, x.size)
	})
	if err != nil {
		return eventlog.Info{}, advise(err)
	}
	return x.info(), nil
}

// readIntact reads from the start up to the first flaw, wherever that lies.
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

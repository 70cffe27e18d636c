package logfile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/reprise/reprise/internal/durable"
)

// ErrGap is wrapped by the error for a commit that a [Mirror] cannot use because
// it lacks an earlier one. Write the session again from its start.
var ErrGap = errors.New("earlier commits are missing")

// Mirror writes a replica's commits into a folder, as the same files that their
// writer made. They can be read at any moment, and are durable once sealed or
// after Close. A Mirror serves one goroutine.
type Mirror struct {
	dir    string
	copy   *mirrored // the log that was written last
	parent string    // of the session that started last
}

// mirrored is a log that a Mirror has open.
type mirrored struct {
	*Reader
	index   index
	end     chain
	out     File // nil until something is written
	session string
}

// NewMirror returns a mirror that writes into dir. It goes on from whatever is
// intact there, be it the work of a Mirror or of a Writer that has stopped.
func NewMirror(dir string) *Mirror { return &Mirror{dir: dir} }

// Write checks a commit and adds it to its log. One that the log already has is
// compared, and changes nothing.
func (m *Mirror) Write(c Commit) error {
	if !IsSessionName(c.Session) || c.Offset < 0 {
		return damaged("a commit claims to be at byte %d of session %.40q", c.Offset, c.Session)
	}
	err := m.write(c)
	if err == nil && !m.copy.index.sealed {
		return nil
	}
	if errors.Is(err, ErrGap) && c.Session == m.parent {
		err = nil // the end of a session that rolled over into the one being copied
	}
	return errors.Join(inFile(logPath(m.dir, c.Session), advise(err)), m.Close())
}

func (m *Mirror) write(c Commit) error {
	if c.Offset == 0 {
		if err := m.create(c); err != nil {
			return err
		}
		// The receipt is the one part of a file that changes.
		c.Offset, c.Data = int64(preambleSize), c.Data[preambleSize:]
	}
	if m.copy == nil || m.copy.session != c.Session {
		if err := m.open(c.Session); err != nil {
			return err
		}
	}
	return m.copy.add(c)
}

// create makes the file that a session's first commit starts, if there is none.
func (m *Mirror) create(c Commit) error {
	r, err := NewReader(bytes.NewReader(c.Data), int64(len(c.Data)), "its first commit")
	if err != nil {
		return err
	}
	if r.header.Session != c.Session || r.Info().Bytes != int64(len(c.Data)) {
		return damaged("its first commit is not the start of this session")
	}
	m.parent = r.header.Parent
	path := logPath(m.dir, c.Session)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := durable.MkdirAll(m.dir); err != nil {
		return err
	}
	return createWhole(RealDisk{}, path, writes(c.Data))
}

func (m *Mirror) open(session string) error {
	if err := m.Close(); err != nil {
		return err
	}
	r, size, err := openStart(logPath(m.dir, session))
	if errors.Is(err, fs.ErrNotExist) {
		return ErrGap
	} else if err != nil {
		return err
	}
	m.copy = &mirrored{Reader: r, session: session}
	m.copy.index, m.copy.end, err = r.readIntact(size)
	return err
}

func (l *mirrored) add(c Commit) error {
	if c.Offset > l.end.at {
		return fmt.Errorf("%w: it has %d bytes, and got a commit for byte %d", ErrGap, l.end.at, c.Offset)
	}
	had := make([]byte, min(l.end.at-c.Offset, int64(len(c.Data))))
	if _, err := l.r.ReadAt(had, c.Offset); err != nil {
		return err
	}
	fresh, same := bytes.CutPrefix(c.Data, had)
	if !same {
		return damaged("it differs from the replica after byte %d; move it away and copy it again", c.Offset)
	}
	if len(fresh) == 0 {
		return nil
	}
	x, w := l.index, &walker{chain: l.end, window: fresh, limit: l.end.at + int64(len(fresh))}
	for w.at < w.limit {
		if _, _, err := x.read(w); err != nil {
			return damaged("the replica's frame for byte %d %v", x.size, err)
		}
	}
	if err := l.openForWriting(); err != nil {
		return err
	}
	if _, err := l.out.WriteAt(fresh, l.end.at); err != nil {
		return err
	}
	l.index, l.end = x, w.chain
	return nil
}

// openForWriting drops whatever follows the intact frames: zeros, or a torn or
// damaged part that the replica is about to replace.
func (l *mirrored) openForWriting() (err error) {
	if l.out != nil {
		return nil
	}
	if _, live := l.askSidecar(); live {
		return errors.New("its writer is still running: close that first")
	}
	if l.out, err = (RealDisk{}).Open(l.name, os.O_WRONLY); err != nil {
		return err
	}
	return l.start.salt.finish(l.out, l.end.at)
}

// Close makes what was written durable. The Mirror can be used again.
func (m *Mirror) Close() error {
	l := m.copy
	if l == nil {
		return nil
	}
	m.copy = nil
	var err error
	if l.out != nil {
		err = errors.Join(l.start.salt.finish(l.out, l.end.at), l.out.Close())
	}
	return errors.Join(err, l.Close())
}

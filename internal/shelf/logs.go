package shelf

import (
	"io"

	"github.com/reprise/reprise/eventlog"
	"github.com/reprise/reprise/internal/layout"
	"github.com/reprise/reprise/internal/logfile"
)

// Logs is logs that lie in no folder, such as a browser's.
type Logs interface {
	// Sessions returns names, oldest first.
	Sessions() ([]string, error)
	// Log returns the bytes of a session so far.
	Log(session string) (*io.SectionReader, error)
}

// Of returns a shelf that has some logs, and no slots.
func Of(l Logs) Shelf { return logs{l} }

type logs struct{ Logs }

func (logs) Path(session string) string { return session + layout.LogExt }

func (l logs) Open(session string) (*Session, error) {
	data, err := l.Log(session)
	if err != nil {
		return nil, err
	}
	reader, err := logfile.NewReader(data, data.Size(), l.Path(session))
	if err != nil {
		return nil, err
	}
	return &Session{Reader: reader, Name: session, Shelf: l, File: reader}, nil
}

func (l logs) CopyLog(to io.Writer, session string, info eventlog.Info) error {
	data, err := l.Log(session)
	if err != nil {
		return err
	}
	return copyLog(to, data, info)
}

func (logs) crash(string) (*logfile.Crash, error) { return nil, nil }
func (logs) SlotFiles() ([]string, error)         { return nil, nil }
func (logs) CopySlot(io.Writer, string) error     { return nil }

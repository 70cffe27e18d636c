package report

import (
	"archive/zip"
	"encoding/json"
	"io"
	"path"
	"time"

	"github.com/reprise/reprise/internal/shelf"
)

// archive is the zip file that is being written.
type archive struct {
	zip     *zip.Writer
	date    time.Time // of its entries
	entries map[string]*shelf.PieceWriter
	last    *shelf.PieceWriter
}

func newArchive(to io.Writer, date time.Time) *archive {
	a := &archive{zip: zip.NewWriter(to), date: date, entries: map[string]*shelf.PieceWriter{}}
	a.zip.RegisterCompressor(zip.Deflate, func(to io.Writer) (io.WriteCloser, error) {
		a.last = shelf.NewPieceWriter(to)
		return a.last, nil
	})
	return a
}

func (a *archive) add(dir, name string, write func(io.Writer) error) error {
	name = path.Join(dir, name)
	entry, err := a.zip.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: a.date})
	if err != nil {
		return err
	}
	a.entries[name] = a.last
	return write(entry)
}

// close adds the manifest, and ends the file.
func (a *archive) close(m shelf.Manifest) error {
	entry, err := a.zip.CreateHeader(&zip.FileHeader{Name: shelf.ManifestName, Modified: a.date}) // which ends the entry before
	if err != nil {
		return err
	}
	m.Format, m.Pieces = shelf.ReportFormat, map[string][]int64{}
	for name, pieces := range a.entries {
		m.Pieces[name] = pieces.Lengths
	}
	if err := json.NewEncoder(entry).Encode(m); err != nil {
		return err
	}
	return a.zip.Close()
}

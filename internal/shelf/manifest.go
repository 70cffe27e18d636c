package shelf

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/reprise/reprise/state"
)

const (
	// ManifestName is the entry that holds a report's [Manifest]. A report of format 1 has none.
	ManifestName = "report.json"
	// ReportFormat is the format that this build writes. It reads the earlier one too.
	ReportFormat = 2

	maxManifestBytes = 16 << 20
)

// Manifest describes a report.
type Manifest struct {
	Format int `json:"format"`
	// Pieces has the [PieceWriter.Lengths] of each compressed entry.
	Pieces map[string][]int64 `json:"pieces"`
	// LeftOut is nil unless the game marks secrets.
	LeftOut *LeftOut `json:"left_out,omitempty"`
}

// LeftOut says what a report lacks, because of the game's secrets.
type LeftOut struct {
	// Marked lists the marked places whose values have been replaced by stand-ins.
	Marked []string `json:"marked"`
	// Copies lists the other places that had one of those values, and have its stand-in too.
	Copies []string `json:"copies"`
	// Unread lists the files, or ends of files, that could not be searched for secrets.
	Unread []string `json:"unread"`
}

// LeftOut returns what the session's report lacks, or nil if it is in no report or that lacks nothing for the sake of secrets.
func (s *Session) LeftOut() *LeftOut {
	if r, ok := s.Shelf.(*reportFile); ok {
		return r.manifest.LeftOut
	}
	return nil
}

func readManifest(archive *zip.Reader) (m Manifest, err error) {
	i := slices.IndexFunc(archive.File, func(entry *zip.File) bool { return entry.Name == ManifestName })
	if i < 0 {
		return m, nil
	}
	entry, err := archive.File[i].Open()
	if err != nil {
		return m, err
	}
	defer entry.Close()
	data, err := io.ReadAll(io.LimitReader(entry, maxManifestBytes))
	if err == nil {
		err = json.Unmarshal(data, &m)
	}
	if m.Format > ReportFormat {
		return m, fmt.Errorf("%w: the report has format %d, and this build reads up to format %d; use the newer build", state.ErrNewer, m.Format, ReportFormat)
	} else if err != nil {
		return m, fmt.Errorf("%s: %w", ManifestName, err)
	}
	return m, nil
}

// bounds returns where each piece of an entry starts in the file, and where the last ends.
// It returns nil if the entry is not as a report has it, because another program has packed it.
func (m *Manifest) bounds(entry *zip.File, offset int64) []int64 {
	lengths, bounds := m.Pieces[entry.Name], []int64{offset}
	end := offset + int64(entry.CompressedSize64)
	for _, length := range lengths {
		if length <= 0 || length > end-offset {
			return nil
		}
		offset += length
		bounds = append(bounds, offset)
	}
	if entry.Method != zip.Deflate || offset != end || uint64(len(lengths)) != (max(entry.UncompressedSize64, 1)-1)/pieceSize+1 {
		return nil
	}
	return bounds
}

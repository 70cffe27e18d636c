package jetstream

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// catalog names the object that holds each save file. Objects never change, and
// a save counts only once a catalog that names it is in the stream. That is how
// the fence guards the saves too.
type catalog struct {
	files map[string]object // by path in a data folder; nil if the stream has no catalog
	edition
}

type object struct {
	Name   string `json:"object"` // WRITER-N
	Chunks string `json:"nuid"`   // the store's name for its content
	Digest string `json:"sha256"`
}

// edition places a catalog in the game. Unlike a record's number, it holds across a loss.
type edition struct {
	seq uint64 // the log's last when the catalog was written; 0 if that is not known

	// When the cluster was last restored, the folder had its saves as of one seq,
	// and its log up to another. It may have missed saves between the two.
	missedAfter, missedBefore uint64
}

func (e edition) header() string { return fmt.Sprint(e.seq, e.missedAfter, e.missedBefore) }

// isBefore reports whether a folder has had a later catalog.
func (c catalog) isBefore(t tie) bool { return c.files == nil || 0 < c.seq && c.seq < t.Seq }

// mayHaveMissed reports whether a folder can have saves that the restored cluster never got.
func (c catalog) mayHaveMissed(t tie) bool { return c.missedAfter < t.Seq && t.Seq < c.missedBefore }

func parseCatalog(r record) (c catalog, err error) {
	if json.Unmarshal(r.data, &c.files) != nil || c.files == nil {
		return c, r.damaged("is no list of saves")
	}
	for file := range c.files {
		folder, name := path.Split(file)
		if !filepath.IsLocal(file) || folder != "" && folder != "saves/" || path.Ext(name) != ".db" || strings.Contains(name, `\`) {
			return c, r.damaged("names a file that is no save")
		}
	}
	_, _ = fmt.Sscan(r.header.Get(headerEdition), &c.seq, &c.missedAfter, &c.missedBefore) // it is optional
	return c, nil
}

// lastCatalog returns the latest one, from a replica that has a fence or a catalog from reached on.
func (s *space) lastCatalog(ctx context.Context, reached uint64) (catalog, error) {
	records, err := s.latest(ctx, reached, kindSaves)
	if i := slices.IndexFunc(records, func(r record) bool { return r.kind == kindSaves }); err == nil && i >= 0 {
		return parseCatalog(records[i])
	}
	return catalog{}, err
}

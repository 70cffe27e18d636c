package jetstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// catalog names the object that holds each save file, by its path in a data
// folder. Objects never change, and a save counts only once a catalog that names
// it is in the stream. That is how the fence guards the saves too.
type catalog map[string]object

type object struct {
	Name   string `json:"object"` // TERM-N
	Chunks string `json:"nuid"`   // the store's name for its content
	Digest string `json:"sha256"`
}

func parseCatalog(r record) (catalog, error) {
	var c catalog
	if json.Unmarshal(r.data, &c) != nil || c == nil {
		return nil, r.damaged("is no list of saves")
	}
	for file := range c {
		folder, name := path.Split(file)
		if !filepath.IsLocal(file) || folder != "" && folder != "saves/" || path.Ext(name) != ".db" || strings.Contains(name, `\`) {
			return nil, r.damaged("names a file that is no save")
		}
	}
	return c, nil
}

// lastCatalog returns the latest one. Replicas can be behind, so it takes the
// word only of one that also has a fence or a catalog from a given number on.
func (s *space) lastCatalog(ctx context.Context, reached uint64) (catalog, error) {
	records, err := fetch(ctx, func(ctx context.Context) ([]record, error) {
		records, err := s.ask(ctx, s.streamName(), fmt.Appendf(nil, `{"multi_last":[%q,%q]}`, s.subject(kindSaves), s.subject(kindFence)))
		if err == nil && !slices.ContainsFunc(records, func(r record) bool { return r.number >= reached }) {
			err = errors.New("the replica is behind")
		}
		return records, err
	})
	if i := slices.IndexFunc(records, func(r record) bool { return r.kind == kindSaves }); err == nil && i >= 0 {
		return parseCatalog(records[i])
	}
	return catalog{}, err
}

package machine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/state"
)

// The host keeps other processes' records in its table, dormant, so that they
// are logged, saved and inspected like its own.

// defaultClient owns the records of a client that gives no name.
const defaultClient = "client"

// recordName is a SaveID, or the key that it is derived from.
type recordName struct {
	ID  state.SaveID `json:"id,omitzero"`
	Key string       `json:"key,omitzero"`
}

func (n recordName) id() (state.SaveID, error) {
	switch {
	case n.ID.IsZero() == (n.Key == ""):
		return n.ID, bus.ErrBadPayload.Withf(`name the record by either "id" or "key"`)
	case n.Key != "":
		return state.IDFor(n.Key), nil
	}
	return n.ID, nil
}

type clientRecord struct {
	ID      state.SaveID    `json:"id,omitzero"`
	Key     string          `json:"key,omitzero"`
	Type    string          `json:"type"`
	Scene   string          `json:"scene"`
	Version int             `json:"version"`
	Process string          `json:"process,omitzero"`
	Profile bool            `json:"profile,omitzero"`
	State   json.RawMessage `json:"state"`
}

type recordFilter struct {
	Process string       `json:"process,omitzero"`
	Type    string       `json:"type,omitzero"`
	Scene   *string      `json:"scene,omitzero"`
	After   state.SaveID `json:"after,omitzero"`
}

type recordPage struct {
	Records []clientRecord `json:"records"`
	More    bool           `json:"more"` // ask again with the last id as "after"
}

func (ps *peers) putRecord(put *clientRecord) error {
	id, err := recordName{put.ID, put.Key}.id()
	r := state.Record{ID: id, Type: put.Type, Scene: put.Scene, Version: cmp.Or(put.Version, 1), Process: cmp.Or(put.Process, defaultClient)}
	if err = cmp.Or(err, bus.CheckName("type", r.Type), bus.CheckName("process", r.Process)); err != nil {
		return err
	}
	switch {
	case len(put.State) == 0 || r.Version < 0 || len(r.Scene) > maxSceneName:
		return bus.ErrBadPayload.Withf(`a record needs a "state", a "version" from 1, and a "scene" of at most %d bytes`, maxSceneName)
	case put.Profile && r.Scene != "":
		return bus.ErrBadPayload.Withf("a record of the profile cannot be in a scene")
	case put.Profile:
		r.Flags = state.Profile
	}
	if r.State, err = codec.FromPlainJSON(put.State); err != nil {
		return bus.ErrBadPayload.Withf(`"state": %v`, err)
	}
	if err := cmp.Or(ps.checkClients(r.Process), ps.checkOwner(&r)); err != nil {
		return err
	}
	if old := ps.h.table.byID[id]; old != nil && old.Version > r.Version {
		return fmt.Errorf("%v is stored at version %d, and would be overwritten by version %d", old, old.Version, r.Version)
	}
	ps.h.table.put(&component{Record: r})
	ps.h.changed = true
	return nil
}

// checkClients refuses a change to records that are not a client's, or that
// was made before the client knew of a load.
func (ps *peers) checkClients(process string) error {
	if process == "" || hasGuest(&ps.h.state, process) {
		return bus.ErrForbidden.Withf("only the records of clients can be changed this way")
	}
	if p := ps.h.state.Processes[process]; p != nil && p.Loading != 0 {
		return fmt.Errorf("the game was loaded meanwhile: get the records again, and arrive at barrier %d first", p.Loading)
	}
	return nil
}

func (ps *peers) checkOwner(r *state.Record) error {
	switch old := ps.h.table.byID[r.ID]; {
	case r.ID.IsZero():
		return fmt.Errorf("a %s in the process %q has no SaveID", r.Type, r.Process)
	case old == nil || old.Process == r.Process:
		return nil
	default:
		return fmt.Errorf("the SaveID of %s in the process %q is already that of %v in the process %q", describe(r), r.Process, old, cmp.Or(old.Process, "host"))
	}
}

func (ps *peers) find(name *recordName) (*component, error) {
	id, err := name.id()
	if err == nil && ps.h.table.byID[id] == nil {
		err = bus.ErrNoHandler.Withf("there is no record %v", id)
	}
	return ps.h.table.byID[id], err
}

func (ps *peers) deleteRecord(name *recordName) error {
	c, err := ps.find(name)
	if err == nil {
		err = ps.checkClients(c.Process)
	}
	if err == nil {
		ps.h.cast.discard(c)
	}
	return err
}

func (ps *peers) getRecord(name *recordName) (any, error) {
	c, err := ps.find(name)
	if err != nil {
		return nil, err
	}
	return ps.forClient(c)
}

func (ps *peers) forClient(c *component) (*clientRecord, error) {
	r, _, err := ps.h.Record(c.ID)
	if err != nil {
		return nil, err
	}
	text, err := codec.ToPlainJSON(r.State)
	return &clientRecord{ID: r.ID, Type: r.Type, Scene: r.Scene, Version: r.Version, Process: r.Process, Profile: r.Flags&state.Profile != 0, State: text}, err
}

func (ps *peers) listRecords(f *recordFilter) (any, error) {
	found := filter(ps.h.table.all(), func(c *component) bool {
		return c.Process == cmp.Or(f.Process, defaultClient) && c.ID.Compare(f.After) > 0 &&
			(f.Type == "" || c.Type == f.Type) && (f.Scene == nil || c.Scene == *f.Scene)
	})
	slices.SortFunc(found, func(a, b *component) int { return a.ID.Compare(b.ID) })
	page, size := recordPage{}, 0
	for i, c := range found {
		r, err := ps.forClient(c)
		if err != nil {
			return nil, err
		}
		size += len(r.State) + 6*len(r.Scene) + 300
		if page.More = i > 0 && size > bus.MaxPayload; page.More {
			break
		}
		page.Records = append(page.Records, *r)
	}
	return page, nil
}

package explore

import (
	"bytes"
	"encoding/gob"
	"path/filepath"

	"github.com/reprise/reprise/internal/durable"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/state"
)

// ground is what an origin has from files and tasks. Those may change, as when the game
// is running in the same folder, so a child takes its parent's in place of its own.
type ground struct {
	Keyframe *records.Keyframe
	Slots    map[string]*state.Slot
	Profile  []state.Record
	Ran      []ranTask
}

func (o *Origin) writeGround(d *desk) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(ground{o.keyframe, o.store.slots, o.store.profile, o.results.kept()}); err != nil {
		return err
	}
	return durable.ReplaceFile(filepath.Join(d.dir, groundFile), data.Bytes())
}

func (o *Origin) readGround(d *desk) error {
	data, err := durable.ReadFile(filepath.Join(d.dir, groundFile))
	if err != nil {
		return err
	}
	var g ground
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&g); err != nil {
		return err
	}
	o.keyframe, o.store = g.Keyframe, store{g.Slots, g.Profile}
	o.results.keep(g.Ran...)
	return nil
}

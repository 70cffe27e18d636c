package gametest

import (
	"cmp"
	"fmt"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/tools/explore"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

// load is a slot, and the game at the end of the step that loaded it.
type load struct {
	slot            string
	saved, restored []state.Record
	err             error
}

// noteLoad keeps what a step has loaded, before a timer or a task changes the game or the slot.
func (r *run) noteLoad(step []bus.Message) {
	for _, m := range step {
		if m.Topic != lifecycle.SaveLoaded.Topic() && m.Topic != lifecycle.Started.Topic() {
			continue
		}
		request, _ := lifecycle.SaveLoaded.Payload(m) // both have this payload, and the machine has encoded it
		if request.Slot == "" {                       // a new game
			continue
		}
		restored, err := r.machine.Records()
		saved, unread := savestore.New(r.dir).Read(request.Slot)
		if r.loaded = (load{slot: request.Slot, restored: restored, err: cmp.Or(err, unread)}); unread == nil {
			r.loaded.saved = saved.Records
		}
	}
}

// ExpectRestored fails the test unless the session's last load was of this slot, and gave the game as the slot had
// it. What has happened since, such as a timer that was due, does not count. Nor does [lifecycle.Explore.ChangedByLoad].
func (g *Game) ExpectRestored(slot string) {
	g.t.Helper()
	if g.loaded.slot != slot {
		g.carriedOut("ExpectRestored", fmt.Errorf("the slot %q is not the last that this session has loaded", slot))
		return
	}
	g.must(g.loaded.err)
	if _, what := explore.Unrestored(g.game, g.loaded.saved, g.loaded.restored); what != "" {
		g.t.Errorf("%s", what)
	}
}

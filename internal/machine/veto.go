package machine

import (
	"slices"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/erased"
)

// A running component can veto autosaves. So that this loses no play from before
// it, the game is saved on its way to a scene or a new game that may have one.

func (sa *saver) autosaveVetoed() (vetoed bool) {
	for _, k := range sa.h.kinds {
		if !k.vetoes {
			continue
		}
		for _, c := range k.members.inOrder() {
			if err := protect(func() error { vetoed = c.started() && c.value.(erased.Vetoer).VetoAutosave(); return nil }); err != nil {
				sa.h.cast.fail(c, "VetoAutosave", err)
			}
			if vetoed {
				return true
			}
		}
	}
	return false
}

// lastChance reports whether there is something to autosave, and nothing against it yet.
func (sa *saver) lastChance() bool {
	return (sa.h.state.Unsaved || sa.h.changed) && !sa.autosaveVetoed()
}

func (sa *saver) newGame(*bus.None) error {
	h := sa.h
	err := h.request(&job{Kind: jobLoad})
	if err == nil && slices.ContainsFunc(h.kinds, func(k *kind) bool { return k.vetoes }) && sa.lastChance() {
		h.newRule = ruleVeto
		h.jobs.queue = slices.Insert(h.jobs.queue, len(h.jobs.queue)-1, &job{Kind: jobAuto, Slot: autoSlot})
	}
	return err
}

// saveBefore is called when a scene change has drawn its scenes, and has yet to
// tear anything down. It cannot wait there, so it cuts an autosave with every guest
// absent, which is written as soon as the change is over.
func (sa *saver) saveBefore(change *job, entering []*blueprint) {
	h := sa.h
	if !sa.mayVeto(change, entering) || !sa.lastChance() {
		return
	}
	h.newRule = ruleVeto
	j := &job{Kind: jobAuto, Slot: autoSlot, Done: "guests"}
	_ = sa.runHooks(j)
	j.Err = bus.AsError(sa.cutAlone(j))
	h.jobs.queue = slices.Insert(h.jobs.queue, 1, j)
}

// mayVeto reports whether a component that can veto will be running after a scene change.
func (sa *saver) mayVeto(change *job, entering []*blueprint) bool {
	h := sa.h
	for _, k := range h.kinds {
		if !k.vetoes {
			continue
		}
		if slices.ContainsFunc(k.members.inOrder(), func(c *component) bool { return c.active() && !slices.Contains(change.Leaving, c.Scene) }) {
			return true
		}
		for _, b := range entering {
			if slices.ContainsFunc(b.components, func(r registration) bool { return r.kind == k }) ||
				len(h.table.in(b.scene, func(c *component) bool { return h.byName[c.Type] == k })) > 0 {
				return true
			}
		}
	}
	return false
}

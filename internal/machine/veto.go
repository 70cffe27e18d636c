package machine

import (
	"slices"

	"github.com/reprise/reprise/internal/erased"
	"github.com/reprise/reprise/internal/image"
)

// askVeto is the first stage of a save. After a veto only the profile is written.
func (sa *saver) askVeto(j *job) error {
	j.Vetoed = j.Kind != jobSave && sa.autosaveVetoed()
	return nil
}

// autosaveVetoed asks the running components.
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

// keep is the last stage before a scene change or a load tears anything down.
//
// Whether what follows will veto is not known until it runs. So a game that has a
// type which can veto puts an autosave ahead of a scene change or a new game.
// Otherwise a load only notes where the logs have the game that it ends.
func (sa *saver) keep(j *job) error {
	h, s := sa.h, &sa.h.state
	mayVeto := j.Slot == "" && slices.ContainsFunc(h.kinds, func(k *kind) bool { return k.vetoes })
	furthest := j.Kind == jobLoad && s.Lineage.Play > 0 && (s.Furthest == nil || s.Lineage.Play > s.Furthest.Lineage.Play)
	switch {
	case !mayVeto && !furthest, !s.Unsaved && !h.changed, sa.autosaveVetoed():
	case mayVeto:
		h.newRule = ruleVeto
		h.jobs.queue = slices.Insert(h.jobs.queue, 0, &job{Kind: jobAuto, Slot: autoSlot})
	default:
		s.Furthest = &image.Landmark{Seq: h.courier.step.Input().Seq - 1, Lineage: s.Lineage.Brief(), Left: true}
	}
	return nil
}

// Package autosave writes the slot from which a game continues, and never
// overwrites a game that exists nowhere else. Another computer may have put one
// there at any moment.
package autosave

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/reprise/reprise/internal/lineage"
	"github.com/reprise/reprise/internal/order"
	"github.com/reprise/reprise/state"
)

const (
	// Slot is the slot of autosaves.
	Slot = "auto"

	maxRotated = 5 // auto-1 to auto-5
)

// Branches is a family of slots that are named after their games, so that a sync never puts another game in the place of one.
type Branches struct {
	prefix string
	most   int
}

var (
	// Kept holds the games that a conflict has left over.
	Kept = Branches{"auto-kept-", 10}
	// Left holds the furthest game of a computer, where a load ended it before it was autosaved.
	Left = Branches{"auto-left-", 2}
)

// IsOwn reports whether a slot is one that autosaves make, rotate or remove.
func IsOwn(slot string) bool { return slot == Slot || strings.HasPrefix(slot, Slot+"-") }

// Store is where slots are kept.
type Store interface {
	Read(slot string) (*state.Slot, error)
	// Write first rotates the old slot, if keep is above 0, and keeps that many.
	Write(slot *state.Slot, keep int) error
	// Meta describes one slot, and List all of them.
	Meta(slot string) (state.Meta, error)
	List() ([]state.Meta, error)
	Delete(slot string) error
}

// Options say how an autosave treats the one before it.
type Options struct {
	// Rotate rotates that one even if the new one holds it, unless they are the same.
	Rotate bool
	// Insist takes the place of a game from elsewhere even if that has more play.
	Insist bool
}

// Rival is a game that was found in [Slot], and that the game being saved knew nothing of.
type Rival struct {
	// Slot is where it is now. If that is still [Slot], the game being saved is in Ours.
	Slot, Ours string
	Lineage    lineage.Lineage
}

// Write saves a game as the autosave. If it finds a rival, both are kept, and the
// one to go on with is left in [Slot].
func Write(store Store, game *state.Slot, o Options) (*Rival, error) {
	old, err := store.Meta(Slot)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, write(store, game, Slot, 0)
	} else if err != nil {
		return nil, err
	}
	ours, theirs := lineage.Of(game.Meta), lineage.Of(old)
	same := theirs.Knows(ours) && theirs.Holds(ours)
	switch {
	case ours.Knows(theirs) && (o.Rotate && !same || !ours.Holds(theirs) || ours.Panics != theirs.Panics):
		return nil, write(store, game, Slot, maxRotated)
	case ours.Knows(theirs):
		return nil, write(store, game, Slot, 0)
	case theirs.Beats(ours) && !o.Insist && old.Game == game.Meta.Game:
		holder, err := Keep(store, game)
		return &Rival{Slot, holder, theirs}, err
	}
	rival, err := Displace(store, ours)
	if err != nil {
		return nil, err
	}
	saved := *game
	if saved.Meta.Lineage = ours.After(rival.Lineage).Encode(); rival.Slot == "" {
		return nil, write(store, &saved, Slot, maxRotated)
	}
	return rival, write(store, &saved, Slot, 0)
}

// Displace makes sure that the autosave's game is in another slot too, before ours
// takes its place. The rival has no Slot if ours holds it.
func Displace(store Store, ours lineage.Lineage) (*Rival, error) {
	old, err := store.Read(Slot)
	if err != nil {
		return nil, err
	}
	rival := &Rival{Lineage: lineage.Of(old.Meta)}
	if !ours.Holds(rival.Lineage) {
		slots, _ := store.List() // one that cannot be read holds nothing
		rival.Slot, err = keepAmong(store, old, slices.DeleteFunc(slots, func(m state.Meta) bool { return m.Slot == Slot }))
	}
	return rival, err
}

// Keep returns a slot that holds a game. If there is none, it writes a branch.
func Keep(store Store, game *state.Slot) (slot string, err error) {
	slots, _ := store.List() // one that cannot be read holds nothing
	return keepAmong(store, game, slots)
}

func keepAmong(store Store, game *state.Slot, slots []state.Meta) (string, error) {
	if holder := Holder(slots, lineage.Of(game.Meta)); holder != "" {
		return holder, nil
	}
	return Kept.Add(store, game)
}

// Holder returns the first of some slots that holds a game, or "".
func Holder(slots []state.Meta, game lineage.Lineage) string {
	for _, slot := range slots {
		if lineage.Of(slot).Holds(game) {
			return slot.Slot
		}
	}
	return ""
}

// Add writes a game to a slot of its own, and returns the name. That takes the
// place of the branches that it holds. Past the limit, a branch that another slot
// holds goes first, and then the one with the least play.
func (family Branches) Add(store Store, game *state.Slot) (string, error) {
	ours := lineage.Of(game.Meta)
	name := fmt.Sprintf("%s%08x", family.prefix, ours.Tag())
	if err := write(store, game, name, 0); err != nil {
		return "", err
	}
	slots, _ := store.List() // one that cannot be read is left alone
	var spare, held []string
	var others []state.Meta
	for i, slot := range slots {
		switch theirs := lineage.Of(slot); {
		case !strings.HasPrefix(slot.Slot, family.prefix) || slot.Slot == name:
		case ours.Holds(theirs):
			spare = append(spare, slot.Slot)
		case Holder(slices.Concat(slots[:i], slots[i+1:]), theirs) != "":
			held = append(held, slot.Slot)
		default:
			others = append(others, slot)
		}
	}
	order.Stable(others, func(a, b state.Meta) int { return lineage.Of(b).Compare(lineage.Of(a)) })
	var byWorth []string
	for _, slot := range others {
		byWorth = append(byWorth, slot.Slot)
	}
	byWorth = append(byWorth, held...)
	spare = append(spare, byWorth[min(len(byWorth), family.most-1):]...)
	for _, slot := range spare {
		_ = store.Delete(slot) // one that stays only takes room, and goes with the next branch
	}
	return name, nil
}

func write(store Store, game *state.Slot, name string, keep int) error {
	named := *game
	named.Meta.Slot = name
	return store.Write(&named, keep)
}

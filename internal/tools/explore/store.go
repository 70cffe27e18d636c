package explore

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/reprise/reprise/state"
)

// store keeps a game's saves in memory. A copy of it is a store of its own, since no write changes what they share.
type store struct {
	slots   map[string]*state.Slot
	profile []state.Record
}

func (s *store) Read(name string) (*state.Slot, error) {
	slot := s.slots[name]
	if slot == nil {
		return nil, fmt.Errorf("slot %q: %w", name, fs.ErrNotExist)
	}
	return &state.Slot{Meta: slot.Meta, Records: slices.Clone(slot.Records)}, nil
}

func (s *store) Write(slot *state.Slot, _ int) error {
	slots := map[string]*state.Slot{}
	maps.Copy(slots, s.slots)
	slots[slot.Meta.Slot], s.slots = new(*slot), slots
	return nil
}

func (s *store) Meta(name string) (state.Meta, error) {
	if slot := s.slots[name]; slot != nil {
		return slot.Meta, nil
	}
	_, err := s.Read(name)
	return state.Meta{}, err
}

func (s *store) names() []string { return slices.Sorted(maps.Keys(s.slots)) }

func (s *store) List() ([]state.Meta, error) {
	list := []state.Meta{}
	for _, name := range s.names() {
		list = append(list, s.slots[name].Meta)
	}
	return list, nil
}

func (s *store) Delete(name string) error {
	_, err := s.Meta(name)
	s.slots = maps.Clone(s.slots)
	delete(s.slots, name)
	return err
}

func (s *store) ReadProfile() ([]state.Record, error) { return slices.Clone(s.profile), nil }

func (s *store) WriteProfile(records []state.Record) error {
	s.profile = records
	return nil
}

package viewer

import (
	"cmp"
	"encoding/base64"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/internal/tools/lookup"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

const (
	usualSlots = 50
	usualDiffs = 100
)

// saves shows the slots that are kept with a log.
type saves struct {
	root *replay.Log

	once    sync.Once // a report's slots are unpacked only if they are looked at
	store   *savestore.Store
	release func()
	err     error
}

func (s *saves) open() (*savestore.Store, error) {
	s.once.Do(func() {
		var dir string
		dir, s.release, s.err = lookup.Kept(s.root).Saves()
		s.store = savestore.New(dir)
	})
	return s.store, s.err
}

func (s *saves) close() {
	s.once.Do(func() { s.err = errStopping })
	if s.release != nil {
		s.release()
	}
}

type slotAnswer struct {
	Slot      string      `json:"slot"`
	Saved     time.Time   `json:"saved"`
	PlayTime  float64     `json:"play_time"`
	Scene     string      `json:"scene"`
	Game      string      `json:"game"`
	Session   string      `json:"session"`
	Seq       uint64      `json:"seq"`
	Custom    [][2]string `json:"custom"`
	Thumbnail string      `json:"thumbnail,omitempty"`
}

func slotOf(m state.Meta) slotAnswer {
	slot := slotAnswer{
		Slot: m.Slot, Saved: m.Saved, PlayTime: m.PlayTime.Seconds(), Scene: m.Scene, Game: m.Game + " " + m.GameVersion,
		Session: m.Session, Seq: m.Seq, Custom: [][2]string{}, Thumbnail: imageURL(m.Thumbnail),
	}
	for _, name := range slices.Sorted(maps.Keys(m.Custom)) {
		slot.Custom = append(slot.Custom, [2]string{name, clip(m.Custom[name], longText)})
	}
	return slot
}

// imageURL returns a data URL, which the page shows only as an image, or "" for
// what is not an image.
func imageURL(image []byte) string {
	kind := http.DetectContentType(image)
	if strings.HasPrefix(kind, "text/") && strings.Contains(clip(image, longText), "<svg") {
		kind = "image/svg+xml"
	}
	if !strings.HasPrefix(kind, "image/") {
		return ""
	}
	return "data:" + kind + ";base64," + base64.StdEncoding.EncodeToString(image)
}

// list sends the newest slots that match, and the names of all.
func (s *saves) list(r *request) error {
	store, err := s.open()
	if err != nil {
		return err
	}
	all, unreadable := store.List()
	slices.SortFunc(all, func(a, b state.Meta) int { return cmp.Or(b.Saved.Compare(a.Saved), cmp.Compare(a.Slot, b.Slot)) })
	answer := struct {
		Slots   []slotAnswer `json:"slots"`
		Size    int          `json:"size"`
		Names   []string     `json:"names"`
		Trouble string       `json:"trouble,omitempty"`
	}{Slots: []slotAnswer{}, Names: []string{}, Trouble: textOf(unreadable)}
	find, limit := r.text("find"), r.limit("limit", usualSlots, maxItems)
	for _, meta := range all {
		answer.Names = append(answer.Names, meta.Slot)
		if !containsFold(meta.Slot, find) && !containsFold(meta.Scene, find) {
			continue
		}
		if answer.Size++; answer.Size <= limit {
			answer.Slots = append(answer.Slots, slotOf(meta))
		}
	}
	return r.send(answer)
}

func (s *saves) read(name string) (*state.Slot, error) {
	store, err := s.open()
	if err != nil {
		return nil, err
	}
	return store.Read(name)
}

// show sends one slot's metadata and records.
func (s *saves) show(r *request) error {
	slot, err := s.read(r.text("slot"))
	if err != nil {
		return err
	}
	return r.send(struct {
		About   slotAnswer `json:"about"`
		Records int        `json:"records"`
		Tree    tree       `json:"tree"`
	}{slotOf(slot.Meta), len(slot.Records), treeOf(r, slot.Records, []string{slot.Meta.Scene}, nil)})
}

// diff sends how the game state of two slots differs.
func (s *saves) diff(r *request) error {
	from, err := s.read(r.text("slot"))
	if err != nil {
		return err
	}
	to, err := s.read(r.text("against"))
	if err != nil {
		return err
	}
	diffs, err := records.Diff(from.Records, to.Records)
	if err != nil {
		return err
	}
	found := map[state.SaveID]bool{}
	for _, record := range newSearch(r.text("find")).among(from.Records, to.Records) {
		found[record.ID] = true
	}
	diffs = slices.DeleteFunc(diffs, func(d records.Difference) bool { return !found[d.ID] })
	return r.send(param(r, "open", decode[opened]).diff(diffs, usualDiffs, longText))
}

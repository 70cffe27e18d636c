package viewer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/records"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// sceneJoint stands between the scenes of one label.
const sceneJoint = " + "

// marks is what the timeline shows above the lanes.
type marks struct {
	scene, players, speed, focus, pause, save, load, failure track

	present []string // the players, sorted
}

// kinds yields the tracks by the names that the page has for them.
func (m *marks) kinds(yield func(string, *track) bool) {
	_ = yield("scene", &m.scene) && yield("players", &m.players) && yield("speed", &m.speed) && yield("focus", &m.focus) &&
		yield("pause", &m.pause) && yield("save", &m.save) && yield("load", &m.load) && yield("failure", &m.failure)
}

// notices says which events leave a mark.
var notices = map[string]func(m *marks, at moment, payload []byte){
	lifecycle.SceneReady.Topic(): reading((*marks).changeScene),
	lifecycle.SceneLeft.Topic():  reading((*marks).changeScene),
	lifecycle.PauseChanged.Topic(): reading(func(m *marks, at moment, p lifecycle.PauseState) {
		m.pause.hold(at, p.Paused, "")
	}),
	lifecycle.PlayerArrived.Topic(): reading(func(m *marks, at moment, p lifecycle.Presence) {
		m.changePlayers(at, append(m.present, p.Player))
	}),
	lifecycle.PlayerLeft.Topic(): reading(func(m *marks, at moment, p lifecycle.Presence) {
		m.changePlayers(at, slices.DeleteFunc(m.present, func(name string) bool { return name == p.Player }))
	}),
	lifecycle.SpeedChanged.Topic(): reading((*marks).changeSpeed),
	application.Changed.Topic(): reading(func(m *marks, at moment, c application.Change) {
		m.focus.hold(at, !c.HasFocus, "")
	}),
	lifecycle.SaveWritten.Topic(): reading(func(m *marks, at moment, r lifecycle.SlotRequest) {
		m.save.point(at, r.Slot)
	}),
	lifecycle.SaveLoaded.Topic(): reading(func(m *marks, at moment, r lifecycle.SlotRequest) {
		m.load.point(at, cmp.Or(r.Slot, "a new game"))
	}),
	lifecycle.Started.Topic(): reading(func(m *marks, at moment, r lifecycle.SlotRequest) {
		if r.Slot != "" {
			m.load.point(at, r.Slot)
		}
	}),
	lifecycle.Failed.Topic(): reading(func(m *marks, at moment, f lifecycle.Failure) {
		m.failure.point(at, f.Error())
	}),
	lifecycle.SaveFailed.Topic(): reading(func(m *marks, at moment, f lifecycle.SaveFailure) {
		m.failure.point(at, fmt.Sprintf("slot %q failed: %s", f.Slot, f.Cause))
	}),
	lifecycle.SceneFailed.Topic(): reading(func(m *marks, at moment, f lifecycle.SceneFailure) {
		m.failure.point(at, fmt.Sprintf("scene %q failed: %s", f.Scene, f.Cause))
	}),
}

// reading decodes a payload for notice. It lets through members that another
// version of Reprise may have added.
func reading[P any](notice func(*marks, moment, P)) func(*marks, moment, []byte) {
	return func(m *marks, at moment, data []byte) {
		var payload P
		if json.Unmarshal(data, &payload) == nil {
			notice(m, at, payload)
		}
	}
}

func (m *marks) notice(message *bus.Message, at time.Duration) {
	if message.Kind != bus.KindEvent {
		return
	}
	if notice := notices[message.Topic]; notice != nil {
		notice(m, moment{message.Seq, at}, message.Data)
	}
}

func (m *marks) changeScene(at moment, c lifecycle.SceneChange) {
	m.scene.hold(at, false, "")
	m.scene.hold(at, len(c.Loaded) > 0, strings.Join(c.Loaded, sceneJoint))
}

func (m *marks) changePlayers(at moment, present []string) {
	slices.Sort(present)
	m.present = slices.Compact(present)
	m.players.hold(at, false, "")
	m.players.hold(at, len(m.present) > 0, strings.Join(head(m.present, shortText), ", "))
}

func (m *marks) changeSpeed(at moment, s lifecycle.Speed) {
	label := strconv.FormatFloat(s.Factor, 'f', -1, 64) + "×"
	if s.Full || s.Factor == image.Full.Factor() {
		label = "full"
	}
	m.speed.hold(at, false, "")
	m.speed.hold(at, s.Full || s.Factor != 1, label)
}

// bands names the tracks that few sessions have, if this one has them.
func (m *marks) bands() []string {
	names := []string{}
	for kind, t := range m.kinds {
		if (t == &m.players || t == &m.speed) && len(t.all(moment{})) > 0 {
			names = append(names, kind)
		}
	}
	return names
}

// next returns the start of the nearest mark after seq, or before it, or else 0.
func (m *marks) next(seq uint64, back bool) (nearest uint64) {
	for _, t := range m.kinds {
		for _, each := range t.all(moment{}) {
			if at := each.from.seq; back && nearest < at && at < seq || !back && seq < at && (nearest == 0 || at < nearest) {
				nearest = at
			}
		}
	}
	return nearest
}

// begin opens the marks that a session inherits from its parent. They are read
// from its first keyframe as plain data, since the game's code may not be here.
func (m *marks) begin(first *records.Keyframe) {
	at := moment{first.Seq + 1, first.Time}
	if im, err := image.Decode(first.Machine); err == nil {
		m.changeScene(at, lifecycle.SceneChange{Loaded: im.World.Loaded})
		m.pause.hold(at, im.Paused, "")
		m.changePlayers(at, slices.Collect(maps.Keys(im.Players)))
		m.changeSpeed(at, lifecycle.Speed{Factor: im.Speed.Factor()})
	}
	if i := slices.IndexFunc(first.Records, func(r state.Record) bool { return r.Type == "application-focus" }); i >= 0 {
		hasFocus, _, _ := codec.Field(first.Records[i].State, ".HasFocus")
		m.focus.hold(at, string(hasFocus) == "false", "")
	}
}

type markAnswer struct {
	Kind    string  `json:"kind"`
	Label   string  `json:"label"`
	Seq     uint64  `json:"seq"`
	Time    float64 `json:"time"`
	EndSeq  uint64  `json:"end_seq"`
	EndTime float64 `json:"end_time"`
}

// within returns the marks in a stretch, merging those of a kind that lie in one
// column. One that has not ended reaches to now.
func (m *marks) within(part stretch, column int64, now moment) []markAnswer {
	found := []markAnswer{}
	for kind, t := range m.kinds {
		for _, each := range merge(t.within(part, now), part.axis, column) {
			if each.more > 0 {
				each.label += fmt.Sprintf(" (and %d more)", each.more)
			}
			found = append(found, markAnswer{kind, each.label, each.from.seq, each.from.time.Seconds(), each.to.seq, each.to.time.Seconds()})
		}
	}
	return found
}

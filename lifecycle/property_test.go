package lifecycle_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

var soak = os.Getenv("REPRISE_SOAK") == "1"

// TestRandomPlayMatchesTheModel also holds that no hook runs twice or out of
// order, that saving and loading changes nothing, that the run replays, and
// that a keyframe taken at any step loses nothing.
func TestRandomPlayMatchesTheModel(t *testing.T) {
	seeds := uint64(4)
	if soak {
		seeds = 300
	} else if testing.Short() {
		seeds = 1
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			p := newPlayer(t, seed)
			defer func() {
				if note = func(_, _, _ string) {}; t.Failed() {
					t.Log(strings.Join(p.history, "\n"))
				}
			}()
			for range 120 {
				p.move()
				p.compare()
			}
			p.g.Quit()
			for name, life := range p.lives {
				require.Regexp(t, wholeLives, life, name)
			}
			checkKeyframes(t, p.g, slices.Repeat([]*lifecycle.Game{p.game}, p.sessions), 0.3)
		})
	}
}

// A component's calls, as letters.
var (
	letters = map[string]string{
		"Register": "(", "Init": "i", "SystemsReady": "y", "Restored": "r", "GlobalLoadCompleted": "l", "SceneRestoreCompleted": "l",
		"Start": "s", "SceneReady": "c", "Paused": "P", "Resumed": "R", "SceneUnloading": "u", "Destroy": ")",
	}
	wholeLives = regexp.MustCompile(`^(\((riy|iyr?)ls([cu]*P[cu]*R)*([cu]*P)?[cu]*\))+$`)
)

// player makes random moves in a game and in its model.
type player struct {
	t        *testing.T
	random   *rand.Rand
	game     *lifecycle.Game
	g        *gametest.Game
	sessions int

	*model
	slots   map[string]*model
	made    int
	history []string

	lives map[string]string
	heard []string
}

func newPlayer(t *testing.T, seed uint64) *player {
	var b build
	b.declare("type", "thing", "")
	b.declare("type", "early", "priority=1")
	for scene, members := range authored {
		b.scenes[scene] = strings.Fields(regexp.MustCompile(`e\d`).ReplaceAllString(strings.Join(members, " "), "$0:early"))
	}
	b.first = "hall"
	p := &player{t: t, random: rand.New(rand.NewPCG(seed, 0)), game: b.game(), sessions: 1, model: newModel(), slots: map[string]*model{}, lives: map[string]string{}}
	note = p.note
	p.g = gametest.Start(t, p.game, gametest.Seed(seed))
	return p
}

func (p *player) note(who, call, _ string) {
	if letters[call] != "" {
		p.lives[who] += letters[call]
	} else if call == "hears" {
		p.heard = append(p.heard, who)
	}
}

func (p *player) pick(from ...string) string { return from[p.random.IntN(len(from))] }

func (p *player) log(format string, args ...any) string {
	p.history = append(p.history, fmt.Sprintf(format, args...))
	return fmt.Sprintf(format, args...)
}

func (p *player) do(who, format string, args ...any) {
	p.log("%s:", who)
	gametest.Publish(p.g, do.To(idOf(who)), p.log(format, args...))
}

func (p *player) move() {
	switch running, dice := p.running(), p.random.IntN(10); {
	case dice < 6 && len(running) > 0:
		p.act(p.pick(running...), p.pick(running...))
	case dice < 8:
		p.changeScene(p.pick("hall", "lab", "attic"), p.random.IntN(5) == 0)
	default:
		p.saveOrLoad(p.pick("one", "two"))
	}
}

func (p *player) act(who, other string) {
	actor := p.things[who]
	switch verb := p.pick("add", "add", "spawn", "spawn", "register", "destroy", "move", "pause", "resume", "timer", "advance", "draw"); verb {
	case "add":
		p.do(who, "add")
		p.edit(who, func(t *thing) { t.n++ })
	case "spawn", "register":
		p.made++
		name := fmt.Sprint("x", p.made)
		for _, absent := range slices.Sorted(maps.Keys(p.things)) {
			if t := p.things[absent]; verb == "register" && !t.running && t.scene == actor.scene && t.priority == actor.priority {
				name = absent
			}
		}
		p.do(who, "%s %s", verb, name)
		if _, known := p.things[name]; !known {
			p.things[name] = thing{scene: actor.scene, priority: actor.priority, place: [2]int{p.nextPlace()}, spawned: verb == "spawn"}
		}
		p.edit(name, func(t *thing) { t.running = true })
	case "destroy":
		p.do(who, "destroy %s", other)
		p.unauthor(other)
		delete(p.things, other)
		delete(p.pausers, other)
	case "move":
		if scene := p.pick(append([]string{""}, p.loaded...)...); scene != actor.scene {
			p.do(who, "move %s %s", who, scene)
			p.unauthor(who)
			p.edit(who, func(t *thing) { t.scene, t.spawned = scene, true })
		}
	case "pause":
		p.do(who, "pause")
		p.pausers[who] = true
	case "resume":
		for _, pauser := range slices.Sorted(maps.Keys(p.pausers)) {
			p.do(pauser, "resume")
		}
		clear(p.pausers)
	case "timer":
		fuse := time.Duration(1+p.random.IntN(5)) * time.Second
		p.do(who, "timer ring after=%v", fuse)
		p.edit(who, func(t *thing) { t.fuse = fuse })
	case "advance":
		p.log("advance")
		p.heard = nil
		p.g.Advance(2 * time.Second)
		require.ElementsMatch(p.t, p.advance(2*time.Second), p.heard)
	case "draw":
		p.do(who, "draw")
	}
}

func (p *player) changeScene(scene string, fresh bool) {
	command, leaving := lifecycle.AddScene, []string(nil)
	if p.random.IntN(2) == 0 {
		command, leaving = lifecycle.LoadScene, slices.Clone(p.loaded)
	} else if slices.Contains(p.loaded, scene) {
		command, leaving = lifecycle.RemoveScene, []string{scene}
	}
	p.log("%s %s, fresh: %v", command.Topic(), scene, fresh)
	gametest.Send(p.g, command, lifecycle.SceneRequest{Scene: scene, Fresh: fresh})
	for _, left := range leaving {
		p.leave(left)
	}
	if fresh {
		p.forget(scene)
	}
	if command != lifecycle.RemoveScene {
		p.enter(scene)
	}
}

func (p *player) saveOrLoad(slot string) {
	switch what := p.pick("save", "save", "load", "load", "round trip", "restart", "crash", "new"); p.log("%s", what) {
	case "save":
		p.g.Save(p.log("%s", slot))
		p.slots[slot] = p.reloaded()
	case "load":
		if saved := p.slots[slot]; saved != nil {
			p.g.Load(p.log("%s", slot))
			p.model = saved.reloaded()
		}
	case "round trip":
		p.g.Save("before")
		p.g.Load("before")
		p.g.Save("after")
		require.Equal(p.t, recordsOf(p.g, "before"), recordsOf(p.g, "after"))
		p.model = p.reloaded()
	case "restart":
		p.g.Restart(p.game)
		p.model, p.sessions = p.reloaded(), p.sessions+1
	case "crash":
		note = func(_, _, _ string) {} // recovery runs the steps again
		p.g.Crash()
		p.g.Restart(p.game)
		note, p.sessions = p.note, p.sessions+1
	case "new":
		gametest.Send(p.g, lifecycle.NewGame, bus.None{})
		p.model = newModel()
	}
}

func recordsOf(g *gametest.Game, slot string) map[state.SaveID]state.Record {
	records := map[state.SaveID]state.Record{}
	for _, r := range must(savestore.New(g.Dir()).Read(slot)).Records {
		records[r.ID] = r
	}
	return records
}

func (p *player) compare() {
	want, got := map[string]string{}, map[string]string{}
	for name, t := range p.things {
		want[name] = fmt.Sprint(t.n, " in ", t.scene)
	}
	for _, r := range p.g.Records() {
		if n, isProbe, _ := codec.Field(r.State, ".N"); isProbe {
			got[names[r.ID.String()]] = fmt.Sprintf("%s in %s", n, r.Scene)
		}
	}
	require.Equal(p.t, want, got)

	status := gametest.Ask(p.g, lifecycle.GetStatus, bus.None{})
	require.Equal(p.t, fmt.Sprint(p.loaded, len(p.pausers) > 0), fmt.Sprint(status.Scenes, status.Paused))
	if running := p.running(); len(running) > 0 {
		p.heard = nil
		gametest.Publish(p.g, do.To(idOf(running[0])), "raise roll-call")
		require.Equal(p.t, running, p.heard)
	}
}

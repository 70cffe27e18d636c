package lifecycle_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// monster has about 200 bytes as JSON.
type monster struct {
	Name         string
	X, Y, Z      float64
	Health, Mana int
	Inventory    []int
	Target       lifecycle.Ref[monster]
}

func (m *monster) Start(ctx) error                    { return nil }
func (m *monster) Destroy(ctx) error                  { return nil }
func (m *monster) Tick(_ ctx, dt time.Duration) error { m.X += dt.Seconds(); return nil }

type blow struct {
	Attacker string  `json:"attacker"`
	Damage   int     `json:"damage"`
	X        float64 `json:"x"`
	Y        float64 `json:"y"`
}

var (
	strike = bus.NewCommand[blow]("monster", "strike")
	struck = bus.NewEvent[blow]("monster", "struck")
)

func horde(n int) (*puppet, []state.SaveID) {
	ids := make([]state.SaveID, n)
	for i := range ids {
		ids[i] = state.IDFor(fmt.Sprint(i))
	}
	return newPuppetWith([]lifecycle.Option{lifecycle.Raises(counted)}, func(c ctx) {
		for i, id := range ids {
			lifecycle.Register(c, id, &monster{"a cave troll", float64(i) / 7, 2.5, -1 / 3.0, 100, i, []int{1, 20, 300}, lifecycle.RefTo[monster](ids[0])})
		}
	}, lifecycle.Define[monster]("monster", lifecycle.Raises(struck), lifecycle.Handle(strike, func(m *monster, c ctx, b blow) error {
		m.Health -= b.Damage
		struck.Raise(c, b)
		return nil
	}))), ids
}

// eachSize runs a benchmark at two sizes. Its cost should follow the size, or not change at all.
func eachSize(b *testing.B, large int, run func(b *testing.B, n int)) {
	for _, n := range []int{large / 10, large} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			b.ReportAllocs()
			run(b, n)
		})
	}
}

func BenchmarkCommandAndEvent(b *testing.B) {
	eachSize(b, 100_000, func(b *testing.B, n int) {
		game, ids := horde(n)
		m, in := startBare(b, game.Game), must(strike.To(ids[1]).Message(blow{"6f1c2a9e-0b7d-4c3e", 3, 123.456789, -98.7654321}))
		for b.Loop() {
			m.stepAt(0, in)
		}
	})
}

func BenchmarkTick(b *testing.B) {
	eachSize(b, 100_000, func(b *testing.B, n int) {
		game, _ := horde(n)
		m := startBare(b, game.Game)
		for b.Loop() {
			tick, _ := m.NextTick()
			m.stepAt(0, tick)
		}
	})
}

func BenchmarkBootAndStop(b *testing.B) {
	eachSize(b, 100_000, func(b *testing.B, n int) {
		game, _ := horde(n)
		for b.Loop() {
			m := &bare{Host: must(newHost(game.Game)), t: b, store: emptyStore{}}
			_ = m.send(machine.BootInput(machine.BootOptions{}))
			_ = m.send(bus.Message{Topic: lifecycle.Quit.Topic()})
		}
	})
}

func BenchmarkSavePause(b *testing.B) {
	eachSize(b, 100_000, func(b *testing.B, n int) {
		game, _ := horde(n)
		m := startBare(b, game.Game)
		for b.Loop() {
			m.stepAt(0, must(lifecycle.WriteSave.Message(lifecycle.SaveRequest{Slot: "s"})))
			m.stepAt(0, m.pending[0].Fail(nil))
			m.pending = nil
		}
	})
}

func BenchmarkKeyframe(b *testing.B) {
	eachSize(b, 100_000, func(b *testing.B, n int) {
		game, _ := horde(n)
		m := startBare(b, game.Game)
		for b.Loop() {
			must(m.Keyframe())
		}
	})
}

// oneSlot is a store that holds one slot in memory.
type oneSlot struct {
	emptyStore
	slot *state.Slot
}

func (s oneSlot) Read(string) (*state.Slot, error) {
	return &state.Slot{Meta: s.slot.Meta, Records: slices.Clone(s.slot.Records)}, nil
}

func BenchmarkLoad(b *testing.B) {
	eachSize(b, 100_000, func(b *testing.B, n int) {
		game, _ := horde(n)
		m := startBare(b, game.Game)
		slot := must(m.Snapshot("s"))
		slices.SortFunc(slot.Records, func(a, b state.Record) int { return a.ID.Compare(b.ID) }) // as a file has them
		m.store = oneSlot{slot: slot}
		for b.Loop() {
			if err := m.send(must(lifecycle.LoadSave.Message(lifecycle.SlotRequest{Slot: "s"}))); err != nil {
				b.Fatal(err)
			}
		}
	})
}

func BenchmarkSpawnAndDestroy(b *testing.B) {
	eachSize(b, 100_000, func(b *testing.B, n int) {
		game, _ := horde(n)
		m, churn := startBare(b, game.Game), game.message(func(c ctx) {
			for oldest := range lifecycle.All[monster](c) {
				c.Destroy(oldest.SaveID)
				break
			}
			lifecycle.Spawn(c, &monster{})
		})
		for b.Loop() {
			m.stepAt(0, churn)
			must(m.Capture())
		}
	})
}

func BenchmarkTimer(b *testing.B) {
	eachSize(b, 100_000, func(b *testing.B, n int) {
		game, _ := horde(0)
		game.AutosaveEvery = -1
		m := startBare(b, game.Game)
		m.stepAt(0, game.message(func(c ctx) {
			for i := range n {
				lifecycle.Schedule(c, counted, i, lifecycle.Timer{Name: fmt.Sprint(i), Every: time.Second + time.Duration(i)})
			}
		}))
		for b.Loop() {
			at, _ := m.NextDue()
			due, _ := m.Due(at)
			m.stepAt(at, due)
		}
	})
}

// BenchmarkScenes visits n scenes of ten components, with no autosaves.
func BenchmarkScenes(b *testing.B) {
	eachSize(b, 1000, func(b *testing.B, n int) {
		game := newPuppet(func(c ctx) { lifecycle.Register(c, itID, &titleScreen{}) }, crateType, lifecycle.Define[titleScreen]("title"))
		builders := map[string]func(ctx) error{}
		for i := range n {
			builders[fmt.Sprint(i)] = func(c ctx) error {
				for j := range 10 {
					lifecycle.Register(c, state.IDFor(fmt.Sprint(i, "/", j)), &crate{})
				}
				return nil
			}
		}
		game.Scenes = lifecycle.NamedScenes(builders)
		for b.Loop() {
			m := startBare(b, game.Game)
			for scene := range builders {
				_ = m.send(must(lifecycle.LoadScene.Message(lifecycle.SceneRequest{Scene: scene})))
			}
		}
	})
}

// BenchmarkTopics defines n topics, and sends on each.
func BenchmarkTopics(b *testing.B) {
	eachSize(b, 1000, func(b *testing.B, n int) {
		var options []lifecycle.Option
		var inputs []bus.Message
		for i := range n {
			command := bus.NewCommand[int]("topic", fmt.Sprint(i))
			options, inputs = append(options, lifecycle.Handle(command, accept[crate, int])), append(inputs, must(command.Message(i)))
		}
		for b.Loop() {
			m := startBare(b, one(crate{}, options...).Game)
			for _, in := range inputs {
				m.stepAt(0, in)
			}
		}
	})
}

type terrain struct{ Tiles [][3]byte }

// BenchmarkCommandBesideAMap has a component of 3 MB, which a command reaches in each way.
func BenchmarkCommandBesideAMap(b *testing.B) {
	game := one(terrain{make([][3]byte, 1<<20)})
	dig := func(c ctx) { it[terrain](c).Tiles[1<<19][0]++ }
	for name, in := range map[string]bus.Message{
		"left alone": game.message(func(ctx) {}),
		"peeked at":  game.message(func(c ctx) { lifecycle.RefTo[terrain](itID).Peek(c) }),
		"changed":    game.message(dig),
		"undone":     game.refuse(dig),
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			m := startBare(b, game.Game)
			for b.Loop() {
				m.stepAt(0, in)
			}
		})
	}
}

package machine

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/savestore"
	"github.com/reprise/reprise/state"
)

// These tests fill a game whose limits are a thousandth of the real ones.
const scale = 1024

var smallBudget = budget{hostBudget.full / scale, hostBudget.brim / scale, hostBudget.slack / scale}

type (
	hoarder struct{ Added int }
	sack    struct{ Grain string }
)

// load is one thing to add, with so many bytes.
type load struct {
	What  string
	Bytes int
}

var (
	hoard   = bus.NewCommand[load]("barn", "hoard")
	spoiled = bus.NewEvent[string]("barn", "spoiled")
	thresh  = lifecycle.NewTask("thresh", func(context.Context, string) (int, error) { return 0, nil })
)

// Start needs a timer, as that of a full game may.
func (*hoarder) Start(ctx *lifecycle.Context) error {
	lifecycle.Schedule(ctx, spoiled, "", lifecycle.Timer{After: time.Hour})
	return nil
}

func (h *hoarder) hoard(ctx *lifecycle.Context, l load) error {
	switch grain := strings.Repeat("x", l.Bytes); l.What {
	case "component":
		lifecycle.Spawn(ctx, &sack{grain})
	case "timer":
		lifecycle.Schedule(ctx, spoiled, grain, lifecycle.Timer{Name: fmt.Sprint(h.Added), After: time.Hour})
	case "task":
		thresh.Start(ctx, grain)
	}
	h.Added++
	return nil
}

var barn = &lifecycle.Game{
	Name: "barn",
	Types: []lifecycle.Type{lifecycle.Define[sack]("sack"), lifecycle.Define[hoarder]("hoarder",
		lifecycle.Handle(hoard, (*hoarder).hoard), lifecycle.Raises(spoiled),
		lifecycle.OnDone(thresh, func(*hoarder, *lifecycle.Context, int, error) error { return nil }))},
	Setup: func(ctx *lifecycle.Context) error {
		lifecycle.Register(ctx, state.IDFor("hoarder"), &hoarder{})
		return nil
	},
	Scenes: lifecycle.NamedScenes(map[string]func(*lifecycle.Context) error{
		"yard": func(*lifecycle.Context) error { return nil },
		"silo": func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("silo"), &sack{strings.Repeat("x", smallBudget.brim)})
			return nil
		},
	}),
	FirstScene: "yard",
}

// smallHost runs the machine's own tasks, and no others.
type smallHost struct {
	*Host
	t     *testing.T
	store Store
	after func(*bus.Step)
}

func startSmall(t *testing.T) *smallHost {
	host, err := NewHost(barn, Options{})
	require.NoError(t, err)
	h := &smallHost{host, t, savestore.New(t.TempDir()), func(*bus.Step) {}}
	h.budget = smallBudget
	require.NoError(t, h.send(BootInput(BootOptions{})))
	return h
}

func (h *smallHost) send(in bus.Message) (refusal error) {
	for inputs := []bus.Message{in}; len(inputs) > 0; inputs = inputs[1:] {
		out, err := h.Step(0, &inputs[0])
		require.NoError(h.t, err)
		for reply := range out.Step.Replies() {
			if reply.Err != nil {
				refusal = reply.Err
			}
		}
		for _, w := range out.Start {
			if isReserved(w.Name) {
				inputs = append(inputs, w.Run(h.t.Context(), h.store, nil))
			}
		}
		h.after(out.Step)
	}
	return refusal
}

// fill adds a load until it is refused, and returns how often it was not.
func (h *smallHost) fill(l load) (n int) {
	for in := ownCommand(hoard, bus.SourceOwner, l); ; n++ {
		if err := h.send(in); err != nil {
			require.ErrorContains(h.t, err, "another "+l.What+" would bring the game's state to")
			return n
		}
		require.LessOrEqual(h.t, n*l.Bytes, maxTaskResult/scale, "nothing is refused")
	}
}

func TestWhatTheMachineAcceptsCanBeLoggedSavedAndLoaded(t *testing.T) {
	for _, l := range []load{{"component", 0}, {"component", 50}, {"component", 100_000}, {"timer", 200}, {"timer", 100_000}, {"task", 10_000}} {
		t.Run(fmt.Sprint(l), func(t *testing.T) {
			h := startSmall(t)
			if l.Bytes == 0 { // these reach the limit on their number first
				for range maxComponents / scale {
					require.NoError(t, h.send(ownCommand(hoard, bus.SourceOwner, l)))
				}
			} else {
				h.fill(l)
			}
			fits := func(step bus.Step) {
				var b block.Builder
				b.Add(&step)
				assert.LessOrEqual(t, b.Weight(), block.MaxWeight/scale)
			}
			h.after = func(step *bus.Step) {
				capture, err := h.Capture()
				require.NoError(t, err)
				fits(bus.Step{Messages: step.Messages, Capture: capture})
				keyframe, err := h.Keyframe()
				require.NoError(t, err)
				fits(bus.Step{Messages: []bus.Message{{Blob: keyframe.Machine}}, Capture: keyframe.Records})
			}
			before := h.Status()
			require.NoError(t, h.send(ownCommand(lifecycle.WriteSave, bus.SourceOwner, lifecycle.SaveRequest{Slot: "full"})))
			slot, err := h.store.Read("full")
			require.NoError(t, err)
			assert.LessOrEqual(t, sizeOf(slot.Records), maxTaskResult/scale)
			require.NoError(t, h.send(ownCommand(lifecycle.LoadSave, bus.SourceOwner, lifecycle.SlotRequest{Slot: "full"})))
			if l.What == "component" {
				assert.Equal(t, before, h.Status(), "no component has failed to start")
			}
		})
	}
}

func TestARestoredMachineRefusesTheVerySameSpawn(t *testing.T) {
	l := load{"component", 1000}
	want := startSmall(t).fill(l)
	h := startSmall(t)
	for range want / 3 {
		require.NoError(t, h.send(ownCommand(hoard, bus.SourceOwner, l)))
	}
	keyframe, err := h.Keyframe()
	require.NoError(t, err)
	h.Host, err = Restore(barn, Options{}, keyframe)
	require.NoError(t, err)
	h.budget = smallBudget
	assert.Equal(t, want, want/3+h.fill(l))
}

func TestASceneForWhichThereIsNoRoomIsRefused(t *testing.T) {
	h := startSmall(t)
	assert.ErrorContains(t, h.send(ownCommand(lifecycle.LoadScene, bus.SourceOwner, lifecycle.SceneRequest{Scene: "silo"})), "these components would bring")
	assert.Equal(t, []string{"yard"}, h.Status().Scenes)
}

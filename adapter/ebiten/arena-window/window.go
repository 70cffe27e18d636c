package main

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/hajimehoshi/ebiten/v2"
	"github.com/hajimehoshi/ebiten/v2/inpututil"

	adapter "github.com/reprise/reprise/adapter/ebiten"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/examples/arena/game"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/solo"
)

const quickSlot = "quick"

// window turns keys into messages, and draws a copy of the game's state.
type window struct {
	ctx  context.Context
	node *solo.Node

	scene   scene
	sparks  sparks
	notice  string
	noticed time.Time
}

// play shows a game until it stops.
func play(ctx context.Context, engine *adapter.Adapter, node *solo.Node) error {
	ebiten.SetWindowTitle("Arena")
	ebiten.SetWindowSize(game.Width, game.Height)
	ebiten.SetWindowResizingMode(ebiten.WindowResizingModeEnabled)
	w := &window{ctx: ctx, node: node}
	defer node.Observe(w.sparks.observe)()
	return engine.Run(node, w)
}

// scene is what one frame shows.
type scene struct {
	game.Sight
	time     time.Duration
	hero     game.Hero
	monsters []game.Monster
	items    []game.Item
}

// Layout implements [ebiten.Game].
func (*window) Layout(int, int) (width, height int) { return game.Width, game.Height }

// Update implements [ebiten.Game].
func (w *window) Update() error {
	if err := w.node.View(w.scene.copyFrom); err != nil {
		return err
	}
	w.steer()
	switch pressed := inpututil.IsKeyJustPressed; {
	case pressed(ebiten.KeyE):
		send(w, game.Drink, bus.None{}, "")
	case pressed(ebiten.KeyP):
		send(w, lifecycle.Pause, lifecycle.PauseRequest{By: "window", Paused: !w.scene.Paused}, "")
	case pressed(ebiten.KeyF5):
		send(w, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: quickSlot}, "Saved")
	case pressed(ebiten.KeyF9):
		send(w, lifecycle.LoadSave, lifecycle.SlotRequest{Slot: quickSlot}, "Loaded")
	case pressed(ebiten.KeyMinus):
		w.turnVolume(-1)
	case pressed(ebiten.KeyEqual):
		w.turnVolume(+1)
	case ebiten.IsKeyPressed(ebiten.KeySpace) && w.scene.CanStrike && !w.scene.Paused:
		send(w, game.Strike, bus.None{}, "")
	}
	return nil
}

// steer sends the keys' direction only when it differs from the hero's, as it
// may also after a load. So a key that is held adds nothing to the log.
func (w *window) steer() {
	held := func(keys ...ebiten.Key) float64 {
		if slices.ContainsFunc(keys, ebiten.IsKeyPressed) {
			return 1
		}
		return 0
	}
	direction := game.Vec{
		X: held(ebiten.KeyRight, ebiten.KeyD) - held(ebiten.KeyLeft, ebiten.KeyA),
		Y: held(ebiten.KeyDown, ebiten.KeyS) - held(ebiten.KeyUp, ebiten.KeyW),
	}
	if !w.scene.Paused && direction.Resized(1) != w.scene.hero.Heading {
		send(w, game.Steer, direction, "")
	}
}

func (w *window) turnVolume(tenths float64) {
	level := min(max(math.Round(10*w.scene.Volume)+tenths, 0), 10) / 10
	send(w, game.SetVolume, game.Volume{Level: &level}, "")
}

// send sends a command, and shows the player its refusal or else the notice.
func send[P any](w *window, command bus.Command[P], payload P, notice string) {
	if err := command.Call(w.ctx, w.node, payload); err != nil {
		notice = err.Error()
	}
	if notice != "" {
		w.notice, w.noticed = notice, time.Now()
	}
}

// copyFrom keeps the last picture while there is no hero, as during a load.
func (s *scene) copyFrom(ctx *lifecycle.Context) {
	hero, ok := game.TheHero.Get(ctx)
	if !ok {
		return
	}
	s.Sight, s.hero, s.time = hero.Sight(ctx), *hero, ctx.GameTime()
	s.monsters, s.items = s.monsters[:0], s.items[:0]
	for _, monster := range lifecycle.All[game.Monster](ctx) {
		s.monsters = append(s.monsters, *monster)
	}
	for _, item := range lifecycle.All[game.Item](ctx) {
		if !item.Held {
			s.items = append(s.items, *item)
		}
	}
}

package main

import (
	"fmt"
	"time"

	"github.com/hajimehoshi/ebiten/v2"

	"github.com/reprise/reprise/examples/arena/game"
)

const (
	help       = "Arrows or WASD  walk      Space  strike      E  drink      P  pause      F5  save      F9  load      - / +  volume"
	noticeTime = 3 * time.Second
)

func (w *window) drawPanels(screen *ebiten.Image) {
	s := &w.scene
	if s.Paused {
		box(screen, 0, 0, game.Width, game.Height, fade(black, 0.6))
		write(screen, "PAUSED", centre.Minus(game.Vec{Y: 60}), 56, middle, white)
		hint := "Press P to go on"
		if !ebiten.IsFocused() {
			hint = "Click the window to go on"
		}
		write(screen, hint, centre.Minus(game.Vec{Y: 10}), 18, middle, grey)
	}

	box(screen, 24, 24, 236, 68, fade(black, 0.7))
	bar(screen, 34, 34, 216, 16, float64(s.Health)/game.FullHealth, blood)
	write(screen, fmt.Sprint(s.Health), game.Vec{X: 142, Y: 42}, 13, middle, white)
	for i := range game.BagSize {
		at := game.Vec{X: 47 + 29*float64(i), Y: 71}
		box(screen, at.X-13, at.Y-13, 26, 26, fade(white, 0.1))
		if i < s.Potions {
			stamp(screen, itemSprites[game.Potion], at, pixel, false)
		}
	}
	stamp(screen, itemSprites[game.Blade], game.Vec{X: 204, Y: 71}, pixel, false)
	write(screen, fmt.Sprint(s.Damage), game.Vec{X: 250, Y: 71}, 20, right, white)

	box(screen, game.Width-260, 24, 236, 68, fade(black, 0.7))
	write(screen, "The "+s.Scene, game.Vec{X: game.Width - 248, Y: 44}, 20, left, ember)
	write(screen, fmt.Sprint("Kills ", s.Kills), game.Vec{X: game.Width - 36, Y: 44}, 20, right, white)
	write(screen, fmt.Sprint("Falls ", s.Falls), game.Vec{X: game.Width - 36, Y: 73}, 13, right, grey)
	write(screen, "Volume", game.Vec{X: game.Width - 248, Y: 73}, 13, left, grey)
	bar(screen, game.Width-192, 70, 80, 6, s.Volume, game.HeroColor)

	if w.notice != "" && time.Since(w.noticed) < noticeTime {
		write(screen, w.notice, game.Vec{X: centre.X, Y: game.Height - 66}, 18, middle, ember)
	}
	write(screen, help, game.Vec{X: centre.X, Y: game.Height - 30}, 13, middle, grey)
}

package main

import (
	"image/color"
	"math"

	"github.com/hajimehoshi/ebiten/v2"
	"github.com/hajimehoshi/ebiten/v2/vector"

	"github.com/reprise/reprise/examples/arena/game"
)

var (
	white  = color.RGBA{0xf4, 0xf1, 0xe8, 0xff}
	grey   = color.RGBA{0xa8, 0xa2, 0xb4, 0xff}
	black  = color.RGBA{0x0c, 0x0a, 0x10, 0xff}
	blood  = color.RGBA{0xe8, 0x4a, 0x54, 0xff}
	ember  = color.RGBA{0xff, 0x9a, 0x3c, 0xff}
	centre = game.Vec{X: game.Width / 2, Y: game.Height / 2}
)

// Draw implements [ebiten.Game].
func (w *window) Draw(screen *ebiten.Image) {
	s := &w.scene
	if floor := floors[s.Scene]; floor != nil {
		screen.DrawImage(floor, nil)
	}
	beat := s.time.Seconds()
	if s.Scene == game.Camp {
		drawCamp(screen, beat)
	}
	drawGate(screen, s, beat)
	for _, item := range s.items {
		light(screen, item.At, 24, 24, fade(item.Kind.Color(), 0.35))
		stamp(screen, itemSprites[item.Kind], item.At.Plus(game.Vec{Y: 3 * math.Sin(4*beat+item.At.X)}), pixel, false)
	}
	drawMonsters(screen, s.monsters)
	drawHero(screen, &s.hero, s.Paused)
	w.sparks.draw(screen)
	w.drawPanels(screen)
}

func drawCamp(screen *ebiten.Image, beat float64) {
	light(screen, centre, 210, 170, fade(ember, 0.3+0.03*math.Sin(9*beat)))
	stamp(screen, fireSprite, centre, 2*pixel, int(5*beat)%2 == 0)
	for _, at := range []game.Vec{{X: -190, Y: -110}, {X: 20, Y: -170}, {X: -230, Y: 90}} {
		stamp(screen, tentSprite, centre.Plus(at), 3*pixel, false)
	}
}

func drawGate(screen *ebiten.Image, s *scene, beat float64) {
	light(screen, s.Gate, 2.4*game.GateRadius, 2.8*game.GateRadius, fade(game.GateColor, 0.65+0.1*math.Sin(3*beat)))
	light(screen, s.Gate, 0.7*game.GateRadius, 1.2*game.GateRadius, fade(white, 0.8))
	for i := range 14 {
		sin, cos := math.Sincos(beat + float64(i)*2*math.Pi/14)
		box(screen, s.Gate.X+20*cos-2, s.Gate.Y+40*sin-2, 4, 4, white)
	}
}

// drawMonsters draws in layers, which lets the engine batch each one.
func drawMonsters(screen *ebiten.Image, monsters []game.Monster) {
	for _, m := range monsters {
		shadow(screen, m.At, m.Breed.Radius())
	}
	for _, m := range monsters {
		stamp(screen, monsterSprites[m.Breed], bob(m.At), pixel, m.Goal.X < m.At.X)
	}
	for _, m := range monsters {
		if full, r := m.Breed.Health(), m.Breed.Radius(); m.Health < full {
			bar(screen, m.At.X-r, m.At.Y-r-9, 2*r, 3, float64(m.Health)/float64(full), blood)
		}
	}
}

func drawHero(screen *ebiten.Image, hero *game.Hero, paused bool) {
	light(screen, hero.At, 130, 130, fade(game.HeroColor, 0.14))
	shadow(screen, hero.At, game.HeroRadius+3)
	if swing := 2 * float64(game.StrikeTicks-hero.Cooldown) / game.StrikeTicks; swing < 1 {
		radius := game.StrikeRadius * (0.6 + 0.4*swing)
		vector.StrokeCircle(screen, float32(hero.At.X), float32(hero.At.Y), float32(radius), 7, fade(white, 1-swing), false)
	}
	if blinking := hero.Guard/4%2 == 1; paused || !blinking {
		stamp(screen, heroSprite, bob(hero.At), pixel, hero.Heading.X < 0)
	}
}

// bob lifts a creature with each stride.
func bob(at game.Vec) game.Vec {
	return at.Minus(game.Vec{Y: 3 * math.Abs(math.Sin(at.X/11+at.Y/17))})
}

func stamp(screen, sprite *ebiten.Image, at game.Vec, scale float64, mirrored bool) {
	var o ebiten.DrawImageOptions
	size := sprite.Bounds().Size()
	o.GeoM.Translate(-float64(size.X)/2, -float64(size.Y)/2)
	if mirrored {
		o.GeoM.Scale(-1, 1)
	}
	o.GeoM.Scale(scale, scale)
	o.GeoM.Translate(math.Round(at.X), math.Round(at.Y))
	screen.DrawImage(sprite, &o)
}

func light(screen *ebiten.Image, at game.Vec, rx, ry float64, tint color.RGBA) {
	o := ebiten.DrawImageOptions{Filter: ebiten.FilterLinear}
	size := float64(glow.Bounds().Dx())
	o.GeoM.Scale(2*rx/size, 2*ry/size)
	o.GeoM.Translate(at.X-rx, at.Y-ry)
	o.ColorScale.ScaleWithColor(tint)
	screen.DrawImage(glow, &o)
}

func shadow(screen *ebiten.Image, at game.Vec, radius float64) {
	light(screen, at.Plus(game.Vec{Y: radius}), 1.6*radius, 0.6*radius, black)
}

func box(screen *ebiten.Image, x, y, width, height float64, fill color.RGBA) {
	vector.FillRect(screen, float32(x), float32(y), float32(width), float32(height), fill, false)
}

func bar(screen *ebiten.Image, x, y, width, height, share float64, fill color.RGBA) {
	box(screen, x-1, y-1, width+2, height+2, black)
	box(screen, x, y, width*share, height, fill)
}

// fade makes a colour translucent.
func fade(c color.RGBA, opacity float64) color.RGBA {
	faded := shade(c, opacity)
	faded.A = uint8(float64(c.A) * opacity)
	return faded
}

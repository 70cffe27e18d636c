package main

import (
	"image"
	"image/color"
	"image/draw"
	"math/rand/v2"
	"strings"

	"github.com/hajimehoshi/ebiten/v2"

	"github.com/reprise/reprise/examples/arena/game"
)

// pixel is the size on the screen of a sprite's pixel.
const pixel = 3

// In the art, x is the sprite's own colour and X its shade. Creatures face right.
var inks = map[rune]color.RGBA{
	'k': {0x16, 0x12, 0x1c, 0xff}, 'w': {0xf4, 0xf1, 0xe8, 0xff}, 's': {0xb4, 0xbe, 0xcc, 0xff},
	'f': {0xf2, 0xc2, 0x9a, 0xff}, 'b': {0x7a, 0x50, 0x32, 0xff}, 'y': {0xff, 0xd8, 0x5e, 0xff},
	'r': {0xf0, 0x6a, 0x30, 0xff}, 'p': {0xe8, 0x92, 0x9c, 0xff},
}

var (
	heroSprite = sprite(game.HeroColor, `
		...rr.....
		..ssss...w
		.ssssss..w
		.sfkfks..w
		.sffffs..w
		.XxxxxX.yyy
		XXxyxxxXfb.
		XXxxxxX..b.
		..bbbb....
		..X..X....
		..s..s....`)
	monsterSprites = map[game.Breed]*ebiten.Image{
		game.Rat: sprite(game.Rat.Color(), `
			......p..
			p..xxxxx.
			p.xxxxxkx
			.pXxxxxxp
			...X..X..`),
		game.Wolf: sprite(game.Wolf.Color(), `
			........X.X.
			x.......xxx.
			xx.....xxyxx
			.xxxxxxxxxxxk
			..xxxxxxxXww.
			..xXXXXxx...
			..x.X..x.X..
			..X.X..X.X..`),
		game.Ogre: sprite(game.Ogre.Color(), `
			....xxxxx...bb
			...xxxxxxx.bbb
			...xxkxxkx.bbb
			...xxxxxxx..bb
			...Xwkkkwx..b.
			.xxxXXXXXxx.b.
			xxxxxxxxxxxxx.
			xxXxxxxxxxXxx.
			xxXxxxxxxxX.b.
			xx.bbbybbb....
			...bbbbbbb....
			...xx...xx....
			..XXX...XXX...`),
	}
	itemSprites = map[game.ItemKind]*ebiten.Image{
		game.Potion: sprite(game.Potion.Color(), `
			..bb..
			..ss..
			.s..s.
			xwxxxx
			xxxxxX
			xxxxXX
			.XXXX.`),
		game.Blade: sprite(game.Blade.Color(), `
			......ww
			.....wws
			....wws.
			.x.wws..
			..xws...
			..bx....
			.b..x...
			x.......`),
	}
	tentSprite = sprite(color.RGBA{0xc8, 0xb0, 0x84, 0xff}, `
		.......b.......
		......xbX......
		.....xxxXX.....
		....xxxxXXX....
		...xxxxkXXXX...
		..xxxxkkkXXXX..
		.xxxxxkkkXXXXX.
		xxxxxkkkkkXXXXX
		b...xkkkkkX...b`)
	fireSprite = sprite(color.RGBA{}, `
		...r...
		..rr...
		..rrr.r
		.rryrr.
		.ryyyr.
		.rywyr.
		bbbbbbb
		.bb.bb.`)
)

func sprite(own color.RGBA, art string) *ebiten.Image {
	rows := strings.Fields(art)
	bounds := image.Rect(0, 0, 0, len(rows))
	for _, row := range rows {
		bounds.Max.X = max(bounds.Max.X, len(row))
	}
	picture := image.NewRGBA(bounds)
	for y, row := range rows {
		for x, ink := range row {
			switch ink {
			case 'x':
				picture.Set(x, y, own)
			case 'X':
				picture.Set(x, y, shade(own, 0.65))
			default:
				picture.Set(x, y, inks[ink])
			}
		}
	}
	return ebiten.NewImageFromImage(picture)
}

func shade(c color.RGBA, light float64) color.RGBA {
	scale := func(v uint8) uint8 { return uint8(min(float64(v)*light, 255)) }
	return color.RGBA{scale(c.R), scale(c.G), scale(c.B), c.A}
}

var floors = map[string]*ebiten.Image{game.Pit: floor(game.Pit), game.Camp: floor(game.Camp)}

// floor lays a scene's flagstones and walls, darker toward the edges.
func floor(scene string) *ebiten.Image {
	const long, short = 48, 24
	random := rand.New(rand.NewPCG(1, 2))
	picture := image.NewRGBA(image.Rect(0, 0, game.Width, game.Height))
	fill := func(r image.Rectangle, light float64) {
		draw.Draw(picture, r, image.NewUniform(shade(game.FloorColor(scene), light)), image.Point{}, draw.Src)
	}
	fill(picture.Rect, 0.8)
	for y := 0; y < game.Height; y += short {
		for x := -y % long; x < game.Width; x += long {
			fromCentre := game.Vec{X: float64(x + long/2), Y: float64(y)}.Distance(game.Vec{X: game.Width / 2, Y: game.Height / 2})
			fill(image.Rect(x+1, y+1, x+long-1, y+short-1), 1.5-fromCentre/1000+0.16*random.Float64())
		}
	}
	for y := 0; y < game.Height; y += 12 {
		for x := 0; x < game.Width; x += 12 {
			if brick := image.Rect(x, y, x+12, y+12); !brick.In(picture.Rect.Inset(12)) {
				fill(brick, 0.5)
				fill(brick.Inset(1), 1.9+0.5*random.Float64())
			}
		}
	}
	return ebiten.NewImageFromImage(picture)
}

// glow is a soft white disc, for lights and shadows.
var glow = func() *ebiten.Image {
	const radius = 32
	picture := image.NewAlpha(image.Rect(0, 0, 2*radius, 2*radius))
	for y := range 2 * radius {
		for x := range 2 * radius {
			strength := max(1-game.Vec{X: float64(x-radius) + 0.5, Y: float64(y-radius) + 0.5}.Length()/radius, 0)
			picture.SetAlpha(x, y, color.Alpha{uint8(255 * strength)})
		}
	}
	return ebiten.NewImageFromImage(picture)
}()

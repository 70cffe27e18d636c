package game

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"strconv"
	"strings"

	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// The colours of the things that are alone of their kind.
var (
	HeroColor = color.RGBA{0x6c, 0xc8, 0xff, 0xff}
	GateColor = color.RGBA{0x9d, 0x7c, 0xf4, 0xff}
)

// Color returns the colour of the breed's monsters.
func (b Breed) Color() color.RGBA {
	switch b {
	case Rat:
		return color.RGBA{0xc9, 0xa2, 0x7e, 0xff}
	case Wolf:
		return color.RGBA{0xe8, 0x62, 0x58, 0xff}
	default:
		return color.RGBA{0x8f, 0xb5, 0x4a, 0xff}
	}
}

// Color returns the colour of the kind's items.
func (k ItemKind) Color() color.RGBA {
	if k == Potion {
		return color.RGBA{0xff, 0x7e, 0xc8, 0xff}
	}
	return color.RGBA{0xff, 0xd8, 0x5e, 0xff}
}

// FloorColor returns the colour of a scene's floor.
func FloorColor(scene string) color.RGBA {
	if scene == Camp {
		return color.RGBA{0x1f, 0x33, 0x2b, 0xff}
	}
	return color.RGBA{0x2b, 0x26, 0x30, 0xff}
}

// discs calls paint for everything in the scene, from the back to the front.
func discs(ctx *lifecycle.Context, hero *Hero, paint func(at Vec, radius float64, fill color.RGBA)) {
	for _, grounds := range lifecycle.All[Grounds](ctx) {
		paint(grounds.Gate, GateRadius, GateColor)
	}
	for _, item := range lifecycle.All[Item](ctx) {
		if !item.Held {
			paint(item.At, 6, item.Kind.Color())
		}
	}
	for _, monster := range lifecycle.All[Monster](ctx) {
		paint(monster.At, monster.Breed.Radius(), monster.Breed.Color())
	}
	paint(hero.At, HeroRadius, HeroColor)
}

// picture draws the game for the replay viewer.
func picture(ctx *lifecycle.Context) string {
	hero, ok := TheHero.Get(ctx)
	if !ok {
		return ""
	}
	hex := func(c color.RGBA) string { return fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B) }
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d">`, Width, Height)
	fmt.Fprintf(&svg, `<rect width="%d" height="%d" fill="%s"/>`, Width, Height, hex(FloorColor(hero.Scene)))
	discs(ctx, hero, func(at Vec, radius float64, fill color.RGBA) {
		fmt.Fprintf(&svg, `<circle cx="%.0f" cy="%.0f" r="%.0f" fill="%s"/>`, at.X, at.Y, radius, hex(fill))
	})
	fmt.Fprintf(&svg, `<text x="16" y="32" font-family="sans-serif" font-size="20" fill="#fff">health %d · potions %d · kills %d</text></svg>`,
		hero.Health, len(hero.Inventory.Potions), hero.Kills)
	return svg.String()
}

// describe gives a slot what a save menu shows: the score and a small map.
func describe(ctx *lifecycle.Context, meta *state.Meta) {
	hero, ok := TheHero.Get(ctx)
	if !ok {
		return
	}
	if meta.Custom == nil {
		meta.Custom = map[string]json.RawMessage{}
	}
	meta.Custom["kills"] = json.RawMessage(strconv.Itoa(hero.Kills))
	meta.Thumbnail = thumbnail(ctx, hero)
}

func thumbnail(ctx *lifecycle.Context, hero *Hero) []byte {
	const scale = 8
	small := image.NewRGBA(image.Rect(0, 0, Width/scale, Height/scale))
	brush := image.NewUniform(FloorColor(hero.Scene))
	draw.Draw(small, small.Rect, brush, image.Point{}, draw.Src)
	discs(ctx, hero, func(at Vec, radius float64, fill color.RGBA) {
		x, y, r := int(at.X)/scale, int(at.Y)/scale, int(radius)/scale
		for row := y - r; row <= y+r; row++ {
			for column := x - r; column <= x+r; column++ {
				small.SetRGBA(column, row, fill)
			}
		}
	})
	var file bytes.Buffer
	if err := (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&file, small); err != nil {
		return nil
	}
	return file.Bytes()
}

package main

import (
	"image"
	"image/color"
	"image/draw"
	"log"
	"math"

	"github.com/hajimehoshi/ebiten/v2"
	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/gobold"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"

	"github.com/reprise/reprise/examples/arena/game"
)

// Arena writes only Latin text, so it does without Ebitengine's package text, which
// can shape any script, and would add a megabyte to the web page.

// How much of a line lies left of its place.
const (
	left   = 0
	middle = 0.5
	right  = 1
)

// letter is a rune at one size.
type letter struct {
	rune rune
	size float64
}

// glyph is how a letter is drawn.
type glyph struct {
	image   *ebiten.Image // nil for a space
	corner  image.Point   // from the pen
	advance float64
}

var glyphs = map[letter]glyph{}

// write draws a line whose middle is at the height of at.
func write(screen *ebiten.Image, line string, at game.Vec, size, align float64, ink color.RGBA) {
	for _, r := range line {
		at.X -= align * glyphOf(letter{r, size}).advance
	}
	baseline := math.Round(at.Y + 0.37*size)
	for _, r := range line {
		g := glyphOf(letter{r, size})
		if g.image != nil {
			var o ebiten.DrawImageOptions
			o.GeoM.Translate(math.Round(at.X)+float64(g.corner.X), baseline+float64(g.corner.Y))
			o.ColorScale.ScaleWithColor(ink)
			screen.DrawImage(g.image, &o)
		}
		at.X += g.advance
	}
}

func glyphOf(l letter) glyph {
	g, known := glyphs[l]
	if !known {
		area, mask, from, advance, _ := faceOf(l.size).Glyph(fixed.Point26_6{}, l.rune)
		g = glyph{corner: area.Min, advance: float64(advance.Round())}
		if !area.Empty() {
			pixels := image.NewRGBA(area)
			draw.DrawMask(pixels, area, image.White, image.Point{}, mask, from, draw.Src)
			g.image = ebiten.NewImageFromImage(pixels)
		}
		glyphs[l] = g
	}
	return g
}

func faceOf(size float64) (face font.Face) {
	bold, err := opentype.Parse(gobold.TTF)
	if err == nil {
		face, err = opentype.NewFace(bold, &opentype.FaceOptions{Size: size, DPI: 72})
	}
	if err != nil {
		log.Fatal(err)
	}
	return face
}

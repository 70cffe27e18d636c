package main

import (
	"fmt"
	"strings"

	"github.com/reprise/reprise/lifecycle"
)

var groundColors = []string{Rock: "#4a4650", Grass: "#5d9152", Floor: "#b39b78", Water: "#3f74b5"}

// picture draws the land around the camp for the viewer.
func picture(ctx *lifecycle.Context) string {
	land, ok := theLand.Peek(ctx)
	if !ok {
		return ""
	}
	const width, height = 48, 32
	left, top := land.camp().X-width/2, land.camp().Y-height/2
	var svg strings.Builder
	disc := func(p Point, radius float64, style string) {
		fmt.Fprintf(&svg, `<circle cx="%d.5" cy="%d.5" r="%g" %s/>`, p.X-left, p.Y-top, radius, style)
	}
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d">`, width, height)
	fmt.Fprintf(&svg, `<rect width="%d" height="%d" fill="%s"/>`, width, height, groundColors[Rock])
	for i := range width * height {
		p := Point{left + i%width, top + i/width}
		if tile := land.at(p); tile.Gems > 0 {
			disc(p, 0.2, `fill="#7fe3d4"`)
		} else if tile.Ground != Rock {
			fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="1" height="1" fill="%s" shape-rendering="crispEdges"/>`, i%width, i/width, groundColors[tile.Ground])
		}
	}
	for _, colony := range lifecycle.PeekAll[Colony](ctx) {
		for _, job := range colony.Jobs {
			disc(job.At, 0.4, `fill="none" stroke="#ffd85e" stroke-width="0.15"`)
		}
		for _, colonist := range colony.Colonists {
			disc(colonist.At, 0.4, `fill="#fff"`)
		}
	}
	return svg.String() + "</svg>"
}

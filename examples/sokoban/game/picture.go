package game

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"strconv"
	"strings"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

const (
	pictureCell   = 32 // pixels
	thumbnailSide = 96 // pixels, unless the level has more cells than that
)

var (
	floorColor  = color.RGBA{0xf1, 0xea, 0xdb, 0xff}
	wallColor   = color.RGBA{0x5b, 0x64, 0x72, 0xff}
	goalColor   = color.RGBA{0xd9, 0x53, 0x4f, 0xff}
	boxColor    = color.RGBA{0xd9, 0x9a, 0x3d, 0xff}
	placedColor = color.RGBA{0x4c, 0x9f, 0x62, 0xff}
	playerColor = color.RGBA{0x2f, 0x6f, 0xd6, 0xff}
)

// shape is a square within a cell. Both pictures are drawn from these.
type shape struct {
	color color.RGBA
	inset int // from the cell's edges, in eighths of a cell
	round bool
}

var shapes = map[rune][]shape{
	'#': {{wallColor, 0, false}},
	'.': {{goalColor, 3, true}},
	'$': {{boxColor, 1, false}},
	'*': {{placedColor, 1, false}},
	'@': {{playerColor, 1, true}},
	'+': {{playerColor, 1, true}, {goalColor, 3, true}},
}

// extent returns the size of a board in cells.
func extent(rows []string) (size image.Point) {
	for y, row := range rows {
		size = image.Pt(max(size.X, len(row)), y+1)
	}
	return size
}

// paint calls fill for the floor and then for each shape, with cells of the given side.
func paint(rows []string, side int, fill func(image.Rectangle, shape)) {
	fill(image.Rectangle{Max: extent(rows).Mul(side)}, shape{color: floorColor})
	for y, row := range rows {
		for x, cell := range row {
			for _, s := range shapes[cell] {
				fill(image.Rect(x*side, y*side, (x+1)*side, (y+1)*side).Inset(s.inset*side/8), s)
			}
		}
	}
}

// picture draws the board for the viewer.
func picture(ctx *lifecycle.Context) string {
	status, err := Get.Ask(ctx, bus.None{})
	if err != nil {
		return "no level is loaded"
	}
	var svg strings.Builder
	size := extent(status.Board).Mul(pictureCell)
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d">`, size.X, size.Y)
	fmt.Fprintf(&svg, `<title>%s: %d moves, %d pushes</title>`, html.EscapeString(strconv.Quote(status.Level)), status.Moves, status.Pushes)
	paint(status.Board, pictureCell, func(r image.Rectangle, s shape) {
		edge := `shape-rendering="crispEdges"` // or seams show between walls
		if s.round {
			edge = fmt.Sprintf(`rx="%d"`, r.Dx()/2)
		}
		fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%d" height="%d" %s fill="#%02x%02x%02x"/>`,
			r.Min.X, r.Min.Y, r.Dx(), r.Dy(), edge, s.color.R, s.color.G, s.color.B)
	})
	return svg.String() + "</svg>"
}

// describe gives a slot its thumbnail and its move count, unless the request did.
func describe(ctx *lifecycle.Context, meta *state.Meta) {
	status, err := Get.Ask(ctx, bus.None{})
	if err != nil {
		return
	}
	meta.Custom = map[string]json.RawMessage{"total_moves": json.RawMessage(strconv.Itoa(status.TotalMoves))}
	meta.Thumbnail = thumbnail(status.Board)
}

func thumbnail(rows []string) []byte {
	size := extent(rows)
	side := max(1, thumbnailSide/max(size.X, size.Y))
	canvas := image.NewPaletted(image.Rectangle{Max: size.Mul(side)},
		color.Palette{floorColor, wallColor, goalColor, boxColor, placedColor, playerColor})
	paint(rows, side, func(r image.Rectangle, s shape) {
		draw.Draw(canvas, r, image.NewUniform(s.color), image.Point{}, draw.Src)
	})
	// A compressor's output may change with the Go version, and replay compares bytes.
	var file bytes.Buffer
	_ = (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&file, canvas) // a buffer takes every write
	return file.Bytes()
}

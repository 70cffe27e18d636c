package main

import (
	"fmt"
	"html"
	"math"
	"strings"
)

// The chart's layout, in pixels.
const (
	chartWidth = 760
	plotLeft   = 110
	plotRight  = 690
	plotTop    = 64
	barPitch   = 28
	barHeight  = 16
)

const chartStyle = `<style>
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.title { font-size: 15px; font-weight: 600 }
.note { font-size: 12px; fill: #59636e }
.grid { stroke: #d1d9e0 }
.even { stroke: #59636e }
.target { stroke: #1f2328; stroke-width: 2 }
.met { fill: #4c9be8 }
.missed { fill: #f0a04b }
</style>
`

// chart draws each row's ratio as a bar from 1×, on a logarithmic scale, with a mark at its target.
func chart(results []result) string {
	low, high := 1.0, 10.0
	for _, r := range results {
		low, high = min(low, r.lead(1)), max(high, r.lead(1), r.target)
	}
	x := func(ratio float64) float64 {
		return plotLeft + (plotRight-plotLeft)*math.Log(ratio/low)/math.Log(high/low)
	}
	bottom := plotTop + barPitch*len(results)

	var b strings.Builder
	draw := func(format string, args ...any) { fmt.Fprintf(&b, format+"\n", args...) }
	draw(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img">`, chartWidth, bottom+32)
	draw(`<title>How many times better than its peer each row is</title>`)
	b.WriteString(chartStyle)
	draw(`<rect width="100%%" height="100%%" rx="6" fill="#fff"/>`)
	draw(`<text class="title" x="16" y="26">Times better than the peer</text>`)
	draw(`<text class="note" x="16" y="46">Logarithmic scale. The black mark is the target; an orange bar misses it.</text>`)
	for _, ratio := range []float64{1, 2, 5, 10, 20, 50, 100, 200, 500, 1000} {
		if class := "grid"; ratio <= high {
			if ratio == 1 {
				class = "even"
			}
			draw(`<line class="%s" x1="%.1f" x2="%.1[2]f" y1="%d" y2="%d"/>`, class, x(ratio), plotTop-4, bottom)
			draw(`<text class="note" x="%.1f" y="%d" text-anchor="middle">%s</text>`, x(ratio), bottom+18, times(ratio))
		}
	}
	for i, r := range results {
		y, class, from, to := plotTop+barPitch*i+4, "met", x(min(1, r.lead(1))), x(max(1, r.lead(1)))
		if r.missed() {
			class = "missed"
		}
		draw(`<text x="%d" y="%d" text-anchor="end">%s</text>`, plotLeft-10, y+13, html.EscapeString(r.name))
		draw(`<rect class="%s" x="%.1f" y="%d" width="%.1f" height="%d"/>`, class, from, y, to-from, barHeight)
		if r.target > 0 {
			draw(`<line class="target" x1="%.1f" x2="%.1[1]f" y1="%d" y2="%d"/>`, x(r.target), y-3, y+barHeight+3)
		}
		draw(`<text x="%d" y="%d" text-anchor="end">%s</text>`, chartWidth-16, y+13, times(r.lead(1)))
	}
	draw(`</svg>`)
	return b.String()
}

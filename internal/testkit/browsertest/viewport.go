package browsertest

import "fmt"

// SetViewport gives the tab's page a size in CSS pixels.
func (tab *Tab) SetViewport(width, height int) {
	tab.b.t.Helper()
	switch p := tab.b.protocol.(type) {
	case chromium:
		p.must(tab.id, "Emulation.setDeviceMetricsOverride", object{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false}, nil)
	case firefox:
		p.must("browsingContext.setViewport", object{"context": tab.id, "viewport": object{"width": width, "height": height}}, nil)
	}
	tab.Await(fmt.Sprintf("innerWidth === %d && innerHeight === %d", width, height))
}

// Digit returns the key of a digit in the top row.
func Digit(r rune) Key { return Key{string(r), "Digit" + string(r), int(r), string(r), r} }

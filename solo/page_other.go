//go:build !js

package solo

import "github.com/reprise/reprise/internal/node"

// fitToPage has nothing to do outside a browser.
func fitToPage(*node.Node) error { return nil }

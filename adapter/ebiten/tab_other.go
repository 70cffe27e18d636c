//go:build !js

package ebiten

func (*loop) watchTab() {}

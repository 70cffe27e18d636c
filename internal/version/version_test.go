package version

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestVersionComesFromTheBuildInfo(t *testing.T) {
	revision := []debug.BuildSetting{{Key: "vcs.revision", Value: "8c802b0"}}
	game := debug.Module{Path: "example.com/game", Version: "v9.0.0"}
	for want, info := range map[string]*debug.BuildInfo{
		"v1.2.0":  {Main: debug.Module{Path: Module, Version: "v1.2.0"}, Settings: revision},
		"8c802b0": {Main: debug.Module{Path: Module, Version: "(devel)"}, Settings: revision},
		"v1.3.0":  {Main: game, Deps: []*debug.Module{{Path: Module, Version: "v1.3.0"}}, Settings: revision},
		"":        {Main: game, Deps: []*debug.Module{{Path: Module, Version: "v1.3.0", Replace: &debug.Module{Version: "(devel)"}}}},
	} {
		assert.Equal(t, want, fromBuild(info))
	}
}

func TestStampedVersionWins(t *testing.T) {
	stamped = "v2.0.0-3-g8c802b0"
	t.Cleanup(func() { stamped = "" })
	assert.Equal(t, "v2.0.0-3-g8c802b0", String())
}

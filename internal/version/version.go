// Package version says which version of Reprise a binary holds.
package version

import (
	"cmp"
	"runtime/debug"
)

// Module is the path of Reprise's module.
const Module = "github.com/reprise/reprise"

// stamped is set by the Makefile, through the linker, from git describe.
var stamped string

// String returns the version that the build stamped, or else the module's
// version, or else the VCS revision, or else "devel".
func String() string {
	info, _ := debug.ReadBuildInfo()
	return cmp.Or(stamped, fromBuild(info), "devel")
}

// fromBuild looks among the dependencies too: in a game's binary, the main
// module and the revision are the game's.
func fromBuild(info *debug.BuildInfo) string {
	if info == nil {
		return ""
	}
	for _, dep := range info.Deps {
		if dep.Path == Module {
			return released(cmp.Or(dep.Replace, dep))
		}
	}
	revision := ""
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			revision = setting.Value
		}
	}
	return cmp.Or(released(&info.Main), revision)
}

func released(m *debug.Module) string {
	if m.Version == "(devel)" {
		return ""
	}
	return m.Version
}

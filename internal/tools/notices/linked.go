package notices

import (
	"bytes"
	"cmp"
	"context"
	"debug/buildinfo"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
)

// linked is a package of a program, as go list describes it.
type linked struct {
	ImportPath, Dir string
	EmbedFiles      []string
	Module          *module // nil for one of Go's own
}

type module struct {
	Path, Version string
	Main          bool
}

// place returns the folder of the package's module or of Go, the package's own folder in that, and the name of the first.
func (p *linked) place() (root, inside, name string) {
	if p.Module == nil {
		return strings.TrimSuffix(p.Dir, filepath.FromSlash("/src/"+p.ImportPath)), "src/" + p.ImportPath, "Go"
	}
	below := strings.TrimPrefix(p.ImportPath, p.Module.Path) // a vendored module has no folder of its own to ask for
	return strings.TrimSuffix(p.Dir, filepath.FromSlash(below)), cmp.Or(strings.TrimPrefix(below, "/"), "."), strings.TrimSpace(p.Module.Path + " " + p.Module.Version)
}

// linkedBy returns the packages of a program. Its file says what it was built from, and for which system.
func linkedBy(ctx context.Context, dir, program string) (packages []linked, err error) {
	built, err := readBuild(program)
	if err != nil {
		return nil, err
	}
	list := exec.CommandContext(ctx, "go", "list", "-deps", "-json=ImportPath,Dir,EmbedFiles,Module")
	list.Dir, list.Env = dir, os.Environ()
	for _, setting := range built.Settings {
		switch setting.Key {
		case "GOOS", "GOARCH", "CGO_ENABLED", "GOEXPERIMENT":
			list.Env = append(list.Env, setting.Key+"="+setting.Value)
		case "-tags":
			list.Args = append(list.Args, "-tags="+setting.Value)
		}
	}
	var complaint bytes.Buffer
	list.Args, list.Stderr = append(list.Args, "--", built.Path), &complaint
	listing, err := list.Output()
	if err != nil {
		return nil, fmt.Errorf("go cannot list its package %.200q: %s\nrun this in the module that it was built in", built.Path, cmp.Or(strings.TrimSpace(complaint.String()), err.Error()))
	}
	for in := json.NewDecoder(bytes.NewReader(listing)); in.More(); {
		var p linked
		if err := in.Decode(&p); err != nil {
			return nil, err
		}
		packages = append(packages, p)
	}
	for _, dep := range built.Deps {
		if !slices.ContainsFunc(packages, func(p linked) bool {
			return p.Module != nil && p.Module.Path == dep.Path && (p.Module.Main || p.Module.Version == dep.Version)
		}) {
			return nil, fmt.Errorf("it links %s %s, and the source here does not: build it again", dep.Path, dep.Version)
		}
	}
	return packages, nil
}

// The linker puts these around a program's description. They are split here, or this program would seem to have two.
var (
	buildStart = strings.Join([]string{"\x30\x77\xaf\x0c\x92\x74\x08\x02", "\x41\xe1\xc1\x07\xe6\xd6\x18\xe6"}, "")
	buildEnd   = strings.Join([]string{"\xf9\x32\x43\x31\x86\x18\x20\x72", "\x00\x82\x42\x10\x41\x16\xd8\xf2"}, "")
)

// readBuild reads a program's description. The standard library does not do that for WebAssembly.
func readBuild(program string) (*debug.BuildInfo, error) {
	if built, err := buildinfo.ReadFile(program); err == nil {
		return built, nil
	}
	data, err := os.ReadFile(program)
	if err != nil {
		return nil, err
	}
	_, rest, _ := bytes.Cut(data, []byte(buildStart))
	if text, _, whole := bytes.Cut(rest, []byte(buildEnd)); whole && bytes.HasPrefix(data, []byte("\x00asm")) {
		return debug.ParseBuildInfo(string(text))
	}
	return nil, errors.New("it is not a Go program: give the file that go build has made")
}

package release

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise/reprise/internal/tools/golist"
)

// source is some packages and those that they import. It compiles nothing, and checks
// types only as far as the values of constants need.
type source struct {
	fileSet  *token.FileSet
	asked    []string
	packages map[string]*pkg // by the path that package reflect gives
}

// pkg is a package as `go list` describes it, and as it has been read.
type pkg struct {
	ImportPath, Name, Dir                        string
	Standard                                     bool
	GoFiles, CgoFiles, TestGoFiles, XTestGoFiles []string
	Error                                        *struct{ Err string }

	files []*ast.File
	info  *types.Info
	types *types.Package
}

func listSource(paths []string) (*source, error) {
	main, flags := ".", []string{"-e", "-deps", "-json=ImportPath,Name,Dir,Standard,GoFiles,CgoFiles,TestGoFiles,XTestGoFiles,Error"}
	if build, ok := debug.ReadBuildInfo(); ok {
		if build.Path != "command-line-arguments" {
			main = cmp.Or(strings.TrimSuffix(build.Path, ".test"), main)
		}
		for _, setting := range build.Settings {
			if setting.Key == "-tags" {
				flags = append(flags, "-tags="+setting.Value)
			}
		}
	}
	listedAs := func(path string) string {
		if path = strings.TrimSuffix(path, "_test"); path == "main" || path == "command-line-arguments" {
			return main
		}
		return strings.ReplaceAll(path, "%2e", ".")
	}
	for _, path := range paths {
		flags = append(flags, listedAs(path))
	}
	listed, err := golist.Run[pkg]("", flags...)
	if err != nil {
		return nil, err
	}
	s := &source{token.NewFileSet(), paths, map[string]*pkg{}}
	here, _ := filepath.Abs(".")
	byPath := map[string]*pkg{}
	for _, p := range listed {
		if byPath[p.ImportPath], s.packages[p.ImportPath] = p, p; p.Dir == here {
			byPath["."] = p
		}
	}
	for _, path := range paths {
		switch p := byPath[listedAs(path)]; {
		case p == nil:
		case strings.HasSuffix(path, "_test"):
			s.packages[path] = &pkg{ImportPath: path, Dir: p.Dir, GoFiles: p.XTestGoFiles, Error: p.Error}
		default:
			if s.packages[path] = p; !p.Standard {
				p.GoFiles, p.TestGoFiles = append(p.GoFiles, p.TestGoFiles...), nil
			}
		}
	}
	return s, nil
}

// load parses and checks a package, once.
func (s *source) load(path string) (*pkg, error) {
	p := s.packages[path]
	switch {
	case p == nil:
		return nil, fmt.Errorf("go list does not find %s", path)
	case p.info != nil:
		return p, nil
	case p.Dir == "" && p.Error != nil:
		return nil, errors.New(p.Error.Err)
	}
	for _, name := range slices.Concat(p.GoFiles, p.CgoFiles) {
		file, err := parser.ParseFile(s.fileSet, filepath.Join(p.Dir, name), nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		p.files = append(p.files, file)
	}
	p.info = &types.Info{Defs: map[*ast.Ident]types.Object{}}
	// Most imports are left out, so there are errors. One that matters leaves a constant without its value.
	config := types.Config{Importer: importer{s, s.needs(p)}, Error: func(error) {}, IgnoreFuncBodies: p.Standard || !slices.Contains(s.asked, path)}
	p.types, _ = config.Check(p.ImportPath, s.fileSet, p.files, p.info)
	return p, nil
}

// needs returns the imports that a package's constants, and the types that constants can have, refer to.
func (s *source) needs(p *pkg) map[string]bool {
	needed := map[string]bool{}
	for _, file := range p.files {
		names := map[string]bool{".": true}
		note := func(node ast.Node) bool {
			if selector, ok := node.(*ast.SelectorExpr); ok {
				names[types.ExprString(selector.X)] = true
			}
			return true
		}
		ast.Inspect(file, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.GenDecl:
				if node.Tok == token.CONST {
					ast.Inspect(node, note)
				}
			case *ast.TypeSpec:
				if _, named := node.Type.(*ast.SelectorExpr); named {
					note(node.Type)
				}
			}
			return true
		})
		for _, spec := range file.Imports {
			path, _ := strconv.Unquote(spec.Path.Value) // it has been parsed
			if imported := s.packages[path]; imported != nil && (spec.Name == nil && names[imported.Name] || spec.Name != nil && names[spec.Name.Name]) {
				needed[path] = true
			}
		}
	}
	return needed
}

type importer struct {
	*source
	needed map[string]bool
}

func (i importer) Import(path string) (*types.Package, error) {
	if path == "unsafe" {
		return types.Unsafe, nil
	}
	if i.needed[path] {
		if p, err := i.load(path); err == nil && p.types != nil {
			return p.types, nil
		}
	}
	return nil, errors.New("it is not needed")
}

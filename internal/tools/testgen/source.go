package testgen

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise/reprise/internal/tools/golist"
)

const module = "github.com/reprise/reprise"

// source is the package that the test goes into, and those that it imports. Nothing is type-checked.
type source struct {
	home     *pkg
	packages []*pkg            // home first, and each before those that it imports
	imports  map[string]string // paths, by the name that the test would give them
}

// pkg is a package as `go list` describes it.
type pkg struct {
	ImportPath, Name, Dir                   string
	GoFiles, CgoFiles, TestGoFiles, Imports []string
	Error                                   *struct{ Err string }

	declared map[string]ast.Node // its top-level names, once it has been read
}

// variables are those that a test declares.
var variables = []string{"t", "g"}

// readSource reads the package in a folder, less one file. With an error, it returns a source that has no names.
func readSource(dir, except string) (*source, error) {
	s := &source{home: &pkg{Name: "main"}, imports: map[string]string{}}
	listed, err := golist.Run[pkg](dir, "-e", "-deps", "-json=ImportPath,Name,Dir,GoFiles,CgoFiles,TestGoFiles,Imports,Error", ".")
	if err != nil {
		return s, err
	}
	slices.Reverse(listed)
	if len(listed) == 0 || listed[0].Name == "" {
		if len(listed) > 0 && listed[0].Error != nil {
			return s, errors.New(listed[0].Error.Err)
		}
		return s, errors.New("it has no Go package")
	}
	s.home, s.packages = listed[0], listed
	s.home.GoFiles = slices.DeleteFunc(append(s.home.GoFiles, s.home.TestGoFiles...), func(name string) bool { return name == except })
	return s, nil
}

// declarations maps each top-level name to its function, its type, or a spec of that one variable or constant.
func (p *pkg) declarations() map[string]ast.Node {
	if p.declared != nil {
		return p.declared
	}
	p.declared = map[string]ast.Node{}
	for _, name := range slices.Concat(p.GoFiles, p.CgoFiles) {
		// A file with mistakes gives what could be parsed. The compiler will report them.
		if file, _ := parser.ParseFile(token.NewFileSet(), filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution); file != nil {
			ast.Inspect(file, p.declare)
		}
	}
	delete(p.declared, "_")
	return p.declared
}

func (p *pkg) declare(node ast.Node) (descend bool) {
	switch node := node.(type) {
	case *ast.File, *ast.GenDecl:
		return true
	case *ast.FuncDecl:
		if node.Recv == nil {
			p.declared[node.Name.Name] = node
		}
	case *ast.TypeSpec:
		p.declared[node.Name.Name] = node
	case *ast.ValueSpec:
		for i, name := range node.Names {
			one := &ast.ValueSpec{Type: node.Type}
			if p.declared[name.Name] = one; len(node.Values) == len(node.Names) {
				one.Values = node.Values[i : i+1]
			}
		}
	}
	return false
}

// isLocal reports whether a path, as package reflect gives it, is that of the test's package.
func (s *source) isLocal(importPath string) bool {
	return importPath == s.home.ImportPath || importPath == "main" && s.home.Name == "main"
}

func (s *source) find(importPath string) *pkg {
	if s.isLocal(importPath) {
		return s.home
	}
	for _, p := range s.packages {
		if p.ImportPath == importPath {
			return p
		}
	}
	return nil
}

// named returns how the test refers to a top-level name of a package, or "" if it cannot.
func (s *source) named(importPath, name string) string {
	p := s.find(importPath)
	switch internal := strings.LastIndex("/"+importPath+"/", "/internal/"); {
	case p == nil || p.declarations()[name] == nil || slices.Contains(variables, name):
		return ""
	case p == s.home:
		return name
	case !token.IsExported(name), internal >= 0 && (internal == 0 || !strings.HasPrefix(s.home.ImportPath+"/", importPath[:internal])):
		return ""
	}
	return s.qualify(importPath, name)
}

// qualify puts before a name that of its package, under which the test then imports it.
func (s *source) qualify(importPath, name string) string {
	for as, imported := range s.imports {
		if imported == importPath {
			return as + "." + name
		}
	}
	as := s.unusedName(s.packageName(importPath))
	s.imports[as] = importPath
	return as + "." + name
}

func (s *source) packageName(importPath string) string {
	if p := s.find(importPath); p != nil {
		return p.Name
	}
	return path.Base(importPath)
}

// unusedName returns a name, with a number after it if it means something else in the test's file.
func (s *source) unusedName(name string) string {
	for n, numbered := 2, name; ; n, numbered = n+1, name+strconv.Itoa(n) {
		if s.home.declarations()[numbered] == nil && s.imports[numbered] == "" && !slices.Contains(variables, numbered) {
			return numbered
		}
	}
}

// importFor imports the packages that an expression names.
func (s *source) importFor(expression string) error {
	parsed, err := parser.ParseExpr(expression)
	if err != nil {
		return fmt.Errorf("--game: %.80q is no Go expression: %w", expression, err)
	}
	for name := range qualifiers(parsed) {
		if p := s.imported(name); p != nil && s.unusedName(name) == name {
			s.imports[name] = p.ImportPath
		}
	}
	return nil
}

// imported returns the nearest package of a name, other than the test's own, or nil.
func (s *source) imported(name string) *pkg {
	for _, p := range s.packages {
		if p.Name == name && p != s.home {
			return p
		}
	}
	return nil
}

// qualifiers returns the names that stand before a dot.
func qualifiers(code ast.Node) map[string]bool {
	names := map[string]bool{}
	for node := range ast.Preorder(code) {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			if name, ok := selector.X.(*ast.Ident); ok {
				names[name.Name] = true
			}
		}
	}
	return names
}

// file puts the package clause, and the imports that they use, before some declarations.
func (s *source) file(declarations string) ([]byte, error) {
	head := "package " + s.home.Name + "\n\n"
	parsed, err := parser.ParseFile(token.NewFileSet(), "", head+declarations, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	var standard, others string
	for _, as := range slices.Sorted(maps.Keys(qualifiers(parsed))) {
		importPath := s.imports[as]
		line := strconv.Quote(importPath) + "\n"
		if as != path.Base(importPath) || as != s.packageName(importPath) {
			line = as + " " + line
		}
		if first, _, _ := strings.Cut(importPath, "/"); strings.Contains(first, ".") {
			others += line
		} else if importPath != "" {
			standard += line
		}
	}
	return fmt.Appendf(nil, "%simport (\n%s\n%s)\n\n%s", head, standard, others, declarations), nil
}

package vet

import (
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"strings"

	"golang.org/x/tools/go/packages"
)

// maxLoadErrors is how many compile errors are shown.
const maxLoadErrors = 10

// load type-checks packages and all that they import. Most of that is never
// analysed, so its function bodies are dropped, which saves most of the time and memory.
func load(ctx context.Context, tags string, patterns []string) ([]*packages.Package, error) {
	config := &packages.Config{Context: ctx, Mode: packages.LoadImports | packages.NeedDeps | packages.NeedModule}
	if tags != "" {
		config.BuildFlags = []string{"-tags=" + tags}
	}
	listed, err := packages.Load(config, patterns...)
	if err != nil {
		return nil, fmt.Errorf("vet needs the go command and a Go module: %w", err)
	}
	whole, wholeFiles := analysed(listed)

	config.Mode |= packages.LoadAllSyntax
	config.ParseFile = func(fset *token.FileSet, name string, source []byte) (*ast.File, error) {
		if wholeFiles[name] {
			return parser.ParseFile(fset, name, source, parser.ParseComments|parser.SkipObjectResolution)
		}
		return parseDeclarations(fset, name, source)
	}
	loaded, err := packages.Load(config, patterns...)
	if err != nil {
		return nil, err
	}
	switch err := compileErrors(loaded, whole); {
	case err != nil:
		return nil, fmt.Errorf("vet needs packages that compile:\n%w", err)
	case len(loaded) == 0:
		return nil, fmt.Errorf("no Go package matches %s: run vet in the game's module", strings.Join(patterns, " "))
	case loaded[0].Module == nil:
		return nil, fmt.Errorf("%s is in no module: name a game's package or folder, such as ./game", loaded[0].PkgPath)
	}
	return loaded, nil
}

// analysed returns the packages that a game reaches without going through
// Reprise or the standard library, and their files.
func analysed(roots []*packages.Package) (ids, files map[string]bool) {
	ids, files = map[string]bool{}, map[string]bool{}
	packages.Visit(roots, func(pkg *packages.Package) bool {
		if pkg.Module == nil || isReprise(pkg.PkgPath) {
			return false
		}
		ids[pkg.ID] = true
		for _, file := range pkg.CompiledGoFiles {
			files[file] = true
		}
		return true
	}, nil)
	return ids, files
}

func parseDeclarations(fset *token.FileSet, name string, source []byte) (*ast.File, error) {
	file, err := parser.ParseFile(fset, name, source, parser.SkipObjectResolution)
	if err != nil {
		return file, err
	}
	for _, declaration := range file.Decls {
		if function, ok := declaration.(*ast.FuncDecl); ok {
			function.Body = nil
		}
	}
	return file, nil
}

// compileErrors leaves out the type errors that dropping bodies has caused.
func compileErrors(loaded []*packages.Package, whole map[string]bool) error {
	var errs []error
	for pkg := range packages.Postorder(loaded) {
		for _, e := range pkg.Errors {
			if whole[pkg.ID] || e.Kind != packages.TypeError {
				errs = append(errs, errors.New(strings.TrimPrefix(e.Error(), "-: ")))
			}
		}
	}
	return errors.Join(errs[:min(len(errs), maxLoadErrors)]...)
}

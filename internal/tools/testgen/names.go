package testgen

import (
	"cmp"
	"go/ast"
	"go/token"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise/reprise/bus"
)

// using yields the top-level names of the packages that import one of ours, nearest to the test first.
func (s *source) using(ours string) iter.Seq2[*pkg, string] {
	return func(yield func(*pkg, string) bool) {
		for _, p := range s.packages {
			if p != s.home && !slices.Contains(p.Imports, module+"/"+ours) {
				continue
			}
			for _, name := range slices.Sorted(maps.Keys(p.declarations())) {
				if !yield(p, name) {
					return
				}
			}
		}
	}
}

// valueOf returns what a top-level variable or constant is set to, or nil.
func (p *pkg) valueOf(name string) ast.Expr {
	if spec, ok := p.declarations()[name].(*ast.ValueSpec); ok && spec.Values != nil {
		return spec.Values[0]
	}
	return nil
}

// text returns the value of a string literal, or of a name for one. It is empty for anything else.
func (p *pkg) text(e ast.Expr) (text string) {
	if name, ok := e.(*ast.Ident); ok {
		e = p.valueOf(name.Name)
	}
	if literal, ok := e.(*ast.BasicLit); ok && literal.Kind == token.STRING {
		text, _ = strconv.Unquote(literal.Value) // it has been parsed
	}
	return text
}

// lastName returns "Game" for Game, lifecycle.Game and *lifecycle.Game.
func lastName(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return e.Sel.Name
	case *ast.StarExpr:
		return lastName(e.X)
	}
	return ""
}

// topic returns how the test refers to a variable that declares a topic, or "" if it has none.
func (s *source) topic(topic string, kind bus.Kind, payload reflect.Type) string {
	constructor := map[bus.Kind]string{bus.KindEvent: "NewEvent", bus.KindCommand: "NewCommand", bus.KindQuery: "NewQuery"}[kind]
	if payload.Kind() == reflect.Pointer {
		payload = payload.Elem()
	}
	for p, name := range s.using("bus") {
		made, ok := p.valueOf(name).(*ast.CallExpr)
		if !ok || len(made.Args) < 2 || p.text(made.Args[0])+"."+p.text(made.Args[1]) != topic {
			continue
		}
		var function, typ ast.Expr
		switch generic := made.Fun.(type) {
		case *ast.IndexExpr:
			function, typ = generic.X, generic.Index
		case *ast.IndexListExpr:
			function, typ = generic.X, generic.Indices[0]
		}
		// The variable for an earlier form of the topic has another type.
		if lastName(function) == constructor && lastName(typ) == payload.Name() {
			if variable := s.named(p.ImportPath, name); variable != "" {
				return variable
			}
		}
	}
	return ""
}

// game returns an expression for the game of a name, the nearest to the test. If there is no
// complete one, it is empty or lacks its arguments.
func (s *source) game(gameName string) (expression string, complete bool) {
	for p, name := range s.using("lifecycle") {
		suffix, code := s.gameIn(p, name)
		if code == nil || cmp.Or(p.nameOfGame(code), gameName) != gameName || s.named(p.ImportPath, name) == "" {
			continue
		}
		named := s.named(p.ImportPath, name) + suffix
		if suffix == "" || suffix == "()" {
			return named, true
		}
		expression = cmp.Or(expression, named)
	}
	return expression, false
}

// gameIn returns the code that makes a *lifecycle.Game, if a name stands for one or for a function
// that returns one, and what has to follow the name.
func (s *source) gameIn(p *pkg, name string) (suffix string, code ast.Node) {
	if function := p.gameMaker(name); function != nil {
		var parameters []string
		for _, field := range function.Type.Params.List {
			if _, optional := field.Type.(*ast.Ellipsis); !optional {
				parameters = append(parameters, "_")
			}
		}
		return "(" + strings.Join(parameters, ", ") + ")", function
	}
	switch value := p.valueOf(name).(type) {
	case *ast.UnaryExpr:
		if literal, ok := value.X.(*ast.CompositeLit); ok && isGame(literal.Type) {
			return "", literal
		}
	case *ast.CallExpr:
		if called, ok := value.Fun.(*ast.SelectorExpr); ok {
			p = s.imported(lastName(called.X))
		}
		if p != nil && p.gameMaker(lastName(value.Fun)) != nil {
			return "", p.gameMaker(lastName(value.Fun))
		}
	}
	return "", nil
}

func (p *pkg) gameMaker(name string) *ast.FuncDecl {
	function, ok := p.declarations()[name].(*ast.FuncDecl)
	if !ok || function.Type.Results.NumFields() != 1 || function.Type.TypeParams != nil {
		return nil
	}
	if pointer, ok := function.Type.Results.List[0].Type.(*ast.StarExpr); ok && isGame(pointer.X) {
		return function
	}
	return nil
}

func isGame(typ ast.Expr) bool {
	selector, ok := typ.(*ast.SelectorExpr)
	return ok && lastName(selector.X) == "lifecycle" && selector.Sel.Name == "Game"
}

// nameOfGame returns the Name in the first lifecycle.Game that some code writes out, or "".
func (p *pkg) nameOfGame(code ast.Node) string {
	for node := range ast.Preorder(code) {
		literal, ok := node.(*ast.CompositeLit)
		if !ok || !isGame(literal.Type) {
			continue
		}
		for _, element := range literal.Elts {
			if field, ok := element.(*ast.KeyValueExpr); ok && lastName(field.Key) == "Name" {
				return p.text(field.Value)
			}
		}
	}
	return ""
}

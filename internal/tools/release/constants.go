package release

import (
	"errors"
	"fmt"
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/shape"
)

var errNoSource = errors.New("the check needs the go command and the game's source, so run it in the game's module")

// addConstants gives a build's shapes their constants. It looks for those in every package that has a stored type.
func addConstants(build shape.Release) error {
	paths, wanted := map[string]bool{}, ""
	for s := range build.Shapes() {
		if path := s.Go.PkgPath(); path != "" {
			paths[path] = true
		}
		if wanted == "" && shape.CanHaveConstants(s) {
			wanted = s.Go.String()
		}
	}
	found := &enums{}
	if wanted != "" {
		var err error
		if found, err = readEnums(slices.Sorted(maps.Keys(paths))); err != nil {
			return fmt.Errorf("the constants of %s cannot be read: %w\n%w", wanted, err, errNoSource)
		}
	}
	for s := range build.Shapes() {
		var constants []codec.Constant
		if shape.CanHaveConstants(s) {
			var err error
			if constants, err = found.of(s.Go.PkgPath(), s.Go.Name()); err != nil {
				return fmt.Errorf("the constants of %v cannot be read: %w", s.Go, err)
			}
		}
		shape.SetConstants(s, constants)
	}
	return nil
}

// enums is the constants in some packages, by their type.
type enums struct {
	*source
	constants map[*types.TypeName][]codec.Constant
	unknown   map[*types.TypeName]string // a constant whose value could not be worked out
}

// known has what has been read, by the working folder and the packages. A process has the constants that it was built with.
var known sync.Map

func readEnums(paths []string) (*enums, error) {
	dir, _ := os.Getwd() // go list reports any trouble with it
	key := fmt.Sprint(dir, paths)
	if e, ok := known.Load(key); ok {
		return e.(*enums), nil
	}
	e := new(enums)
	if err := e.read(paths); err != nil {
		return nil, err
	}
	known.Store(key, e)
	return e, nil
}

func (e *enums) read(paths []string) (err error) {
	if e.source, err = listSource(paths); err != nil {
		return err
	}
	e.constants, e.unknown = map[*types.TypeName][]codec.Constant{}, map[*types.TypeName]string{}
	for _, path := range paths {
		p, err := e.load(path)
		if err != nil {
			return err
		}
		for i := 0; !p.Standard && i < len(p.files); i++ {
			ast.Inspect(p.files[i], func(node ast.Node) bool {
				if block, ok := node.(*ast.GenDecl); ok && block.Tok == token.CONST {
					e.addBlock(p, block)
				}
				return true
			})
		}
	}
	return nil
}

// sentinel matches the names that end a list of constants in order to count it, such as numKinds and KindCount.
// A name such as PhaseEnd is as likely to be stored.
var sentinel = regexp.MustCompile(`^_?([nN]um|n)[A-Z_]|[a-z_]Count$|^_?count$`)

func (e *enums) addBlock(p *pkg, block *ast.GenDecl) {
	for i, spec := range block.Specs {
		spec := spec.(*ast.ValueSpec)
		for _, name := range spec.Names {
			k, ok := p.info.Defs[name].(*types.Const)
			if !ok {
				continue
			}
			named, ok := types.Unalias(k.Type()).(*types.Named)
			if !ok || !e.belongsTo(k, named.Obj()) {
				continue
			}
			counts := i > 0 && i == len(block.Specs)-1 && sentinel.MatchString(k.Name())
			c := codec.Constant{Name: k.Name(), Unstored: counts || isMarked(block.Doc, spec.Doc, spec.Comment)}
			switch k.Val().Kind() {
			case constant.Int:
				c.Value = k.Val().ExactString()
			case constant.String:
				c.Value = strconv.Quote(constant.StringVal(k.Val()))
			default:
				e.unknown[named.Obj()] = k.Name()
			}
			e.constants[named.Obj()] = append(e.constants[named.Obj()], c)
		}
	}
}

// belongsTo leaves out the constants that a function or a test has of a type from outside it.
func (e *enums) belongsTo(k *types.Const, typ *types.TypeName) bool {
	inTest := func(o types.Object) bool { return strings.HasSuffix(e.fileSet.Position(o.Pos()).Filename, "_test.go") }
	isLocal := func(o types.Object) bool { return o.Pkg().Scope().Innermost(o.Pos()).Parent() != o.Pkg().Scope() }
	return typ.Pkg() != nil && (!inTest(k) || inTest(typ)) && (!isLocal(k) || isLocal(typ))
}

func isMarked(comments ...*ast.CommentGroup) bool {
	return slices.ContainsFunc(comments, func(group *ast.CommentGroup) bool {
		return group != nil && slices.ContainsFunc(group.List, func(c *ast.Comment) bool { return strings.HasPrefix(c.Text, shape.UnstoredMark) })
	})
}

// of returns the constants of a type, which is named as package reflect names it.
func (e *enums) of(path, name string) (constants []codec.Constant, err error) {
	p, err := e.load(path)
	if err != nil || p.Standard {
		return nil, err
	}
	name, _, _ = strings.Cut(name, "[")
	declared := 0
	for _, object := range p.info.Defs {
		if typ, ok := object.(*types.TypeName); ok && typ.Name() == name {
			if declared++; e.unknown[typ] != "" {
				return nil, fmt.Errorf("the value of %s cannot be worked out from the source", e.unknown[typ])
			}
			if constants != nil && e.constants[typ] != nil {
				return nil, fmt.Errorf("%s has several types named %s: give each a name of its own", path, name)
			}
			constants = append(constants, e.constants[typ]...)
		}
	}
	if declared == 0 {
		return nil, fmt.Errorf("%s has no such type\n%w", p.Dir, errNoSource)
	}
	return constants, nil
}

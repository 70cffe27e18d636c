// Package vet finds code that would make a game replay differently: the wall
// clock, the local time zone, global randomness, goroutines, map order and writes to globals.
//
// It starts from the functions that run inside a step, and follows what they
// call. What a function does reaches other packages as a fact.
package vet

import (
	"fmt"
	"go/token"
	"go/types"
	"path/filepath"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/ast/inspector"
)

// Analyzer is the checker behind reprise vet.
var Analyzer = &analysis.Analyzer{
	Name:      "reprise",
	Doc:       "find code in hooks and handlers that would not replay",
	Run:       run,
	FactTypes: []analysis.Fact{new(effects)},

	RunDespiteErrors: true, // in the packages that are loaded without their bodies
}

// kind is a way in which two runs of the same code can differ.
type kind int

const (
	clock kind = iota
	zone
	randomness
	goroutine
	mapOrder
	globalWrite
	kindCount
)

var kinds = [kindCount]struct{ name, advice string }{
	clock:       {"clock", "use ctx.Now, ctx.GameTime or a timer"},
	zone:        {"zone", "call UTC, or In with a zone of the game's own"},
	randomness:  {"random", "use ctx.Rand or ctx.NewID"},
	goroutine:   {"goroutine", "use a task"},
	mapOrder:    {"map-order", "range over slices.Sorted(maps.Keys(m))"},
	globalWrite: {"global", "keep it in a component"},
}

// effects is what a function does, itself or through those that it calls.
type effects struct {
	// Hazards describes one hazard of each kind, with its place, or is empty.
	Hazards [kindCount]string
	// Writes holds the operands whose memory the function changes.
	Writes operandSet

	// ReturnsLocal says that its first result may be a time in the local zone.
	ReturnsLocal bool
	// Of the operands that are times: those whose zone matters to it, and those whose zone its first result may have.
	TakesTime, ReadsZone, ReturnsZone operandSet
}

func (*effects) AFact() {}

// checker holds what is known of one package.
type checker struct {
	*analysis.Pass
	units    []*unit
	byObject map[types.Object]*unit
	aliases  map[*types.Var]*types.Var
	mentions map[*types.Var][]inspector.Cursor
	ignored  []span
}

func run(pass *analysis.Pass) (any, error) {
	if pass.Module == nil || pass.Module.Path == "" || isReprise(pass.Pkg.Path()) {
		return nil, nil
	}
	root := inspector.New(pass.Files).Root()
	c := &checker{Pass: pass, byObject: map[types.Object]*unit{}}
	c.findIgnores()
	c.findUnits(root)
	c.findAliases(root)
	c.findMentions(root)
	c.settle(c.spreadWrites)
	c.settle(c.spreadZones)
	for _, u := range c.units {
		c.scan(u)
	}
	c.settle(c.spreadHazards)
	for _, u := range c.units {
		switch {
		case u.inStep:
			c.report(u, u)
		case u.object != nil && u.object.Exported() && u.effects != effects{}:
			pass.ExportObjectFact(u.object, &u.effects)
		}
	}
	return nil, nil
}

// isReprise reports whether a package is Reprise's own. Those are not checked,
// nor is the standard library, which is in no module. The tables in known.go
// stand in for their code.
func isReprise(path string) bool {
	rest, ours := strings.CutPrefix(path+"/", module+"/")
	return ours && !strings.HasPrefix(rest, "examples/") && !strings.Contains(rest, "testdata/")
}

// settle updates every unit until none changes, which handles recursion.
func (c *checker) settle(update func(*unit)) {
	for changed := true; changed; {
		changed = false
		for _, u := range c.units {
			before := u.effects
			update(u)
			changed = changed || u.effects != before
		}
	}
}

func (c *checker) effectsOf(object types.Object) (e effects) {
	if u := c.byObject[object]; u != nil {
		return u.effects
	}
	if !c.ImportObjectFact(object, &e) {
		e.Writes = knownWrites(object)
	}
	return e
}

func (c *checker) spreadHazards(u *unit) {
	for _, h := range u.hazards {
		if u.Hazards[h.kind] == "" {
			at := c.Fset.Position(h.pos)
			u.Hazards[h.kind] = fmt.Sprintf("%s (%s:%d)", h.text, filepath.Base(at.Filename), at.Line)
		}
	}
	for _, use := range u.uses {
		for k, text := range c.effectsOf(use.object).Hazards {
			if u.Hazards[k] == "" {
				u.Hazards[k] = text
			}
		}
	}
}

// report reports what u does, once, however many steps reach it. A hazard in
// another package is reported where this one uses it.
func (c *checker) report(u, from *unit) {
	if u.reported {
		return
	}
	u.reported = true
	subject := u.name
	if u != from {
		subject = fmt.Sprintf("%s, reached from %s,", u.name, from.name)
	}
	for _, h := range u.hazards {
		c.finding(h.pos, h.kind, subject+" "+h.text)
	}
	for _, use := range u.uses {
		if callee := c.byObject[use.object]; callee != nil {
			if !callee.inStep {
				c.report(callee, from)
			}
			continue
		}
		for k, text := range c.effectsOf(use.object).Hazards {
			if text != "" {
				c.finding(use.pos, kind(k), fmt.Sprintf("%s uses %s, which %s", subject, c.nameOf(use.object), text))
			}
		}
	}
}

func (c *checker) finding(pos token.Pos, k kind, text string) {
	c.Report(analysis.Diagnostic{Pos: pos, Category: kinds[k].name, Message: text + ": " + kinds[k].advice})
}

// nameOf names an object as its user would: f, T.m, pkg.F or pkg.T.M.
func (c *checker) nameOf(object types.Object) string {
	if object.Pkg() == nil || object.Pkg() == c.Pkg {
		return member(object)
	}
	return object.Pkg().Name() + "." + member(object)
}

// inModule reports whether pkg belongs to the module that is being checked.
func (c *checker) inModule(pkg *types.Package) bool {
	return pkg != nil && strings.HasPrefix(pkg.Path()+"/", c.Module.Path+"/") && !isReprise(pkg.Path())
}

package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

// scan lists what a unit does and uses.
func (c *checker) scan(u *unit) {
	c.walk(u, func(at inspector.Cursor) {
		switch n := at.Node().(type) {
		case *ast.Ident:
			c.scanName(u, at)
		case *ast.GoStmt:
			c.addHazard(u, n.Pos(), goroutine, "starts a goroutine")
		case *ast.RangeStmt:
			if !c.isUnordered(n.X) {
				break
			}
			if why := c.whyOrderMatters(at); why != "" {
				c.addHazard(u, n.Pos(), mapOrder, "depends on map order in a loop that "+why)
			}
		case *ast.CallExpr:
			if callee := c.callee(n); mapIterators.has(callee) && !c.isOrderErased(at) {
				c.addHazard(u, n.Pos(), mapOrder, "depends on map order through "+c.nameOf(callee))
			}
		}
		c.scanZone(u, at)
		for _, w := range c.writesIn(at.Node()) {
			c.scanWrite(u, w)
		}
	})
}

func (c *checker) addHazard(u *unit, pos token.Pos, k kind, text string) {
	if !c.isIgnored(pos) {
		u.hazards = append(u.hazards, hazard{pos, k, text})
	}
}

func (c *checker) scanName(u *unit, at inspector.Cursor) {
	object := origin(c.TypesInfo.Uses[at.Node().(*ast.Ident)])
	function, isFunction := object.(*types.Func)
	if !isFunction && !isGlobal(object) {
		return
	}
	if at.ParentEdgeKind() == edge.SelectorExpr_Sel {
		at = at.Parent()
	}
	pos := at.Node().Pos()
	for _, known := range knownHazards {
		if known.has(object) {
			c.addHazard(u, pos, known.kind, known.verb+" "+c.nameOf(object))
			return
		}
	}
	if c.isIgnored(pos) || isCalledAtStartUp(u, at) {
		return
	}
	u.uses = append(u.uses, use{pos, object})
	if isFunction {
		for _, method := range c.implementations(function) {
			u.uses = append(u.uses, use{pos, method})
		}
	}
}

// isCalledAtStartUp reports whether a function is called to give a global its
// first value. Filling a table then is no hazard.
func isCalledAtStartUp(u *unit, function inspector.Cursor) bool {
	for range function.Enclosing((*ast.FuncLit)(nil)) {
		return false
	}
	return isGlobal(u.object) && function.ParentEdgeKind() == edge.CallExpr_Fun
}

// implementations returns the methods that a call of an interface's method may
// reach, among the types of this package and of the interface's.
func (c *checker) implementations(method *types.Func) (found []types.Object) {
	receiver := method.Signature().Recv()
	if receiver == nil || !types.IsInterface(receiver.Type()) || !c.inModule(method.Pkg()) {
		return nil
	}
	for _, pkg := range slices.Compact([]*types.Package{c.Pkg, method.Pkg()}) {
		for _, name := range pkg.Scope().Names() {
			declared, _ := pkg.Scope().Lookup(name).(*types.TypeName)
			if declared == nil {
				continue
			}
			named, _ := declared.Type().(*types.Named)
			if named != nil && named.TypeParams() == nil && types.AssignableTo(types.NewPointer(named), receiver.Type()) {
				if implementation, _, _ := types.LookupFieldOrMethod(named, true, method.Pkg(), method.Name()); implementation != nil {
					found = append(found, origin(implementation))
				}
			}
		}
	}
	return found
}

func (c *checker) scanWrite(u *unit, w write) {
	v := c.changedBy(w)
	switch {
	case !isGlobal(v) || streams.has(v):
	case generators.hasType(c.TypesInfo.TypeOf(w.target)):
		c.addHazard(u, w.target.Pos(), randomness, "draws from the global generator "+c.nameOf(v))
	default:
		c.addHazard(u, w.target.Pos(), globalWrite, "writes to the global "+c.nameOf(v))
	}
}

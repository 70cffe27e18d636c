package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
	"golang.org/x/tools/go/types/typeutil"
)

// unit is code that is checked as one: a declared function, a function literal
// that runs in a step, or the initial value of a global. Other literals are
// part of the unit that holds them.
type unit struct {
	name     string
	object   types.Object // nil for a literal
	code     inspector.Cursor
	operands []*types.Var // the receiver, then the parameters
	inStep   bool         // the machine may call it

	hazards []hazard
	uses    []use
	effects
	reported bool
}

// hazard is something that a unit does itself.
type hazard struct {
	pos  token.Pos
	kind kind
	text string
}

// use is a mention of a function or global. A function that is only passed on
// counts as called.
type use struct {
	pos    token.Pos
	object types.Object
}

func (c *checker) findUnits(root inspector.Cursor) {
	for at := range root.Preorder((*ast.FuncDecl)(nil), (*ast.ValueSpec)(nil), (*ast.FuncLit)(nil)) {
		switch n := at.Node().(type) {
		case *ast.FuncDecl:
			if f, ok := c.TypesInfo.Defs[n.Name].(*types.Func); ok && n.Body != nil {
				c.addUnit(&unit{name: member(f), object: f, code: at, operands: operandsOf(f.Signature()), inStep: takesContext(f.Signature())})
			}
		case *ast.ValueSpec:
			for i, name := range n.Names {
				if v := c.TypesInfo.Defs[name]; isGlobal(v) && len(n.Values) > 0 {
					c.addUnit(&unit{name: name.Name, object: v, code: at.Child(n.Values[min(i, len(n.Values)-1)])})
				}
			}
		case *ast.FuncLit:
			if c.isStepLiteral(at) && !c.isOutsideSteps(at) {
				c.addUnit(&unit{name: "a function literal", code: at, inStep: true})
			}
		}
	}
	for at := range root.Preorder((*ast.CallExpr)(nil)) {
		call := at.Node().(*ast.CallExpr)
		switch callee := c.callee(call); {
		case migrators.has(callee):
			code := call.Args[len(call.Args)-1]
			c.markInStep(c.objectOf(code), code)
		case definers.has(callee):
			c.markPlainHooks(call)
		}
	}
}

func (c *checker) addUnit(u *unit) {
	c.units = append(c.units, u)
	if u.object != nil {
		c.byObject[u.object] = u
	}
}

// markPlainHooks marks the hooks of a defined type that take no context.
func (c *checker) markPlainHooks(define *ast.CallExpr) {
	index, ok := ast.Unparen(define.Fun).(*ast.IndexExpr)
	if !ok {
		return
	}
	for _, name := range []string{"Rebuild", "VetoAutosave"} {
		method, _, _ := types.LookupFieldOrMethod(c.TypesInfo.TypeOf(index.Index), true, nil, name)
		c.markInStep(origin(method), index.Index)
	}
}

// markInStep notes that the machine calls a function that takes no context.
// One from another package is checked where it is handed over.
func (c *checker) markInStep(function types.Object, handedOver ast.Node) {
	if u := c.byObject[function]; u != nil {
		u.inStep = true
	} else if function != nil && !c.isIgnored(handedOver.Pos()) {
		c.addUnit(&unit{name: "the type's definition", inStep: true, uses: []use{{handedOver.Pos(), function}}})
	}
}

func (c *checker) isStepLiteral(at inspector.Cursor) bool {
	literal, ok := at.Node().(*ast.FuncLit)
	if !ok {
		return false
	}
	return takesContext(c.TypesInfo.TypeOf(literal).(*types.Signature)) || migrators.has(c.passedTo(at))
}

// isOutsideSteps reports whether an expression is a task's function, a view or
// a one-time initialiser.
func (c *checker) isOutsideSteps(at inspector.Cursor) bool {
	callee := c.passedTo(at)
	for _, o := range outsideSteps {
		if o.has(callee) && o.argument == at.ParentEdgeIndex() {
			return true
		}
	}
	return false
}

// walk visits the nodes of a unit's own code.
func (c *checker) walk(u *unit, visit func(inspector.Cursor)) {
	if !u.code.Valid() {
		return
	}
	u.code.Inspect(nil, func(at inspector.Cursor) bool {
		if c.isOutsideSteps(at) || c.isStepLiteral(at) && (at != u.code || u.object != nil) {
			return false
		}
		visit(at)
		return true
	})
}

// passedTo returns the function of which an expression is an argument, or nil.
func (c *checker) passedTo(at inspector.Cursor) types.Object {
	if at.ParentEdgeKind() != edge.CallExpr_Args {
		return nil
	}
	return c.callee(at.Parent().Node().(*ast.CallExpr))
}

// callee returns the function, builtin or variable that is called, or nil.
func (c *checker) callee(call *ast.CallExpr) types.Object {
	return origin(typeutil.Callee(c.TypesInfo, call))
}

// objectOf returns what an expression names, or nil.
func (c *checker) objectOf(e ast.Expr) types.Object {
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		return origin(c.TypesInfo.ObjectOf(e))
	case *ast.SelectorExpr:
		return c.objectOf(e.Sel)
	}
	return nil
}

// origin returns the declared function of which object is an instance.
func origin(object types.Object) types.Object {
	if f, ok := object.(*types.Func); ok {
		return f.Origin()
	}
	return object
}

func operandsOf(signature *types.Signature) []*types.Var {
	var receiver []*types.Var
	if signature.Recv() != nil {
		receiver = append(receiver, signature.Recv())
	}
	return slices.AppendSeq(receiver, signature.Params().Variables())
}

func takesContext(signature *types.Signature) bool {
	return slices.ContainsFunc(operandsOf(signature), func(v *types.Var) bool { return contexts.hasType(v.Type()) })
}

func isGlobal(object types.Object) bool {
	v, ok := object.(*types.Var)
	return ok && v != nil && v.Kind() == types.PackageVar
}

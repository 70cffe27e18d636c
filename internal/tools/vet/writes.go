package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/inspector"
)

// operandSet is a set of a function's operands: its receiver, if it has one,
// and then its parameters.
type operandSet uint64

func operand(index int) operandSet { return 1 << index }

// write is a change to target itself, or to the memory behind it.
type write struct {
	target ast.Expr
	behind bool
}

// writesIn returns the writes of one statement or call, without those of its parts.
func (c *checker) writesIn(n ast.Node) (writes []write) {
	switch n := n.(type) {
	case *ast.AssignStmt:
		for _, target := range n.Lhs {
			writes = append(writes, write{target: target})
		}
	case *ast.IncDecStmt:
		writes = append(writes, write{target: n.X})
	case *ast.CallExpr:
		written := c.writtenOperands(n)
		for i, argument := range c.arguments(n) {
			if written&operand(i) != 0 {
				writes = append(writes, write{argument, isReference(c.TypesInfo.TypeOf(argument))})
			}
		}
	}
	return writes
}

func (c *checker) writtenOperands(call *ast.CallExpr) operandSet {
	switch callee := c.callee(call).(type) {
	case *types.Builtin:
		if slices.Contains([]string{"clear", "copy", "delete"}, callee.Name()) {
			return operand(0)
		}
	case *types.Func:
		return c.effectsOf(callee).Writes
	}
	return 0
}

// arguments returns a call's operands: its receiver, if any, and then the rest.
func (c *checker) arguments(call *ast.CallExpr) []ast.Expr {
	if selector, ok := ast.Unparen(call.Fun).(*ast.SelectorExpr); ok {
		if selection := c.TypesInfo.Selections[selector]; selection != nil && selection.Kind() == types.MethodVal {
			return append([]ast.Expr{selector.X}, call.Args...)
		}
	}
	return call.Args
}

// spreadWrites notes the operands through which a unit changes its caller's memory.
func (c *checker) spreadWrites(u *unit) {
	c.walk(u, func(at inspector.Cursor) {
		for _, w := range c.writesIn(at.Node()) {
			_, shared := c.base(w.target)
			if i := slices.Index(u.operands, c.changedBy(w)); i >= 0 && (shared || w.behind) {
				u.Writes |= operand(i)
			}
		}
	})
}

// changedBy returns the variable whose memory a write changes, or nil.
func (c *checker) changedBy(w write) *types.Var {
	v, shared := c.base(w.target)
	if original := c.aliases[v]; original != nil && (shared || w.behind) {
		return original
	}
	return v
}

// base returns the variable that an expression is part of, or nil, and whether
// the way there leads through a pointer, slice or map.
func (c *checker) base(e ast.Expr) (v *types.Var, shared bool) {
	var outer ast.Expr
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		v, _ = c.TypesInfo.ObjectOf(e).(*types.Var)
		return v, false
	case *ast.SelectorExpr:
		if c.TypesInfo.Selections[e] == nil {
			return c.base(e.Sel)
		}
		outer = e.X
	case *ast.IndexExpr:
		outer = e.X
	case *ast.SliceExpr:
		outer = e.X
	case *ast.StarExpr:
		outer = e.X
	case *ast.UnaryExpr:
		if e.Op != token.AND {
			return nil, false
		}
		outer = e.X
	default:
		return nil, false
	}
	v, shared = c.base(outer)
	return v, shared || isReference(c.TypesInfo.TypeOf(outer))
}

func isReference(t types.Type) bool {
	if t == nil {
		return false
	}
	switch t.Underlying().(type) {
	case *types.Pointer, *types.Slice, *types.Map, *types.Interface:
		return true
	}
	return false
}

// findAliases notes the local pointers, slices and maps that are set once, to a
// part of another variable.
func (c *checker) findAliases(root inspector.Cursor) {
	c.aliases = map[*types.Var]*types.Var{}
	for at := range root.Preorder((*ast.AssignStmt)(nil), (*ast.RangeStmt)(nil)) {
		switch n := at.Node().(type) {
		case *ast.AssignStmt:
			for i, name := range n.Lhs {
				c.alias(name, n.Rhs[min(i, len(n.Rhs)-1)])
			}
		case *ast.RangeStmt:
			c.alias(n.Value, n.X)
		}
	}
}

func (c *checker) alias(target, value ast.Expr) {
	name, _ := target.(*ast.Ident)
	if name == nil {
		return
	}
	if again, ok := c.TypesInfo.Uses[name].(*types.Var); ok {
		delete(c.aliases, again)
	} else if local, ok := c.TypesInfo.Defs[name].(*types.Var); ok && isReference(local.Type()) {
		c.aliases[local] = c.changedBy(write{value, true})
	}
}

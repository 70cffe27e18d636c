package vet

import (
	"go/ast"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

// isUnordered reports whether ranging over e visits a map.
func (c *checker) isUnordered(e ast.Expr) bool {
	if call, ok := ast.Unparen(e).(*ast.CallExpr); ok && mapIterators.has(c.callee(call)) {
		return true
	}
	return isMap(c.TypesInfo.TypeOf(e))
}

func isMap(t types.Type) bool {
	if parameter, ok := t.(*types.TypeParam); ok {
		for embedded := range parameter.Underlying().(*types.Interface).EmbeddedTypes() {
			if union, ok := embedded.(*types.Union); ok {
				return isMap(union.Term(0).Type())
			}
		}
	}
	_, ok := t.Underlying().(*types.Map)
	return ok
}

// isOrderErased reports whether the order of an iterator over a map is lost
// before it can matter, or is left for the check of a range statement.
func (c *checker) isOrderErased(iterator inspector.Cursor) bool {
	callee := c.passedTo(iterator)
	if collect := iterator.Parent(); collectors.has(callee) && collect.ParentEdgeKind() == edge.AssignStmt_Rhs {
		assignment := collect.Parent()
		return c.isSortedAfter(assignment, assignment.Node().(*ast.AssignStmt).Lhs[collect.ParentEdgeIndex()])
	}
	return orderErasers.has(callee) || iterator.ParentEdgeKind() == edge.RangeStmt_X
}

// isSortedAfter reports whether the next use of a slice's elements sorts them.
func (c *checker) isSortedAfter(statement inspector.Cursor, slice ast.Expr) bool {
	for function := range statement.Enclosing((*ast.FuncDecl)(nil), (*ast.FuncLit)(nil)) {
		for at := range function.Preorder(slice) {
			if at.Node().Pos() < statement.Node().End() || !same(at.Node().(ast.Expr), slice) {
				continue
			}
			if call, ok := at.Parent().Node().(*ast.CallExpr); ok && c.TypesInfo.Types[call.Fun].IsType() {
				at = at.Parent() // sort.Sort(byName(slice))
			}
			if callee := c.passedTo(at); !isBuiltin(callee, "len", "append") && at.ParentEdgeKind() != edge.AssignStmt_Lhs {
				return sorters.has(callee)
			}
		}
		break
	}
	return false
}

func (c *checker) isConstant(e ast.Expr) bool {
	value := c.TypesInfo.Types[e]
	return value.Value != nil || value.IsNil()
}

// isCallOn reports whether value calls one of the builtins with target as an argument.
func (c *checker) isCallOn(target, value ast.Expr, builtins ...string) bool {
	call, ok := value.(*ast.CallExpr)
	return ok && isBuiltin(c.callee(call), builtins...) && slices.ContainsFunc(call.Args, func(e ast.Expr) bool { return same(e, target) })
}

func isBuiltin(object types.Object, names ...string) bool {
	builtin, ok := object.(*types.Builtin)
	return ok && slices.Contains(names, builtin.Name())
}

func hasInfo(t types.Type, info types.BasicInfo) bool {
	basic, ok := t.Underlying().(*types.Basic)
	return ok && basic.Info()&info != 0
}

func same(a, b ast.Expr) bool { return types.ExprString(a) == types.ExprString(b) }

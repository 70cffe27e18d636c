package vet

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

// loop is a range over a map. Its order is harmless if its turns commute: each
// changes only its own entry, or adds to a result that no turn reads.
type loop struct {
	*checker
	*ast.RangeStmt
	at inspector.Cursor

	results []ast.Expr          // what the turns add to
	filled  []ast.Expr          // the maps and slices whose elements they set
	flags   map[string]ast.Expr // the constant that each flag is set to
	tallied []ast.Expr          // the mentions of results that add to them
	ways    map[string]string   // how each result is changed
	mixed   ast.Expr            // a result that is changed in two ways, which do not commute
	exits   []ast.Stmt
	changes bool // a turn does more than set flags
}

// whyOrderMatters completes "a loop that …", or returns "" if any order gives
// the same result.
func (c *checker) whyOrderMatters(at inspector.Cursor) string {
	l := &loop{checker: c, RangeStmt: at.Node().(*ast.RangeStmt), at: at, flags: map[string]ast.Expr{}, ways: map[string]string{}}
	if l.Tok == token.ASSIGN {
		return "keeps its last entry"
	}
	for _, check := range []func(inspector.Cursor) string{l.checkEffect, l.checkRead} {
		for part := range at.Child(l.Body).Preorder() {
			if why := check(part); why != "" {
				return why
			}
		}
	}
	if l.mixed != nil {
		return "changes " + types.ExprString(l.mixed) + " in two ways"
	}
	return l.checkExits()
}

func (l *loop) checkEffect(at inspector.Cursor) string {
	switch n := at.Node().(type) {
	case *ast.AssignStmt:
		for i, target := range n.Lhs {
			if n.Tok != token.DEFINE && !l.commutes(at, target, n.Tok, n.Rhs[min(i, len(n.Rhs)-1)]) {
				return l.describe(target, n.Tok, n.Rhs[0])
			}
		}
	case *ast.IncDecStmt:
		l.commutes(at, n.X, n.Tok, nil)
	case *ast.CallExpr:
		if !l.callCommutes(at) {
			return "calls " + types.ExprString(n.Fun)
		}
	case *ast.SendStmt:
		return "sends on a channel"
	case *ast.ReturnStmt, *ast.BranchStmt:
		if l.leaves(at) {
			l.exits = append(l.exits, n.(ast.Stmt))
		}
	}
	return ""
}

func (l *loop) describe(target ast.Expr, op token.Token, value ast.Expr) string {
	switch name := types.ExprString(target); {
	case l.isCallOn(target, value, "append"):
		return "appends to " + name + " and does not sort it"
	case op != token.ASSIGN && hasInfo(l.TypesInfo.TypeOf(target), types.IsFloat):
		return "adds up the float " + name + ", whose rounding depends on the order"
	default:
		return "sets " + name
	}
}

// commutes reports whether an assignment gives the same result in any order of turns.
func (l *loop) commutes(at inspector.Cursor, target ast.Expr, op token.Token, value ast.Expr) bool {
	if l.isOwn(target) {
		return true
	}
	switch op {
	case token.INC, token.DEC:
	case token.ADD_ASSIGN, token.SUB_ASSIGN, token.MUL_ASSIGN, token.OR_ASSIGN, token.AND_ASSIGN, token.XOR_ASSIGN:
		if !hasInfo(l.TypesInfo.TypeOf(target), types.IsInteger) {
			return false
		}
	case token.ASSIGN:
		if l.isConstant(value) && !l.fillsMap(target) {
			return l.setsFlag(target, value)
		}
		if !l.accumulates(at, target, value) {
			return false
		}
	default:
		return false
	}
	if l.fillsMap(target) {
		l.filled = append(l.filled, target.(*ast.IndexExpr).X)
	}
	l.changes = true
	if op == token.INC || op == token.DEC || op == token.SUB_ASSIGN {
		op = token.ADD_ASSIGN
	}
	l.addResult(target, op.String())
	return true
}

// addResult notes that the turns add to target in a way that commutes with itself.
func (l *loop) addResult(target ast.Expr, way string) {
	name := types.ExprString(target)
	if earlier, ok := l.ways[name]; ok && earlier != way {
		l.mixed = target
	}
	l.ways[name] = way
	l.results, l.tallied = append(l.results, target), append(l.tallied, target)
}

func (l *loop) setsFlag(target, value ast.Expr) bool {
	name := types.ExprString(target)
	if earlier := l.flags[name]; earlier != nil && !same(earlier, value) {
		return false
	}
	l.flags[name] = value
	l.addResult(target, "flag")
	return true
}

// accumulates reports whether target = value fills a map, collects for sorting,
// or keeps a least or greatest value.
func (l *loop) accumulates(at inspector.Cursor, target, value ast.Expr) bool {
	if l.isCallOn(target, value, "min", "max") || l.isCallOn(target, value, "append") && l.isSortedAfter(l.at, target) {
		l.tallied = append(l.tallied, value.(*ast.CallExpr).Args...)
		return true
	}
	if test, ok := at.Parent().Parent().Node().(*ast.IfStmt); ok && len(test.Body.List) == 1 && test.Else == nil {
		order, ok := test.Cond.(*ast.BinaryExpr)
		if ok && slices.Contains([]token.Token{token.LSS, token.LEQ, token.GTR, token.GEQ}, order.Op) &&
			(same(order.X, target) && same(order.Y, value) || same(order.Y, target) && same(order.X, value)) {
			l.tallied = append(l.tallied, order.X, order.Y)
			return true
		}
	}
	return l.fillsMap(target) && !l.isCallOn(target, value, "append")
}

func (l *loop) fillsMap(target ast.Expr) bool {
	index, ok := target.(*ast.IndexExpr)
	return ok && isMap(l.TypesInfo.TypeOf(index.X))
}

// isOwn reports whether a turn is alone in writing to target: a variable of the
// loop's, or an element under the loop's key. It notes writes that outlast the turn.
func (l *loop) isOwn(target ast.Expr) bool {
	v, shared := l.base(target)
	if v == nil || v.Name() == "_" {
		return same(target, ast.NewIdent("_"))
	}
	if l.declares(v) {
		l.changes = l.changes || shared
		return true
	}
	for n := range ast.Preorder(target) {
		if l.isEntry(n) {
			l.changes, l.filled = true, append(l.filled, n.(*ast.IndexExpr).X)
			return true
		}
	}
	return false
}

// isEntry reports whether n is an element under the loop's key.
func (l *loop) isEntry(n ast.Node) bool {
	index, ok := n.(*ast.IndexExpr)
	return ok && l.Key != nil && same(index.Index, l.Key)
}

// callCommutes reports whether a call leaves no trace outside the turn's own entry.
func (l *loop) callCommutes(at inspector.Cursor) bool {
	call := at.Node().(*ast.CallExpr)
	callee := l.callee(call)
	if l.TypesInfo.Types[call.Fun].IsType() || contextReads.has(callee) {
		return true
	}
	if isBuiltin(callee, "delete") {
		l.changes = true
		return true
	}
	if _, isVariable := callee.(*types.Var); isVariable || slices.ContainsFunc(l.arguments(call), func(argument ast.Expr) bool {
		return contexts.hasType(l.TypesInfo.TypeOf(argument)) || generators.hasType(l.TypesInfo.TypeOf(argument))
	}) {
		return false
	}
	writes := l.writesIn(call)
	for _, w := range writes {
		if l.changes = true; !l.isOwn(w.target) {
			return false
		}
	}
	// A call whose result is dropped is made for an effect, which must be known.
	return len(writes) > 0 || at.ParentEdgeKind() != edge.ExprStmt_X
}

// leaves reports whether a return or branch ends the loop.
func (l *loop) leaves(at inspector.Cursor) bool {
	catchers := []ast.Node{(*ast.FuncLit)(nil)}
	if branch, ok := at.Node().(*ast.BranchStmt); ok {
		if branch.Label != nil {
			label := l.TypesInfo.Uses[branch.Label].Pos()
			return label < l.Pos() && (branch.Tok != token.CONTINUE || label != l.at.Parent().Node().Pos())
		}
		if branch.Tok != token.BREAK {
			return false
		}
		catchers = append(catchers, (*ast.ForStmt)(nil), (*ast.RangeStmt)(nil), (*ast.SwitchStmt)(nil), (*ast.TypeSwitchStmt)(nil), (*ast.SelectStmt)(nil))
	}
	for catcher := range at.Enclosing(catchers...) {
		return catcher.Node().Pos() <= l.Pos()
	}
	return true
}

// checkRead finds a turn that looks at what earlier turns have added up.
func (l *loop) checkRead(at inspector.Cursor) string {
	e, ok := at.Node().(ast.Expr)
	if !ok || at.ParentEdgeKind() == edge.SelectorExpr_Sel || slices.Contains(l.tallied, e) {
		return ""
	}
	isRead := func(other ast.Expr) bool { return same(e, other) }
	element, _ := at.Parent().Node().(ast.Expr)
	ownElement := l.isEntry(element) || slices.Contains(l.tallied, element) || isBuiltin(l.passedTo(at), "delete")
	if slices.ContainsFunc(l.results, isRead) || !ownElement && slices.ContainsFunc(l.filled, isRead) {
		return "reads " + types.ExprString(e) + " while it changes"
	}
	return ""
}

// checkExits allows a search that says only whether it found something.
func (l *loop) checkExits() string {
	for _, exit := range l.exits {
		first, _ := l.exits[0].(*ast.ReturnStmt)
		this, _ := exit.(*ast.ReturnStmt)
		if l.changes || len(l.flags) > 1 || (first == nil) != (this == nil) ||
			this != nil && !slices.EqualFunc(first.Results, this.Results, func(a, b ast.Expr) bool { return same(a, b) && !l.variesByTurn(a) }) {
			return "stops at the first entry that fits"
		}
	}
	return ""
}

func (l *loop) variesByTurn(e ast.Expr) bool {
	for n := range ast.Preorder(e) {
		if name, ok := n.(*ast.Ident); ok && l.declares(l.TypesInfo.Uses[name]) {
			return true
		}
	}
	return false
}

func (l *loop) declares(object types.Object) bool {
	return object != nil && l.Pos() <= object.Pos() && object.Pos() < l.End()
}

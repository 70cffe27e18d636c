package vet

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/edge"
	"golang.org/x/tools/go/ast/inspector"
)

// A time in the local zone is no hazard until something asks it for more than its
// instant. This file follows such a time through variables, arguments and results.

var (
	instants     = table{"time": {"Time"}}
	localZone    = table{"time": {"Local"}}
	localTimes   = table{"time": {"Time.Local", "Unix", "UnixMilli", "UnixMicro"}}
	zoneSetters  = table{"time": {"Time.In"}}
	zoneLoaders  = table{"time": {"LoadLocation"}}
	timeParsers  = table{"time": {"Parse"}}
	zoneKeepers  = table{"time": {"Time.Add", "Time.Round", "Time.Truncate"}}
	instantUsers = table{"time": {
		"Time.UTC", "Time.In", "Time.Unix*", "Time.Sub", "Time.Before", "Time.After", "Time.Equal", "Time.Compare", "Time.IsZero", "Time.Nanosecond",
	}}
	// zoneReaders tell a zone from another that has the same offset.
	zoneReaders = table{"time": {"Time.Zone*", "Time.Location", "Time.IsDST", "Time.AddDate", "Time.String"}}
)

// zoneUse is what is done with a time.
type zoneUse uint8

const (
	zoneMatters  zoneUse = 1 << iota // something reads its zone, or keeps it where it cannot be followed
	zoneNamed                        // and by more than its offset
	zoneReturned                     // the function returns it
)

// scanZone notes a hazard if an expression depends on the local time zone.
func (c *checker) scanZone(u *unit, at inspector.Cursor) {
	// What a step's own function returns goes to the machine.
	if name, use := c.localUse(at); use&zoneMatters != 0 || use&zoneReturned != 0 && u.inStep {
		c.addHazard(u, at.Node().Pos(), zone, "depends on the local time zone through "+name)
	}
}

// localUse returns what becomes of an expression, if that brings in the local time zone.
func (c *checker) localUse(at inspector.Cursor) (name string, use zoneUse) {
	if id, ok := at.Node().(*ast.Ident); ok {
		object := origin(c.TypesInfo.Uses[id])
		if at.ParentEdgeKind() == edge.SelectorExpr_Sel {
			at = at.Parent()
		}
		switch {
		case localZone.has(object) && zoneSetters.has(c.passedTo(at)):
			return c.nameOf(object), c.useOf(at.Parent(), nil)
		case localZone.has(object), localTimes.has(object) && at.ParentEdgeKind() != edge.CallExpr_Fun:
			return c.nameOf(object), zoneMatters
		}
	}
	call, ok := at.Node().(*ast.CallExpr)
	if !ok {
		return "", 0
	}
	switch callee := c.callee(call); {
	case !isFunction(callee):
	case localTimes.has(callee), c.effectsOf(callee).ReturnsLocal:
		return c.nameOf(callee), c.useOf(at, nil)
	case zoneLoaders.has(callee) && c.textOf(call.Args[0]) == "Local":
		return c.nameOf(callee), zoneMatters
	case timeParsers.has(callee):
		// It looks a zone's abbreviation up in the local zone, and takes that zone if the offset is the same.
		if layout := c.textOf(call.Args[0]); strings.Contains(layout, "MST") || strings.Contains(layout, "07") && c.useOf(at, nil)&zoneNamed != 0 {
			return c.nameOf(callee), zoneMatters
		}
	}
	return "", 0
}

func isFunction(object types.Object) bool {
	_, is := object.(*types.Func)
	return is
}

// textOf returns the value of a constant string, or "".
func (c *checker) textOf(e ast.Expr) string {
	if value := c.TypesInfo.Types[e].Value; value != nil && value.Kind() == constant.String {
		return constant.StringVal(value)
	}
	return ""
}

// spreadZones notes whether a unit returns a local time, and what it does with the times that it is given.
func (c *checker) spreadZones(u *unit) {
	c.walk(u, func(at inspector.Cursor) {
		if _, use := c.localUse(at); use&zoneReturned != 0 {
			u.ReturnsLocal = !u.inStep
		}
	})
	for i, v := range u.operands {
		if !instants.hasType(v.Type()) {
			continue
		}
		u.TakesTime |= operand(i)
		use := c.useOfVariable(v, u.code, nil)
		if use&zoneMatters != 0 {
			u.ReadsZone |= operand(i)
		}
		if use&zoneReturned != 0 {
			u.ReturnsZone |= operand(i)
		}
	}
}

// useOf returns what becomes of the time that an expression gives. seen has the variables on the way there.
func (c *checker) useOf(at inspector.Cursor, seen []*types.Var) zoneUse {
	parent := at.Parent()
	switch kind, i := at.ParentEdge(); kind {
	case edge.ParenExpr_X:
		return c.useOf(parent, seen)
	case edge.ExprStmt_X:
		return 0
	case edge.SelectorExpr_X:
		if parent.ParentEdgeKind() == edge.CallExpr_Fun {
			return c.useInCall(parent.Parent(), 0, seen)
		}
	case edge.CallExpr_Args:
		call := parent.Node().(*ast.CallExpr)
		return c.useInCall(parent, i+len(c.arguments(call))-len(call.Args), seen)
	case edge.AssignStmt_Rhs:
		return c.useOfAssigned(parent.Node().(*ast.AssignStmt).Lhs[i], at, seen)
	case edge.ValueSpec_Values:
		return c.useOfAssigned(parent.Node().(*ast.ValueSpec).Names[i], at, seen)
	case edge.ReturnStmt_Results:
		if i == 0 && isInDeclaration(at) {
			return zoneReturned
		}
	}
	return zoneMatters
}

// isInDeclaration reports whether the innermost function around some code has a name.
func isInDeclaration(at inspector.Cursor) bool {
	for range at.Enclosing((*ast.FuncLit)(nil)) {
		return false
	}
	return true
}

// useInCall is useOf for one of a call's operands.
func (c *checker) useInCall(call inspector.Cursor, i int, seen []*types.Var) (use zoneUse) {
	callee := c.callee(call.Node().(*ast.CallExpr))
	switch {
	case instantUsers.has(callee):
		return 0
	case zoneKeepers.has(callee):
		if use = c.useOf(call, seen); use&zoneMatters != 0 { // the offset may be another by then
			use |= zoneNamed
		}
		return use
	case zoneReaders.has(callee):
		return zoneMatters | zoneNamed
	case !isFunction(callee):
		return zoneMatters
	}
	e := c.effectsOf(callee)
	if u := c.byObject[callee]; u != nil && i < len(u.operands) && instants.hasType(u.operands[i].Type()) {
		e.TakesTime |= operand(i) // it may not have had its turn yet
	}
	if e.TakesTime&^e.ReadsZone&operand(i) == 0 {
		use = zoneMatters
	}
	if e.ReturnsZone&operand(i) != 0 {
		use |= c.useOf(call, seen)
	}
	return use
}

func (c *checker) useOfAssigned(target ast.Expr, value inspector.Cursor, seen []*types.Var) zoneUse {
	id, _ := target.(*ast.Ident)
	if id != nil && id.Name == "_" {
		return 0
	}
	v, _ := c.objectOf(target).(*types.Var)
	if id == nil || v == nil || isGlobal(v) && v.Exported() {
		return zoneMatters
	}
	use := c.useOfVariable(v, value, seen)
	if v.Kind() == types.ResultVar {
		use |= zoneReturned
	}
	return use
}

// useOfVariable is useOf for a variable that is given a time at some place.
func (c *checker) useOfVariable(v *types.Var, given inspector.Cursor, seen []*types.Var) (use zoneUse) {
	if slices.Contains(seen, v) {
		return 0
	}
	until := c.endOfValue(v, given)
	for _, at := range c.mentions[v] {
		if at.ParentEdgeKind() != edge.AssignStmt_Lhs && at.Node().Pos() < until {
			use |= c.useOf(at, append(seen, v))
		}
	}
	if isGlobal(v) && use&zoneReturned != 0 { // by a function that only mentions it
		return zoneMatters
	}
	return use
}

// endOfValue returns how far a variable may have the value that it is given at some place.
// That is to where the same block sets it again, as t = t.UTC() does.
func (c *checker) endOfValue(v *types.Var, given inspector.Cursor) token.Pos {
	block := given
	if function, ok := given.Node().(*ast.FuncDecl); ok {
		block = given.Child(function.Body)
	} else {
		block = block.Parent().Parent()
	}
	for _, at := range c.mentions[v] {
		if set := at.Parent(); !isGlobal(v) && at.ParentEdgeKind() == edge.AssignStmt_Lhs && set.Parent() == block && set.Node().Pos() > given.Node().Pos() {
			return set.Node().End()
		}
	}
	return token.Pos(c.Fset.Base())
}

// findMentions notes where each variable is used.
func (c *checker) findMentions(root inspector.Cursor) {
	c.mentions = map[*types.Var][]inspector.Cursor{}
	for at := range root.Preorder((*ast.Ident)(nil)) {
		if v, ok := c.TypesInfo.Uses[at.Node().(*ast.Ident)].(*types.Var); ok && !v.IsField() {
			c.mentions[v] = append(c.mentions[v], at)
		}
	}
}

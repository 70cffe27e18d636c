package vet

import (
	"go/types"
	"slices"
	"strings"
)

const (
	module    = "github.com/reprise/reprise"
	lifecycle = module + "/lifecycle"
)

// table lists functions and types by package. A method is written Type.Method,
// and a final * stands for any ending.
type table map[string][]string

func (t table) has(object types.Object) bool {
	if object == nil || object.Pkg() == nil || t[object.Pkg().Path()] == nil {
		return false
	}
	name := member(object)
	return slices.ContainsFunc(t[object.Pkg().Path()], func(pattern string) bool {
		prefix, open := strings.CutSuffix(pattern, "*")
		return name == pattern || open && strings.HasPrefix(name, prefix)
	})
}

// hasType is has for a named type, or a pointer to one.
func (t table) hasType(typ types.Type) bool {
	named := namedOf(typ)
	return named != nil && t.has(named.Obj())
}

func namedOf(t types.Type) *types.Named {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		t = pointer.Elem()
	}
	named, _ := types.Unalias(t).(*types.Named)
	return named
}

// member returns an object's name within its package.
func member(object types.Object) string {
	if f, ok := object.(*types.Func); ok && f.Signature().Recv() != nil {
		if named := namedOf(f.Signature().Recv().Type()); named != nil {
			return named.Obj().Name() + "." + f.Name()
		}
	}
	return object.Name()
}

var globalDraws = []string{"ExpFloat64", "Float*", "Int*", "N", "NormFloat64", "Perm", "Read", "Seed", "Shuffle", "Uint*"}

// knownHazards lists what must not be used in a step.
var knownHazards = []struct {
	kind kind
	verb string
	table
}{
	{clock, "reads the wall clock with", table{
		"time":    {"Now", "Since", "Until", "Sleep", "After", "AfterFunc", "Tick", "NewTimer", "NewTicker"},
		"context": {"WithTimeout*", "WithDeadline*"},
	}},
	{randomness, "draws global randomness with", table{
		"math/rand":              globalDraws,
		"math/rand/v2":           globalDraws,
		"crypto/rand":            {"*"},
		"hash/maphash":           {"MakeSeed"},
		"github.com/google/uuid": {"New", "NewString", "NewRandom", "NewUUID", "NewV6", "NewV7"},
	}},
	{goroutine, "starts a goroutine with", table{
		"sync":    {"WaitGroup.Go"},
		"context": {"AfterFunc"},
	}},
	{mapOrder, "depends on map order through", table{
		"reflect": {"Value.MapKeys", "Value.MapRange"},
		"sync":    {"Map.Range"},
	}},
}

var (
	contexts   = table{lifecycle: {"Context"}, module + "/bus": {"Context"}}
	generators = table{"math/rand": {"Rand", "Source*"}, "math/rand/v2": {"Rand", "Source", "PCG", "ChaCha8"}}

	// contextReads take a context, and leave no trace of when they were called.
	contextReads = table{lifecycle: {
		"Ref.Get", "Ref.Peek", "All", "PeekAll", "First", "Count", "Context.Self", "Context.Scene", "Context.Scenes", "Context.Fresh",
		"Context.Sender", "Context.Player", "Context.Players", "Context.Now", "Context.Date", "Context.GameTime", "Context.Paused",
	}}
	migrators = table{lifecycle: {"Migrate", "MigrateSlot", "Converted"}}
	definers  = table{lifecycle: {"Define"}}

	mapIterators = table{"maps": {"All", "Keys", "Values"}}
	// orderErasers take a sequence, and give the same result in any order.
	orderErasers = table{"slices": {"Sorted*"}, "maps": {"Collect", "Insert"}}
	collectors   = table{"slices": {"Collect", "AppendSeq"}}
	sorters      = table{"slices": {"Sort", "SortFunc", "SortStableFunc"}, "sort": {"Ints", "Strings", "Float64s", "Slice", "SliceStable", "Sort", "Stable"}}

	// mutators change their receiver, or their first argument if they have none.
	mutators = table{
		"bytes":          {"Buffer.Write*", "Buffer.Read*", "Buffer.Reset", "Buffer.Truncate"},
		"container/heap": {"Init", "Push", "Pop", "Remove", "Fix"},
		"container/list": {"List.Push*", "List.Insert*", "List.Move*", "List.Remove", "List.Init"},
		"fmt":            {"Fprint*"},
		"maps":           {"Copy", "DeleteFunc", "Insert"},
		"math/rand":      {"Rand.*"},
		"math/rand/v2":   {"Rand.*", "PCG.Uint64", "PCG.Seed", "ChaCha8.Uint64", "ChaCha8.Seed", "ChaCha8.Read"},
		"slices":         {"Reverse", "Delete*", "Compact*"},
		"strings":        {"Builder.Write*", "Builder.Reset"},
		"sync":           {"Map.Store", "Map.LoadOr*", "Map.LoadAnd*", "Map.Delete", "Map.Swap", "Map.Compare*", "Map.Clear"},
	}
	// streams are globals that the game cannot read back.
	streams = table{"os": {"Stdout", "Stderr"}, "io": {"Discard"}}
)

// outsideSteps gives, for each function that takes code which is no part of a
// step, the index of that argument.
var outsideSteps = []struct {
	argument int
	table
}{
	{1, table{lifecycle: {"NewTask"}}},
	{0, table{
		lifecycle:        {"LoadedScenes"},
		module:           {"Node.View", "Guest.View"},
		module + "/solo": {"Node.View"},
		"sync":           {"Once.Do", "OnceFunc", "OnceValue", "OnceValues"},
	}},
}

func knownWrites(object types.Object) operandSet {
	if mutators.has(object) || sorters.has(object) || isAtomicWrite(object) {
		return operand(0)
	}
	return 0
}

func isAtomicWrite(object types.Object) bool {
	return object.Pkg() != nil && object.Pkg().Path() == "sync/atomic" && !strings.HasPrefix(object.Name(), "Load")
}

package erased

import (
	"reflect"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/state"
)

// Hooks is how many hooks there are. Package lifecycle numbers them.
const Hooks = 14

// Type is all that lifecycle.Define was told about a component type.
type Type[C any] struct {
	Name   string
	GoType reflect.Type
	Hooks  [Hooks]*Hook[C] // nil for each that it lacks

	Priority   int
	PriorityIn map[int]int // by hook
	After      []string
	Required   bool

	Flags       state.Flags
	FormerNames []string
	Migrations  []Migration
	Defaults    []any // pointers

	Handlers []Handler[C]
	Answers  map[string]*Answer[C] // by topic
	Raises   []bus.Declaration
	Payloads []PayloadUse
	Tasks    []*Task
	Results  map[string]*Result[C] // by the task's name

	Errs []error // mistakes in the definition, which stop the game from starting
}

// The two optional methods that take no context.
type (
	// Rebuilder refills a component's transient fields.
	Rebuilder interface{ Rebuild() }
	// Vetoer can stop autosaves.
	Vetoer interface{ VetoAutosave() bool }
)

// The kinds of code that a component has. Each is given the component first.
type (
	// Hook is given a scene and the length of a tick, and uses whichever its method takes.
	Hook[C any] = Code[func(value any, ctx *C, scene string, dt time.Duration) error]
	// Receiver takes a decoded payload. Only that of a query gives an answer.
	Receiver[C any] = Code[func(value any, ctx *C, payload any) (answer any, err error)]
	// Answer takes the answer to a query that the component requested.
	Answer[C any] = Code[func(value any, ctx *C, answer *bus.Message) error]
	// Result takes the result of a task that the component started.
	Result[C any] = Code[func(value any, ctx *C, types *codec.Catalog, output []byte, err error) error]
)

// Handler is one type's interest in one topic.
type Handler[C any] struct {
	bus.Declaration
	Payload  Payload
	Receiver *Receiver[C]
}

// Migration takes encoded state from one version to the next.
type Migration struct {
	From, To reflect.Type
	Apply    func(*codec.Catalog, *codec.Defaults, []byte) ([]byte, error)
}

// Payload decodes the payloads of a topic.
type Payload struct {
	GoType reflect.Type
	// Decode is [codec.DecodeAnew], and returns a pointer to the payload. It uses the memory of spare, unless that is nil.
	Decode func(json *codec.Payload, data []byte, finite bool, spare any) (any, error)
}

// PayloadOf returns the Payload for a Go type.
func PayloadOf[P any]() Payload { return payloadOf(reflect.TypeFor[P]()) }

// payloadOf is not inlined, or each payload type would have a copy of it.
//
//go:noinline
func payloadOf(t reflect.Type) Payload {
	pointer := reflect.PointerTo(t)
	return Payload{t, func(json *codec.Payload, data []byte, finite bool, spare any) (any, error) {
		if reflect.TypeOf(spare) != pointer || reflect.ValueOf(spare).IsNil() {
			spare = reflect.New(t).Interface()
		}
		return spare, codec.DecodeAnew(json, data, spare, finite)
	}}
}

// PayloadUse says that a type sends or receives the payloads, or the answers, of a topic.
type PayloadUse struct {
	Topic  string
	GoType reflect.Type
	Use    codec.Use
}

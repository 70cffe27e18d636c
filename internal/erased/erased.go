// Package erased is the seam between a game and the machine that runs it.
//
// Package lifecycle gives a game's author typed, generic functions. The machine
// works on values of any type. So lifecycle erases the types into the structs
// here, and calls the machine through [Runtime]. The type parameter C is always
// lifecycle.Context, which this package cannot name.
package erased

import (
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/state"
)

// Box is embedded in a public type, to give it content that only this module can reach.
type Box[T any] struct{ content T }

func (b *Box[T]) open() *T { return &b.content }

// Open returns the content of a type that embeds a [Box].
func Open[T any](b interface{ open() *T }) *T { return b.open() }

// Inside is [Open] for the package that has the box. It is inlined.
func Inside[T any](b *Box[T]) *T { return &b.content }

// Runtime is the machine, as the game's running code sees it. The functions of
// package lifecycle that have the same names say what each method does.
type Runtime interface {
	bus.Context

	Self() state.SaveID
	Scene() string
	Scenes() []string
	Fresh() bool
	Sender() string
	Now() time.Duration
	Date() time.Time
	GameTime() time.Duration
	Rand() *rand.Rand
	NewID() state.SaveID

	Register(t reflect.Type, id state.SaveID, value any)
	Spawn(t reflect.Type, id state.SaveID, value any)
	Destroy(id state.SaveID)
	Move(id state.SaveID, scene string) error
	Get(t reflect.Type, id state.SaveID, peek bool) any
	First(t reflect.Type) any
	All(t reflect.Type, peek bool, yield func(state.SaveID, any) bool)
	Count(t reflect.Type) int

	Pause(hold bool)
	Paused() bool
	Players() []string
	Defer() uint64
	Reply(to uint64, answer any, err error)
	Schedule(event bus.Message, invalid error, when Timer)
	CancelTimer(name string)
	StartTask(task *Task, input any, deadline time.Duration)
}

// Timer is lifecycle.Timer.
type Timer struct {
	Name         string
	After, Every time.Duration
	Real         bool
}

// Code is a function of the game. Its name lets the watchdog say which one is stuck.
type Code[F any] struct {
	Name string
	Call F
}

// NameOf returns a function's name, as a stack trace spells it.
func NameOf(function any) string {
	return runtime.FuncForPC(reflect.ValueOf(function).Pointer()).Name()
}

// Task is a task's code. Its input and output are encoded as state is.
type Task struct {
	Name    string
	In, Out reflect.Type
	Run     func(ctx context.Context, types *codec.Catalog, input []byte) ([]byte, error)
}

// ProgressKey finds, in a task's context, the func(float64) that takes its progress.
type ProgressKey struct{}

// Scenes is where a game's scenes come from.
type Scenes[C any] struct {
	Data     reflect.Type
	Load     func(ctx context.Context, types *codec.Catalog, scene string) ([]byte, error)
	Build    Code[func(ctx *C, types *codec.Catalog, scene string, data []byte) error]
	Remember bool
	Names    []string // sorted, or nil if only loading a scene shows whether there is one
}

// Misuse is the panic that ends a hook or handler which has used the API
// wrongly. It spares every Raise and Spawn an error result.
type Misuse struct{ Err error }

// Abort panics with a [Misuse].
func Abort(format string, args ...any) { panic(Misuse{fmt.Errorf(format, args...)}) }

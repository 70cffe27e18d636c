package main

import (
	"context"
	"encoding/json"
	"log"
	"runtime"
	"strconv"
	"syscall/js"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/solo"
)

func main() {
	node, err := solo.Open(game, solo.Options{Dir: "data"})
	if err != nil {
		log.Fatal(err)
	}
	call := func(kind bus.Kind) js.Func {
		return promised(func(args []js.Value) (any, error) {
			payload := "{}"
			if len(args) > 1 {
				payload = js.Global().Get("JSON").Call("stringify", args[1]).String()
			}
			reply, err := node.Call(context.Background(), bus.Message{Kind: kind, Topic: args[0].String(), Data: []byte(payload)})
			if len(reply.Data) == 0 {
				return nil, err
			}
			return json.RawMessage(reply.Data), err
		})
	}
	js.Global().Set("diary", map[string]any{
		"send":   call(bus.KindCommand),
		"ask":    call(bus.KindQuery),
		"sync":   promised(func([]js.Value) (any, error) { return nil, node.Sync() }),
		"status": promised(func([]js.Value) (any, error) { return node.Status(), nil }),
		"heap": promised(func([]js.Value) (any, error) {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			return stats.HeapAlloc, nil
		}),
		"sizes": promised(func(args []js.Value) (any, error) { return sizes(args[0].String()) }),
		"scramble": promised(func(args []js.Value) (any, error) {
			seed := args[0].Int()
			return nil, scramble("scramble-"+strconv.Itoa(seed), uint64(seed), args[1].Bool())
		}),
	})
	if err := node.Wait(); err != nil {
		log.Fatal(err)
	}
}

// promised makes a function that scripts can await.
func promised(run func(args []js.Value) (any, error)) js.Func {
	return js.FuncOf(func(_ js.Value, args []js.Value) any {
		later := js.Global().Get("Promise").Call("withResolvers")
		go func() {
			result, err := run(args)
			if err != nil {
				later.Call("reject", js.Global().Get("Error").New(err.Error()))
				return
			}
			text, _ := json.Marshal(result)
			later.Call("resolve", js.Global().Get("JSON").Call("parse", string(text)))
		}()
		return later.Get("promise")
	})
}

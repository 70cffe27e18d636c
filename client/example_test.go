package client_test

import (
	"context"
	"fmt"
	"os"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/client"
)

func Example() {
	dir := must(os.MkdirTemp("", "counter"))
	defer os.RemoveAll(dir)
	node := must(reprise.Open(game, reprise.Options{Dir: dir, Logger: quiet}))
	defer node.Close()

	ctx := context.Background()
	c := must(client.Connect(node.URL(), client.Options{Name: "bot"}))
	defer c.Close()
	counts := client.Subscribe(ctx, c, Counted, client.Now)

	fmt.Println(client.Send(c, Count, 1))
	fmt.Println(Count.Call(ctx, c, 5))
	fmt.Println(Get.Call(ctx, c, bus.None{}))
	for counted, err := range counts {
		fmt.Println("counted", counted.Payload, err)
		break
	}
	// Output:
	// <nil>
	// got 5 after 1
	// 1 <nil>
	// counted 1 <nil>
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

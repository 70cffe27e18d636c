package jetstream_test

import (
	"fmt"

	"github.com/reprise/reprise/internal/net/jetstream"
)

func ExampleConfig() {
	fmt.Print(jetstream.Config("app"))
	// Output:
	// mappings {
	//   "app.>": "_reprise.app.in.>"
	//   "_reprise.app.out.>": "app.>"
	// }
	// jetstream {
	//   sync_interval: always
	// }
}

func ExampleParseSource() {
	source, ok := jetstream.ParseSource("nats://127.0.0.1:4222,nats://127.0.0.1:4223/match-7")
	fmt.Println(source.URL, source.Namespace, ok)
	// Output: nats://127.0.0.1:4222,nats://127.0.0.1:4223 match-7 true
}

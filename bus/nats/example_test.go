package nats_test

import (
	"fmt"

	"github.com/reprise/reprise/bus/nats"
)

func ExampleMappingsConfig() {
	fmt.Print(nats.MappingsConfig("app"))
	// Output:
	// mappings {
	//   "app.>": "_reprise.app.in.>"
	//   "_reprise.app.out.>": "app.>"
	// }
}

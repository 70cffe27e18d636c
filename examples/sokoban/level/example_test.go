package level_test

import (
	"fmt"
	"strings"

	"github.com/reprise/reprise/examples/sokoban/level"
)

func Example() {
	first := level.Builtin()[0]
	fmt.Println(first.Name, "-", first.Title)
	fmt.Println(strings.Join(first.Rows, "\n"))
	fmt.Println(level.Solve(first.Rows))
	// Output:
	// warehouse/1 - First delivery
	// #######
	// #     #
	// # @$  #
	// #   #.#
	// #######
	// rrurd true
}

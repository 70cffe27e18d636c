// Mall is a program around the shop, with a name that a test would like to import.
package main

import (
	"fmt"

	"github.com/reprise/reprise/internal/tools/testgen/testdata/shop"
	"github.com/reprise/reprise/lifecycle"
)

const time = "nine to five"

func open(game *lifecycle.Game) *lifecycle.Game { return game }

var outlet = shop.Branch("outlet")

func main() { fmt.Println(open(outlet).Name, time) }

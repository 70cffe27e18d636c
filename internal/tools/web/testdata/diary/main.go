//go:build !js

package main

import "github.com/reprise/reprise/cli"

func main() { cli.Main(game) }

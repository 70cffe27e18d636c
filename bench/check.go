package main

import (
	"fmt"
	"os"
	"runtime/debug"
)

// scratch is the folder that holds every file of this run.
var scratch string

// check ends the run if err is not nil: a figure for work that went wrong means nothing.
func check(err error) {
	if err != nil {
		fmt.Fprintf(os.Stderr, "bench: %v\n\n%s", err, debug.Stack())
		os.RemoveAll(scratch)
		os.Exit(1)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// expect ends the run unless got is want.
func expect[T comparable](what string, got, want T) {
	if got != want {
		check(fmt.Errorf("%s: got %v, want %v", what, got, want))
	}
}

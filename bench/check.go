package main

import (
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"sync"
	"syscall"
)

// scratch is the folder that holds every file of this run.
var scratch string

// children holds each *os.Process that is running.
var children sync.Map

// cleanUp leaves no process and no file behind.
func cleanUp() {
	for child := range children.Range {
		_ = child.(*os.Process).Kill() // it may just have ended
	}
	os.RemoveAll(scratch)
}

func cleanUpOnInterrupt() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		cleanUp()
		os.Exit(1)
	}()
}

// check ends the run if err is not nil: a figure for work that went wrong means nothing.
func check(err error) {
	if err != nil {
		fmt.Fprintf(os.Stderr, "bench: %v\n\n%s", err, debug.Stack())
		cleanUp()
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

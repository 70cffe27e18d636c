package gametest_test

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/reprise/reprise/gametest"
)

// recorder is a test whose failures can be looked at.
type recorder struct {
	complaints []string
	cleanups   []func()
}

// standalone runs a test and its cleanups, and returns why it failed, or "".
func standalone(test func(gametest.TB)) string {
	r := &recorder{}
	untilFatal(func() { test(r) })
	for _, cleanup := range slices.Backward(r.cleanups) {
		untilFatal(cleanup)
	}
	return strings.Join(r.complaints, "\n")
}

func untilFatal(code func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		code()
	}()
	<-done
}

func (*recorder) Helper()             {}
func (*recorder) Logf(string, ...any) {}
func (r *recorder) Failed() bool      { return len(r.complaints) > 0 }
func (r *recorder) Cleanup(f func())  { r.cleanups = append(r.cleanups, f) }

func (r *recorder) Errorf(format string, args ...any) {
	r.complaints = append(r.complaints, fmt.Sprintf(format, args...))
}

func (r *recorder) Fatalf(format string, args ...any) {
	r.Errorf(format, args...)
	runtime.Goexit()
}

func (r *recorder) TempDir() string {
	dir, err := os.MkdirTemp("", "gametest")
	if err != nil {
		r.Fatalf("%v", err)
	}
	r.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

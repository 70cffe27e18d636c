package main

import (
	"os"
	"runtime/pprof"
)

// profiler writes a CPU profile of each timed piece of work, so that neither
// set-up nor checks blur it. pprof adds up the files that it is given.
type profiler struct {
	dir      string // empty for none
	peerRuns bool
}

var profiles profiler

func (p *profiler) start() (stop func()) {
	if p.dir == "" || p.peerRuns {
		return func() {}
	}
	check(os.MkdirAll(p.dir, 0o700))
	file := must(os.CreateTemp(p.dir, "*.prof"))
	check(pprof.StartCPUProfile(file))
	return func() {
		pprof.StopCPUProfile()
		check(file.Close())
	}
}

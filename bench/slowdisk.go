package main

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

// slowSync is what a sync can take on a laptop.
const slowSync = 5 * time.Millisecond

// slowDiskRows are other rows again, in a process whose every sync waits that long first.
var slowDiskRows = []row{
	{"bus-plain-5ms", "`bus-plain`, when a sync takes 5 ms", perSecond, 0, plainSides},
	{"ack-5ms", "`ack`, when a sync takes 5 ms", microseconds, 0, func(t *trial) []side { return ackSides(t.size(100, 300)) }},
}

// asSlowDisk is the first argument with which this program measures one of them.
const asSlowDisk = "slow-disk"

// diskIsSlow is set in that process.
var diskIsSlow bool

func (r row) onSlowDisk() bool { return strings.HasSuffix(r.name, "-5ms") }

// medians is what that process prints.
type medians struct {
	Sides   []string
	Medians []float64
}

func (r row) measureOnSlowDisk(quick bool) []result {
	if runtime.GOOS != "linux" {
		fmt.Fprintf(os.Stderr, "%-11s is left out: only Linux can slow the syncs down\n", r.name)
		return nil
	}
	out := must(os.CreateTemp(scratch, ""))
	defer out.Close()
	c := start(out, must(os.Executable()), asSlowDisk, r.name, must(os.MkdirTemp(scratch, "")), strconv.FormatBool(quick))
	c.wait(0)
	fmt.Fprint(os.Stderr, &c.stderr)
	var m medians
	check(json.Unmarshal(must(os.ReadFile(out.Name())), &m))
	return []result{{r, m.Sides, m.Medians}}
}

func measureForParent(name, dir string, quick bool) {
	scratch, diskIsSlow = dir, true
	check(delaySyncs(slowSync))
	expect("a sync is slow", syncTime(5) >= slowSync, true)
	res := slowDiskRows[slices.IndexFunc(slowDiskRows, func(r row) bool { return r.name == name })].measure(quick)[0]
	check(json.NewEncoder(os.Stdout).Encode(medians{res.sides, res.medians}))
}

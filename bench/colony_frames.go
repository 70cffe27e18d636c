package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bench/colony"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
)

// asColony is the first argument with which this program performs the run in its second.
const asColony = "colony"

// colonyRun is the colony at 60 frames a second of real time, in a process that does nothing else.
type colonyRun struct {
	Side, Frames  int
	Dir           string // for a node; empty for plain Go
	AutosaveEvery time.Duration
}

// colonyCosts is what a run took.
type colonyCosts struct {
	Processor time.Duration // a frame, on all threads
	Longest   time.Duration // of any one frame
	Peak      float64       // resident memory, in MiB
	Saves     int64
}

func (r colonyRun) measure(t *trial) (costs colonyCosts) {
	out := must(os.Create(filepath.Join(t.dir(), "costs.json")))
	defer out.Close()
	start(out, must(os.Executable()), asColony, string(must(json.Marshal(r)))).wait(0)
	check(json.Unmarshal(must(os.ReadFile(out.Name())), &costs))
	return costs
}

func performColonyRun(text string) {
	var r colonyRun
	check(json.Unmarshal([]byte(text), &r))
	perform := r.inNode
	if r.Dir == "" {
		perform = r.inPlainGo
	}
	check(json.NewEncoder(os.Stdout).Encode(perform()))
}

func (r colonyRun) inPlainGo() colonyCosts {
	plain, random := colony.NewPlain(r.Side), rand.New(rand.NewPCG(3, 3))
	return r.loop(func() { plain.Tick(random, frame) })
}

func (r colonyRun) inNode() colonyCosts {
	game := colony.Game(r.Side)
	game.AutosaveEvery = r.AutosaveEvery
	n := must(reprise.Open(game, reprise.Options{Dir: r.Dir, EngineTicks: true, Offline: true}))
	var saves atomic.Int64
	if r.AutosaveEvery > 0 {
		n.Observe(func(s *bus.Step) { saves.Add(int64(savesIn(s))) })
	}
	costs := r.loop(func() { check(n.Frame()) })
	costs.Saves = saves.Load()
	check(n.Close())
	return costs
}

// savesIn returns 1 for a step that ends a save, and otherwise 0.
func savesIn(s *bus.Step) int {
	if s.Messages[len(s.Messages)-1].Topic == lifecycle.SaveWritten.Topic() {
		return 1
	}
	return 0
}

func (r colonyRun) loop(tick func()) (costs colonyCosts) {
	beat, before := time.Tick(frame), processorTime(os.Getpid())
	for range r.Frames {
		<-beat
		start := time.Now()
		tick()
		costs.Longest = max(costs.Longest, time.Since(start))
	}
	costs.Processor, costs.Peak = (processorTime(os.Getpid())-before)/time.Duration(r.Frames), peakResident()
	return costs
}

// peakResident returns the most memory that this process has had, in MiB. Where
// the system does not say, it returns what the process has now.
func peakResident() float64 {
	status, _ := os.ReadFile("/proc/self/status")
	if found := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status); found != nil {
		return float64(must(strconv.Atoi(string(found[1])))) / 1024
	}
	return resident(os.Getpid())
}

// colonyFrames runs the colony in real time. It also returns how many frames went into a block of the log.
func colonyFrames(t *trial, side int) (findings []finding, framesPerBlock int) {
	frames := 60 * t.size(32, 62) // a keyframe is due every 30 s
	usual, saving := colonyRun{side, frames, t.dir(), 0}, colonyRun{side, frames, t.dir(), 7 * time.Second}
	plain, ours, saved := colonyRun{Side: side, Frames: frames}.measure(t), usual.measure(t), saving.measure(t)
	expect("autosaves fell among the frames", saved.Saves > 0, true)
	return []finding{
		{
			What:     "Processor time a frame, over that of the same loop in plain Go",
			headline: "A frame's processor time, against the same game with no library",
			Value:    float64(ours.Processor) / float64(plain.Processor), Limit: 2, Unit: "×",
			Detail: fmt.Sprintf("%s µs and %s µs", digits(micros(ours.Processor)), digits(micros(plain.Processor))),
		},
		{
			What:     "The longest frame, through autosaves and keyframes",
			headline: "The longest frame",
			Value:    millis(max(ours.Longest, saved.Longest)), Limit: 2, Unit: " ms",
			Detail: fmt.Sprintf("Of %d, with %d autosaves; %s ms in plain Go", 2*frames, saved.Saves, digits(millis(plain.Longest))),
		},
		{
			What:  "Peak memory, with no NATS server",
			Value: max(ours.Peak, saved.Peak), Limit: 80, Unit: " MiB", Detail: fmt.Sprintf("%s MiB in plain Go", digits(plain.Peak)),
		},
	}, max(1, frames/logInfo(usual.Dir).Blocks)
}

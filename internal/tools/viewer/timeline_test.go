package viewer

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/application"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/lifecycle"
)

func totals(answer timelineAnswer) map[string]int {
	sums := map[string]int{}
	for _, lane := range answer.Lanes {
		sums[lane.Name] = 0
		for _, n := range lane.Counts {
			sums[lane.Name] += int(n)
		}
	}
	return sums
}

func spans(answer timelineAnswer) (lines []string) {
	for _, m := range answer.Marks {
		lines = append(lines, fmt.Sprintf("%s %v-%v %.5s", m.Kind, m.Time, m.EndTime, m.Label))
	}
	return lines
}

func (r *recorder) focus(has bool) {
	r.send(application.Changed.Topic(), application.Change{Subject: "focus", HasFocus: has})
}

func (r *recorder) pause(paused bool) {
	r.send(lifecycle.Pause.Topic(), lifecycle.PauseRequest{Paused: paused})
}

func TestTimelineMarksWhatHappened(t *testing.T) {
	r := record(t)
	r.save("one")
	r.focus(false)
	r.focus(false)
	r.pause(true)
	r.focus(true)
	r.pause(false)
	r.send(explode.Topic(), bus.None{})
	r.send(lifecycle.AddScene.Topic(), lifecycle.SceneRequest{Scene: "street"})
	r.send(lifecycle.LoadSave.Topic(), lifecycle.SlotRequest{Slot: "one"})
	r.deposit(1, "")

	marks := spans(serve(t, nil, r.seal()).timeline())
	assert.Subset(t, marks, []string{
		"scene 0-8 hall", "scene 8-9 hall ", "scene 9-10 hall",
		"focus 2-5 ", "pause 4-6 ", "save 1-1 one", "load 9-9 one", "failure 7-7 vault",
	})
}

func TestTimelineInheritsMarksFromTheParent(t *testing.T) {
	r := record(t)
	r.focus(false)
	r.pause(true)
	r.carryOn()
	r.focus(true)
	r.deposit(1, "")
	assert.Equal(t, []string{"scene 2-4 hall", "focus 2-3 ", "pause 2-4 "}, spans(serve(t, nil, r.seal()).timeline()))
}

func TestTimelineCountsEveryMessageAtAnyZoom(t *testing.T) {
	r := record(t)
	var seqs []uint64
	for range 100 {
		seqs = append(seqs, r.deposit(1, ""))
	}
	c := serve(t, nil, r.seal())
	last := int(ask[sessionAnswer](c, "session").LastSeq)

	assert.Equal(t, map[string]int{"owner": 100, "host": last - 100}, totals(c.timeline()))
	assert.Equal(t, 200, totals(c.timeline("lanes", "domain", "axis", "seq", "columns", 7))["bank"])
	assert.Equal(t, map[string]int{"owner": 10, "host": 10}, totals(c.timeline("from", 10.5, "to", 20.5)))
	zoomed := totals(c.timeline("lanes", "domain", "axis", "seq", "from", seqs[10], "to", seqs[20]-1))
	assert.Equal(t, 20, zoomed["bank"])
	assert.Contains(t, zoomed, "scene", "a lane stays when its messages are out of view")
}

func TestTimelineGrowsWithALiveSession(t *testing.T) {
	r := record(t)
	c := serve(t, nil, r.sync())
	assert.Equal(t, "live", ask[sessionAnswer](c, "session").Ending)
	assert.NotContains(t, totals(c.timeline("lanes", "domain")), "bank")
	r.deposit(1, "")
	r.seal()
	assert.Equal(t, 2, totals(c.timeline("lanes", "domain"))["bank"])
	assert.Equal(t, "sealed", ask[sessionAnswer](c, "session").Ending)
}

func TestHistogramAgreesWithCountingByHand(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		h := histogram{origin: random.Int64N(1000), buckets: 64}
		span := 1 + random.Int64N(1<<random.IntN(40))
		points := make([]int64, 300)
		for i := range points {
			points[i] = h.origin + random.Int64N(span)
			h.add(0, points[i])
		}
		from, limit := h.origin+random.Int64N(span), 1+random.IntN(100)
		to := from + random.Int64N(span)
		start, width, lanes := h.columns(from, to, limit)

		want := make([]uint32, len(lanes[0]))
		for _, at := range points {
			if i := (at - start) / width; at >= start && i < int64(len(want)) {
				want[i]++
			}
		}
		require.Equal(t, want, lanes[0])
		require.True(t, start <= from && to < start+width*int64(len(want)), "the columns cover the range")
		require.LessOrEqual(t, len(want), limit+1)
		require.Len(t, h.lanes[0], 64)
	}
}

func TestManyLanesShareTheLast(t *testing.T) {
	counts := newTally(1, 0, 16)
	for i := range 2 * maxKnownKeys {
		counts.add(&bus.Message{Seq: 1, Source: fmt.Sprint("player:", i), Topic: "a.b"}, 0)
	}
	assert.Equal(t, otherLane, counts.processes.names[maxLanes])
	assert.Len(t, counts.processes.known, maxKnownKeys)
	assert.EqualValues(t, 2*maxKnownKeys-maxLanes, counts.processes.along[bySeq].lanes[maxLanes][0])
}

func TestAFloodOfMarksKeepsTheOneThatStandsAlone(t *testing.T) {
	var failures track
	failures.point(moment{1, 0}, "alone")
	for i := range uint64(10 * maxMarks) {
		failures.point(moment{1_000_000 + i, time.Second}, "flood")
	}
	total := 0
	for _, m := range failures.marks {
		total += 1 + m.more
	}
	assert.LessOrEqual(t, len(failures.marks), maxMarks)
	assert.Equal(t, 10*maxMarks+1, total)
	assert.Equal(t, mark{label: "alone", from: moment{1, 0}, to: moment{1, 0}}, failures.marks[0])
	assert.True(t, slices.IsSortedFunc(failures.marks, func(a, b mark) int { return int(a.from.seq) - int(b.from.seq) }))
}

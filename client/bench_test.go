package client_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/client"
)

func motions() []motion {
	r := rand.New(rand.NewPCG(1, 1))
	upTo := func(limit float64) float64 { return math.Round(r.Float64()*limit*1000) / 1000 }
	all := make([]motion, 1<<16)
	for i := range all {
		all[i] = motion{fmt.Sprint("monster-", r.IntN(10_000)), upTo(1000), upTo(1000), upTo(360), upTo(10), "walking"}
	}
	return all
}

func BenchmarkCommandToEventInASecondClient(b *testing.B) {
	node, all := open(b, reprise.Options{}), motions()
	sender := connect(b, node.URL(), client.Options{})
	events := client.Subscribe(b.Context(), connect(b, node.URL(), client.Options{}), Moved, client.Now)
	b.ReportAllocs()
	b.ResetTimer()
	var sending sync.WaitGroup
	sending.Go(func() {
		for i := range b.N {
			if err := client.Send(sender, Move, all[i%len(all)]); err != nil {
				b.Error(err)
				return
			}
		}
	})
	n := 0
	for moved, err := range events {
		if err != nil || moved.Payload != all[n%len(all)] {
			b.Fatalf("event %d is %v, %v", n, moved.Payload, err)
		}
		if n++; n == b.N {
			break
		}
	}
	sending.Wait()
}

func BenchmarkOneCallAtATime(b *testing.B) {
	c, all := connect(b, open(b, reprise.Options{}).URL(), client.Options{}), motions()
	var took []time.Duration
	b.ReportAllocs()
	for b.Loop() {
		start := time.Now()
		require.NoError(b, Move.Call(b.Context(), c, all[len(took)%len(all)]))
		took = append(took, time.Since(start))
	}
	slices.Sort(took)
	b.ReportMetric(float64(took[len(took)/2].Microseconds()), "median-µs")
}

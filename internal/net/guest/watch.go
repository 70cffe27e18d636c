package guest

import (
	"context"
	"time"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/internal/watch"
)

// answerWatch answers a watched query once the guest has reached its seq, and is not amid a job.
func (g *Driver) answerWatch(ctx context.Context, query bus.Message, changed func()) (bus.Reply, error) {
	g.mu.Lock()
	for g.machine == nil || g.machine.Seq() < query.Seq || !g.machine.Settled() {
		if g.stepped == nil {
			g.stepped = make(chan struct{})
		}
		stepped := g.stepped
		g.mu.Unlock()
		select {
		case <-stepped:
		case <-ctx.Done():
			return bus.Reply{}, ctx.Err()
		}
		g.mu.Lock()
	}
	began := time.Now()
	reply := g.machine.Watch(query, briefReading(changed))
	g.mu.Unlock()
	time.Sleep(time.Since(began)) // watches leave the guest half of its time
	return reply, nil
}

// briefReading returns a reading that ends by itself once the host has stopped relying on it, since nobody says when a watch is over.
func briefReading(changed func()) *watch.Reading {
	ctx, end := context.WithTimeout(context.Background(), protocol.WatchPulse)
	reading := watch.NewReading(end)
	context.AfterFunc(ctx, func() {
		reading.End()
		changed()
	})
	return reading
}

package nodetest

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	natsgo "github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/internal/testkit/ledgertest"
	"github.com/reprise/reprise/internal/testkit/processtest"
	"github.com/reprise/reprise/lifecycle"
)

const clerks = 3

// tally is the last entry of each clerk. An operation adds one, or reads all.
type tally [clerks]int

type addition struct{ clerk, n int }

func linearizable(from tally, history []porcupine.Operation) bool {
	return porcupine.CheckOperations(porcupine.Model{
		Init: func() any { return from },
		Step: func(state, input, output any) (bool, any) {
			now := state.(tally)
			if a, adds := input.(addition); adds {
				now[a.clerk]++
				return now[a.clerk] == a.n, now
			}
			return output == now, now
		},
	}, history)
}

// requireLinearizable also shows that the checker refuses a read that has lost an acknowledged entry.
func requireLinearizable(t *testing.T, from tally, history []porcupine.Operation) {
	t.Helper()
	require.True(t, linearizable(from, history), "the clients' history is not linearizable")
	doctored := slices.Clone(history)
	last := &doctored[len(doctored)-1] // each clerk adds, and then reads
	stale := last.Output.(tally)
	stale[last.ClientId]--
	last.Output = stale
	require.False(t, linearizable(from, doctored), "the checker accepts a stale read")
}

// plainCaller is a plain NATS client that resends, under one id, until it has a reply.
type plainCaller struct {
	conn *natsgo.Conn
	sent int
}

func (p *plainCaller) Call(ctx context.Context, in bus.Message) (bus.Reply, error) {
	p.sent++
	for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		reply, err := p.conn.RequestMsg(&natsgo.Msg{Subject: "app." + in.Topic, Data: in.Data, Header: natsgo.Header{"Nats-Msg-Id": {fmt.Sprint(p.sent)}}}, 500*time.Millisecond)
		if err != nil {
			continue
		}
		if refusal := protocol.ErrorOf(reply); refusal != nil {
			return bus.Reply{}, refusal
		}
		return bus.Reply{Data: json.RawMessage(reply.Data)}, nil
	}
	return bus.Reply{}, ctx.Err()
}

// office is the clients of a game: clerks whose calls are recorded, one that
// sends entries in bulk, and one that saves.
type office struct {
	t      *testing.T
	clerks [clerks]bus.Caller
	bulk   *client.Client
	saver  *client.Client
	last   tally
	bulked int
}

func openOffice(t *testing.T, url string) *office {
	conn, err := natsgo.Connect(url, natsgo.MaxReconnects(-1), natsgo.ReconnectWait(50*time.Millisecond))
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	return &office{t: t, clerks: [clerks]bus.Caller{connectTo(t, url), connectTo(t, url), &plainCaller{conn: conn}}, bulk: connectTo(t, url), saver: connectTo(t, url)}
}

// workThrough keeps every client busy during trouble, and checks what they saw.
func (o *office) workThrough(trouble func()) {
	ctx, cancel := context.WithTimeout(o.t.Context(), processtest.Patience)
	defer cancel()
	busy, stop := context.WithCancel(ctx)
	var wg sync.WaitGroup
	repeat := func(pause time.Duration, work func() error) {
		wg.Go(func() {
			for assert.NoError(o.t, work()) && busy.Err() == nil {
				time.Sleep(pause)
			}
		})
	}

	from, start := o.last, time.Now()
	var histories [clerks][]porcupine.Operation
	for i, game := range o.clerks {
		record := func(input any, called time.Duration, output any) {
			histories[i] = append(histories[i], porcupine.Operation{ClientId: i, Input: input, Call: int64(called), Output: output, Return: int64(time.Since(start))})
		}
		repeat(time.Millisecond, func() error {
			o.last[i]++
			called := time.Since(start)
			if err := ledgertest.Add.Call(ctx, game, ledgertest.Entry{By: fmt.Sprint(i), N: o.last[i]}); err != nil {
				return err
			}
			record(addition{i, o.last[i]}, called, nil)
			called = time.Since(start)
			b, err := ledgertest.Get.Call(ctx, game, bus.None{})
			record(nil, called, tally{b.Last["0"], b.Last["1"], b.Last["2"]})
			return err
		})
	}
	repeat(10*time.Millisecond, func() error {
		for range 200 {
			o.bulked++
			if err := client.Send(o.bulk, ledgertest.Add, ledgertest.Entry{By: "bulk", N: o.bulked}); err != nil {
				return err
			}
		}
		return o.bulk.Flush(ctx)
	})
	repeat(50*time.Millisecond, func() error { return lifecycle.WriteSave.Call(ctx, o.saver, lifecycle.SaveRequest{Slot: "busy"}) })

	func() {
		defer wg.Wait()
		defer stop()
		trouble()
	}()
	require.False(o.t, o.t.Failed())
	requireLinearizable(o.t, from, slices.Concat(histories[:]...))
	require.Equal(o.t, o.last[0]+o.last[1]+o.last[2]+o.bulked, requireBalanced(o.t, o.bulk), "entries were lost or doubled")
}

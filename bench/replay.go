package main

import (
	"math/rand/v2"
	"reflect"
	"runtime"
	"sync"
	"sync/atomic"

	goccy "github.com/goccy/go-json"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/reprise/reprise/bench/horde"
	"github.com/reprise/reprise/replay"
)

const (
	longSession = 10_000_000 // messages
	seeksEach   = 20         // in one sample
)

var replayRows = []row{
	{"verify", "Re-execute and compare 1M messages", perSecond, 1, func(t *trial) []side {
		session, ctx := t.record(sessionLength), t.context()
		batched := t.startStream(false, jetstream.NoCompression)
		batched.publishPacked(ctx, session.letters(t))
		return []side{
			ours(func(t *trial) float64 {
				var messages uint64
				took := timed(func() { messages = verify(t, session.game, session.dir, replay.VerifyOptions{}) })
				expect("every message was verified", messages >= sessionLength, true)
				return rate(sessionLength, took)
			}),
			peer("Packed JetStream, only read and decoded, on every core", func(t *trial) float64 { return readPacked(t, batched) }),
		}
	}},
	{"seek", "Open a log of 10M messages and reach a random seq", milliseconds, 300, func(t *trial) []side {
		session, r := t.record(longSession), rand.New(rand.NewPCG(3, 3))
		return []side{
			ours(func(t *trial) float64 {
				return millis(timed(func() {
					for range seeksEach {
						seq := 1 + r.Uint64N(longSession)
						session.withPlayer(func(p *replay.Player) { seek(t, p, seq) })
					}
				})) / seeksEach
			}),
			peer("Running it from the start", func(t *trial) float64 { return runToMiddle(t, session) }),
		}
	}},
}

func readPacked(t *trial, s stream) float64 {
	var decoded atomic.Int64
	took := timed(func() {
		var workers sync.WaitGroup
		batches := make(chan []byte, 16)
		for range runtime.GOMAXPROCS(0) {
			workers.Go(func() {
				for batch := range batches {
					n := int64(0)
					for data := range unpacked(batch) {
						var m horde.Motion
						check(goccy.Unmarshal(data, &m))
						expect("the message has a state", m.State != "", true)
						n++
					}
					decoded.Add(n)
				}
			})
		}
		s.consume(t, sessionLength/packSize, jetstream.PullMaxMessages(64), func(_ int, batch []byte) { batches <- batch })()
		close(batches)
		workers.Wait()
	})
	expect("messages decoded", decoded.Load(), sessionLength)
	return rate(sessionLength, took)
}

func (n node) withPlayer(use func(*replay.Player)) {
	log := must(replay.Open(n.dir))
	defer log.Close()
	player := must(replay.NewPlayer(n.game, log))
	defer player.Close()
	use(player)
}

func seek(t *trial, p *replay.Player, seq uint64) {
	check(p.Seek(t.context(), seq))
	expect("the player has reached the seq", p.Seq() >= seq, true)
}

// runToMiddle times the way to the middle of a log, which is the mean way to a
// random seq. It checks that a seek arrives at the same state.
func runToMiddle(t *trial, session node) (ms float64) {
	ctx := t.context()
	session.withPlayer(func(ran *replay.Player) {
		ms = millis(timed(func() {
			for ran.Seq() < longSession/2 {
				must(ran.Next(ctx))
			}
		}))
		session.withPlayer(func(sought *replay.Player) {
			seek(t, sought, longSession/2)
			expect("both ways reach one state", reflect.DeepEqual(must(ran.Records()), must(sought.Records())), true)
		})
	})
	return ms
}

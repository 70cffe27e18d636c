package main

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"sync/atomic"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/nats-io/nats.go"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bench/horde"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/bus/nats/embedded"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/internal/vcdiff"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// colyseusBytes is what colyseus/measure.js prints for these moments. A test runs it again.
var colyseusBytes = patchSizes{Plain: 4362, Deflated: 3901}

type patchSizes struct{ Plain, Deflated float64 }

var watchRows = []row{
	{"watch", "Bytes an update over a WebSocket, as 10% of 2,000 entities move", bytesEach, 1, func(*trial) []side {
		return []side{
			ours(func(t *trial) float64 { return watchOverWebSocket(t, protocol.PatchVCDIFF) }),
			peer("@colyseus/schema 5, float64", func(*trial) float64 { return colyseusBytes.Plain }),
			aside("@colyseus/schema 5, float64, deflated", func(*trial) float64 { return colyseusBytes.Deflated }),
			aside("Reprise, to a watcher that takes JSON Patch", func(t *trial) float64 { return watchOverWebSocket(t, protocol.PatchJSON) }),
		}
	}},
}

type entity struct {
	ID int     `json:"id"`
	X  float64 `json:"x"`
	Y  float64 `json:"y"`
	HP int     `json:"hp"`
}

// moments returns the entities at the start and after each update. Another random tenth of them moves
// each time, by up to 10 units in any direction, on a field of 1,000 by 1,000. Nothing is rounded.
func moments() [][]entity {
	const entities, updates, side, stride = 2000, 50, 1000, 10
	r, now := rand.New(rand.NewPCG(1, 1)), make([]entity, entities)
	for i := range now {
		now[i] = entity{i, side * r.Float64(), side * r.Float64(), 1 + r.IntN(100)}
	}
	all := [][]entity{now}
	for range updates {
		now = slices.Clone(now)
		for _, i := range r.Perm(entities)[:entities/10] {
			far, angle := stride*r.Float64(), 2*math.Pi*r.Float64()
			now[i].X, now[i].Y = now[i].X+far*math.Cos(angle), now[i].Y+far*math.Sin(angle)
		}
		all = append(all, now)
	}
	return all
}

// field is a game that shows whatever entities it is given.
type field struct {
	Entities []entity `json:"entities"`
}

var (
	place  = bus.NewCommand[field]("field", "place")
	survey = bus.NewQuery[bus.None, field]("field", "get", bus.ForPlayers)

	fieldGame = &lifecycle.Game{
		Name: "field",
		Types: []lifecycle.Type{lifecycle.Define[field]("field",
			lifecycle.Handle(place, func(f *field, _ *lifecycle.Context, given field) error { *f = given; return nil }),
			lifecycle.Answer(survey, func(f *field, _ *lifecycle.Context, _ bus.None) (field, error) { return *f, nil }),
		)},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("field"), &field{})
			return nil
		},
	}
)

// meter counts the bytes that a connection receives.
type meter struct {
	net.Conn
	received atomic.Int64
}

func (m *meter) Dial(network, address string) (_ net.Conn, err error) {
	m.Conn, err = net.Dial(network, address)
	return m, err
}

func (m *meter) Read(data []byte) (int, error) {
	n, err := m.Conn.Read(data)
	m.received.Add(int64(n))
	return n, err
}

// watchOverWebSocket returns the mean bytes that a player's socket receives for an update, with the framing of NATS and WebSocket.
func watchOverWebSocket(t *trial, format string) float64 {
	const subjects = protocol.Subjects(bus.DefaultNamespace)
	server := must(embedded.Start(embedded.Options{WebSocketListen: "127.0.0.1:0"}))
	t.cleanup(server.Close)
	n, ctx := t.openWith(fieldGame, reprise.Options{Dir: t.dir(), Server: server, Authorize: func(_, _ string) bool { return true }}), t.context()
	socket := new(meter)
	conn := must(nats.Connect(server.WebSocketURL(), nats.UserInfo("ann", "any"), nats.Compression(true),
		nats.SetCustomDialer(socket), nats.CustomInboxPrefix(subjects.PlayerInbox("ann"))))
	t.cleanup(conn.Close)

	updates, all := must(conn.SubscribeSync(conn.NewInbox())), moments()
	version, answer, start := protocol.WatchNew, []byte(nil), int64(0)
	for i, entities := range all {
		check(place.Call(ctx, n, field{entities}))
		check(conn.PublishMsg(&nats.Msg{Subject: subjects.PlayerIn("ann") + survey.Topic(), Reply: updates.Subject, Header: nats.Header{
			protocol.HeaderWatch: {version}, protocol.HeaderWindow: {"1"}, protocol.HeaderPatch: {format},
		}}))
		update := must(updates.NextMsgWithContext(ctx))
		switch version = update.Header.Get(protocol.HeaderWatch); {
		case i == 0:
			answer, start = update.Data, socket.received.Load()
		case format == protocol.PatchJSON:
			answer = must(must(jsonpatch.DecodePatch(update.Data)).Apply(answer))
		default:
			answer = must(vcdiff.Apply(answer, update.Data, bus.MaxPayload))
		}
		var got field
		check(json.Unmarshal(answer, &got))
		expect("the watcher's copy is the game's", slices.Equal(got.Entities, entities), true)
		n.expectDurable(must(strconv.ParseUint(update.Header.Get(protocol.HeaderSeq), 10, 64)))
	}
	return float64(socket.received.Load()-start) / float64(len(all)-1)
}

// sign is a component that no monster touches.
type sign struct{ Text string }

var readSign = bus.NewQuery[bus.None, string]("sign", "get")

// stepByWatchers moves the same monsters in two games with 1,000 signs. In one, each sign has a watcher on a connection of its own.
func stepByWatchers(t *trial) []finding {
	const signs = 1000
	rewrite := bus.NewCommand[string]("sign", "rewrite")
	signID := func(i int) state.SaveID { return state.IDFor(fmt.Sprint("sign-", i)) }
	game := horde.Game(monsters)
	game.Types = append(game.Types, lifecycle.Define[sign]("sign",
		lifecycle.Handle(rewrite, func(s *sign, _ *lifecycle.Context, text string) error { s.Text = text; return nil }),
		lifecycle.Answer(readSign, func(s *sign, _ *lifecycle.Context, _ bus.None) (string, error) { return s.Text, nil })))
	setUpHorde := game.Setup
	game.Setup = func(ctx *lifecycle.Context) error {
		for i := range signs {
			lifecycle.Register(ctx, signID(i), &sign{strconv.Itoa(i)})
		}
		return setUpHorde(ctx)
	}

	alone, watched := t.open(game), t.open(game)
	var watches []*nats.Subscription
	for i := range signs {
		conn := t.plain(watched.URL())
		updates := must(conn.SubscribeSync(conn.NewInbox()))
		watches = append(watches, updates)
		check(conn.PublishMsg(&nats.Msg{Subject: "app." + readSign.Topic(), Reply: updates.Subject, Header: nats.Header{
			protocol.HeaderWatch: {protocol.WatchNew}, protocol.HeaderWindow: {"16"}, protocol.HeaderTo: {signID(i).String()},
		}}))
		expect("a watcher has its sign", string(must(updates.NextMsg(patience)).Data), strconv.Quote(strconv.Itoa(i)))
	}
	without, with := stepCosts(alone, watched)

	// Watches that had lapsed would cost nothing either. No watcher has asked again, so each that hears of this has lasted.
	for i := range signs {
		check(rewrite.To(signID(i)).Call(t.context(), watched, "closed"))
	}
	for _, updates := range watches {
		for heard := ""; heard != strconv.Quote("closed"); { // what comes before it is the host's pulse
			heard = string(must(updates.NextMsg(patience)).Data)
		}
	}
	return []finding{{
		What:  "A step's cost with 1k watchers of queries that it does not affect, over that with none",
		Value: with / without, Limit: flat, Unit: "×", Detail: fmt.Sprintf("%s µs and %s µs", digits(with), digits(without)),
	}}
}

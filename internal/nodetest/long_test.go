package nodetest

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	natsgo "github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/gametest"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/internal/testkit/processtest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/state"
)

// longSize is the length of a map whose JSON fits no payload.
const longSize = 1_500_000

// noise returns bytes that do not compress, so that a log which held them would show it.
func noise(size int, seed byte) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func sumOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

var longSum = sumOf(noise(longSize, 0))

// atlasTopics are those of one process. It has a map, and can fetch its own or the other's.
type atlasTopics struct {
	get                  bus.Query[int, []byte]
	heard                bus.Query[bus.None, string]
	ask, request, across bus.Command[int]
	later                bus.Command[int]
	draw                 bus.Event[int]
}

func atlasIn(domain string) atlasTopics {
	return atlasTopics{
		get: bus.NewQuery[int, []byte](domain, "get", bus.ForPlayers), heard: bus.NewQuery[bus.None, string](domain, "heard"),
		ask: bus.NewCommand[int](domain, "ask"), request: bus.NewCommand[int](domain, "request"), across: bus.NewCommand[int](domain, "across"),
		later: bus.NewCommand[int](domain, "later", bus.ForPlayers), draw: bus.NewEvent[int](domain, "draw"),
	}
}

var hostAtlas, guestAtlas = atlasIn("atlas"), atlasIn("annex")

type atlas struct {
	Heard string
	Owed  lifecycle.Pending
}

func atlasProcess(name string, own, other atlasTopics, seed byte) *lifecycle.Game {
	hear := func(a *atlas, _ *lifecycle.Context, data []byte, err error) error { a.Heard = sumOf(data); return err }
	requesting := func(query bus.Query[int, []byte]) func(*atlas, *lifecycle.Context, int) error {
		return func(a *atlas, ctx *lifecycle.Context, size int) error {
			a.Heard = ""
			query.Request(ctx, size)
			return nil
		}
	}
	return &lifecycle.Game{
		Name: name, BarrierDeadline: processtest.Patience,
		Types: []lifecycle.Type{lifecycle.Define[atlas](name,
			lifecycle.Answer(own.get, func(_ *atlas, _ *lifecycle.Context, size int) ([]byte, error) { return noise(size, seed), nil }),
			lifecycle.Answer(own.heard, func(a *atlas, _ *lifecycle.Context, _ bus.None) (string, error) { return a.Heard, nil }),
			lifecycle.Handle(own.ask, func(a *atlas, ctx *lifecycle.Context, size int) error {
				data, err := own.get.Ask(ctx, size)
				return hear(a, ctx, data, err)
			}),
			lifecycle.Handle(own.request, requesting(own.get)), lifecycle.OnAnswer(own.get, hear),
			lifecycle.Handle(own.across, requesting(other.get)), lifecycle.OnAnswer(other.get, hear),
			lifecycle.Handle(own.later, func(a *atlas, ctx *lifecycle.Context, size int) error {
				a.Owed = ctx.Defer()
				lifecycle.Schedule(ctx, own.draw, size, lifecycle.Timer{})
				return nil
			}),
			lifecycle.On(own.draw, func(a *atlas, ctx *lifecycle.Context, size int) error {
				ctx.Reply(a.Owed, noise(size, seed), nil)
				return nil
			}),
		)},
		Setup: func(ctx *lifecycle.Context) error { lifecycle.Register(ctx, state.IDFor(name), &atlas{}); return nil },
	}
}

func atlasGame(seed byte) *lifecycle.Game {
	game := atlasProcess("atlas", hostAtlas, guestAtlas, seed)
	game.Guests = []*lifecycle.Game{atlasProcess("annex", guestAtlas, hostAtlas, seed)}
	return game
}

func openAtlas(t *testing.T, o reprise.Options) *reprise.Node {
	t.Helper()
	game := atlasGame(0)
	node := open(t, game, o)
	guest, err := reprise.Join(game.Guests[0], reprise.GuestOptions{Dir: o.Dir, Logger: testLogger(t)})
	require.NoError(t, err)
	t.Cleanup(func() { _ = guest.Close() })
	return node
}

func requireMap(t *testing.T, caller bus.Caller, at atlasTopics) {
	t.Helper()
	data, err := at.get.Call(patient(t), caller, longSize)
	require.NoError(t, err)
	require.Equal(t, longSum, sumOf(data))
}

func requireDeferredMap(t *testing.T, caller bus.Caller, at atlasTopics) {
	t.Helper()
	in, err := at.later.Message(longSize)
	require.NoError(t, err)
	reply, err := caller.Call(patient(t), in)
	require.NoError(t, err)
	var data []byte
	require.NoError(t, bus.Decode(reply.Data, &data))
	require.Equal(t, longSum, sumOf(data))
}

func logSize(t *testing.T, dir string) int {
	t.Helper()
	info, err := os.Stat(sessions(t, dir)[0])
	require.NoError(t, err)
	return int(info.Size())
}

func TestLongAnswersReachEveryCallerAndComponent(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	node := openAtlas(t, reprise.Options{Dir: dir})
	for _, at := range []atlasTopics{hostAtlas, guestAtlas} {
		for _, caller := range []bus.Caller{node, connect(t, dir)} {
			requireMap(t, caller, at)
			requireDeferredMap(t, caller, at)
		}
		for _, fetch := range []bus.Command[int]{at.ask, at.request, at.across} {
			call(t, node, fetch, longSize)
			var heard string
			eventually(t, "the answer has come", func() bool { heard, _ = at.heard.Call(patient(t), node, bus.None{}); return heard != "" })
			assert.Equal(t, longSum, heard, fetch.Topic())
		}
	}
	require.NoError(t, node.Close())
	result := verify(t, atlasGame(0), dir)
	assert.True(t, result.OK, result.String())
	assert.Empty(t, result.Unverified)
}

func TestLongAnswersAreReplayed(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	node := openAtlas(t, reprise.Options{Dir: dir})
	requireMap(t, node, hostAtlas)
	require.NoError(t, node.Close())
	assert.NotNil(t, verify(t, atlasGame(1), dir).Divergence, "another map is another answer")

	log, err := replay.Open(dir)
	require.NoError(t, err)
	defer log.Close()
	player, err := replay.NewPlayer(atlasGame(0), log)
	require.NoError(t, err)
	require.NoError(t, player.Seek(t.Context(), log.Info().LastSeq/2))
	requireMap(t, player, hostAtlas)
}

func TestPlainClientsAreToldOfALongAnswerAndMissNothing(t *testing.T) {
	t.Parallel()
	node := openAtlas(t, reprise.Options{Dir: t.TempDir()})
	plain := connectPlainly(t, node.URL())
	all, err := plain.SubscribeSync("app.>")
	require.NoError(t, err)
	require.NoError(t, plain.Flush())

	topics := []string{hostAtlas.get.Topic(), hostAtlas.later.Topic(), guestAtlas.get.Topic()}
	for _, topic := range topics {
		request := &natsgo.Msg{Subject: "app." + topic, Header: natsgo.Header{protocol.HeaderID: {topic}}, Data: []byte(strconv.Itoa(longSize))}
		reply, err := plain.RequestMsgWithContext(patient(t), request)
		require.NoError(t, err)
		require.ErrorIs(t, protocol.ErrorOf(reply), bus.ErrTooLarge)
		assert.ErrorContains(t, protocol.ErrorOf(reply), fmt.Sprintf("the answer has %d bytes", base64.StdEncoding.EncodedLen(longSize)+2))
		assert.Equal(t, "{}", string(reply.Data))

		again, err := plain.RequestMsgWithContext(patient(t), request)
		require.NoError(t, err)
		assert.Equal(t, "410", again.Header.Get(protocol.HeaderErrorCode), "the resend window holds no long answer")
		assert.Equal(t, reply.Header.Get(protocol.HeaderSeq), again.Header.Get(protocol.HeaderSeq))
	}

	var last int
	for answers := 0; answers < len(topics); {
		msg, err := all.NextMsgWithContext(patient(t))
		require.NoError(t, err)
		seq, err := strconv.Atoi(msg.Header.Get(protocol.HeaderSeq))
		require.NoError(t, err)
		require.True(t, last == 0 || seq == last+1, "seq %d follows %d", seq, last)
		if last = seq; msg.Header.Get(protocol.HeaderKind) == "answer" && msg.Subject != "app.lifecycle.join" {
			assert.ErrorIs(t, protocol.ErrorOf(msg), bus.ErrTooLarge)
			assert.Empty(t, msg.Data)
			answers++
		}
	}
}

func TestAPlayerIsRefusedALongAnswer(t *testing.T) {
	t.Parallel()
	g := gametest.Start(t, atlasGame(0))
	ada := g.AsPlayer("ada")
	_, err := hostAtlas.get.Call(t.Context(), ada, longSize)
	require.ErrorIs(t, err, bus.ErrTooLarge)
	assert.Len(t, gametest.Ask(ada, hostAtlas.get, 1000), 1000)

	deferred := gametest.Begin(ada, hostAtlas.later, longSize)
	g.Advance(1)
	require.ErrorIs(t, deferred.Err(), bus.ErrTooLarge)

	g.Quit()
	assert.Less(t, logSize(t, g.Dir()), longSize/10, "a player cannot fill the log with what it cannot get")
}

func TestAnAnswerHasALimit(t *testing.T) {
	g := gametest.Start(t, atlasGame(0))
	_, err := hostAtlas.get.Call(t.Context(), g, base64.StdEncoding.DecodedLen(bus.MaxAnswer))
	require.ErrorIs(t, err, bus.ErrTooLarge)
	assert.ErrorContains(t, err, "the answer to atlas.get has 64000002 bytes, and the limit is 64000000")

	_, err = g.Call(t.Context(), bus.Message{Topic: hostAtlas.get.Topic(), Data: []byte(strings.Repeat(" ", longSize) + "1")})
	require.ErrorIs(t, err, bus.ErrTooLarge, "a question is no answer")
}

func TestSavesAreListedWithThumbnailsThatFitNoPayload(t *testing.T) {
	t.Parallel()
	dir, thumbnail := t.TempDir(), noise(400_000, 0)
	node := open(t, ledger, reprise.Options{Dir: dir})
	for i := range 3 {
		call(t, node, lifecycle.WriteSave, lifecycle.SaveRequest{Slot: strconv.Itoa(i), Thumbnail: thumbnail})
	}
	require.NoError(t, node.Close())

	node = open(t, ledger, reprise.Options{Dir: dir})
	for _, caller := range []bus.Caller{node, connect(t, dir)} {
		slots, err := lifecycle.ListSaves.Call(patient(t), caller, lifecycle.ListRequest{Thumbnails: true})
		require.NoError(t, err)
		assert.Equal(t, 3*len(thumbnail), len(slots[0].Thumbnail)+len(slots[1].Thumbnail)+len(slots[2].Thumbnail)+len(slots[3].Thumbnail))
	}
	require.NoError(t, node.Close())
	verifyAll(t, dir)
}

func TestLongAnswersCrossACluster(t *testing.T) {
	t.Parallel()
	cluster := startServers(t, 1)
	openAtlas(t, reprise.Options{Dir: t.TempDir(), Cluster: cluster})
	c := connectTo(t, cluster.URL)
	var calls errgroup.Group
	for i, at := range []atlasTopics{hostAtlas, hostAtlas, guestAtlas, guestAtlas} {
		calls.Go(func() error {
			data, err := at.get.Call(patient(t), c, longSize+i)
			assert.Equal(t, sumOf(noise(longSize+i, 0)), sumOf(data))
			return err
		})
	}
	require.NoError(t, calls.Wait())
	requireDeferredMap(t, c, guestAtlas)
}

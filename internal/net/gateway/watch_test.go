package gateway_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	natsgo "github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/machine"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/internal/testkit/hosttest"
	"github.com/reprise/reprise/internal/vcdiff"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/replay"
	"github.com/reprise/reprise/state"
)

// The zoo has animals, of which each player sees only its own.
type (
	zoo    struct{ Visits int }
	animal struct {
		Keeper, Story string
		Weight        uint64
	}
	deed struct {
		What, Keeper string
		N            int
	}
	// Each way of reading the game is a view of its own, so that no other can make up for it.
	view struct {
		Of  string
		Tag int // tells equal views apart
	}
)

var (
	act   = bus.NewCommand[deed]("zoo", "act", bus.ForPlayers)
	look  = bus.NewQuery[view, any]("zoo", "look", bus.ForPlayers)
	weigh = bus.NewQuery[bus.None, uint64]("zoo", "weigh")

	views = []string{"own", "count", "mascot", "nested", "setting", "visits"}
)

func animalID(n int) state.SaveID { return state.IDFor(fmt.Sprint("animal", n%6)) }

func (z *zoo) act(ctx *lifecycle.Context, d deed) error {
	switch a, lives := lifecycle.RefTo[animal](animalID(d.N)).Get(ctx); {
	case d.What == "visit":
		z.Visits++
	case !lives:
		lifecycle.SpawnAs(ctx, animalID(d.N), &animal{d.Keeper, "a story that is long enough for a patch to be the shorter way to tell of a change", 1 << 60})
	case d.What == "free":
		ctx.Destroy(animalID(d.N))
	default:
		a.Weight++
	}
	if d.N%7 == 0 {
		return errors.New("that is undone")
	}
	return nil
}

// gate answers for the zoo, and never changes itself.
type gate struct {
	asked *atomic.Int64 `reprise:"transient"`
}

func (g *gate) look(ctx *lifecycle.Context, v view) (any, error) {
	if g.asked != nil {
		g.asked.Add(1)
	}
	switch v.Of {
	case "count":
		return lifecycle.Count[animal](ctx), nil
	case "mascot":
		if a, ok := lifecycle.RefTo[animal](animalID(0)).Peek(ctx); ok {
			return a.Weight % 1000, nil
		}
		return nil, errors.New("there is no mascot")
	case "nested":
		return weigh.To(animalID(1)).Ask(ctx, bus.None{})
	case "setting":
		return []any{ctx.Paused(), ctx.Players()}, nil
	case "pause":
		return ctx.Paused(), nil
	case "vandal":
		z, _ := lifecycle.First[zoo](ctx)
		z.Visits++
	case "visits":
		z, _ := lifecycle.First[zoo](ctx)
		return z.Visits, nil
	}
	own := []animal{}
	for _, a := range lifecycle.PeekAll[animal](ctx) {
		if player, _ := ctx.Player(); a.Keeper == player {
			own = append(own, *a)
		}
	}
	return own, nil
}

func zooGame(asked *atomic.Int64) *lifecycle.Game {
	return &lifecycle.Game{
		Name: "zoo",
		Types: []lifecycle.Type{
			lifecycle.Define[zoo]("zoo", lifecycle.Handle(act, (*zoo).act)),
			lifecycle.Define[gate]("gate", lifecycle.Answer(look, (*gate).look), lifecycle.Unsaved()),
			lifecycle.Define[animal]("animal", lifecycle.Answer(weigh, func(a *animal, _ *lifecycle.Context, _ bus.None) (uint64, error) { return a.Weight, nil })),
		},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("zoo"), &zoo{})
			lifecycle.Register(ctx, state.IDFor("gate"), &gate{asked})
			return nil
		},
	}
}

// plainWatch follows the manual with a plain NATS connection.
type plainWatch struct {
	t                *testing.T
	conn             *hosttest.Conn
	subject, payload string
	inbox, format    string
	next             func() *natsgo.Msg

	version, said string
	seq           uint64
	patches       map[string]int // by format
}

func watchPlainly(t *testing.T, conn *hosttest.Conn, subject, payload string) *plainWatch {
	w := &plainWatch{t: t, conn: conn, subject: subject, payload: payload, version: protocol.WatchNew, patches: map[string]int{}}
	w.begin()
	return w
}

func (w *plainWatch) begin() {
	w.inbox = w.conn.NewInbox()
	w.next = w.conn.Listen(w.inbox)
	w.ask(w.version)
}

func (w *plainWatch) ask(version string) {
	header := natsgo.Header{"reprise-watch": {version}, protocol.HeaderWindow: {"2"}, protocol.HeaderPatch: {w.format}}
	require.NoError(w.t, w.conn.PublishMsg(&natsgo.Msg{Subject: w.subject, Reply: w.inbox, Data: []byte(w.payload), Header: header}))
}

// take applies the next update, and reports whether it was news.
func (w *plainWatch) take() bool {
	update := w.next()
	defer func() { w.ask(w.version) }()
	version, base := update.Header.Get(protocol.HeaderWatch), update.Header.Get(protocol.HeaderBase)
	require.NotEmpty(w.t, version, update.Header)
	if version == w.version {
		return false
	}
	data := update.Data
	if base != "" {
		require.Equal(w.t, w.version, base)
		data = w.patched(data)
	}
	w.version, w.said = version, said(data, protocol.ErrorOf(update))
	require.NoError(w.t, json.Unmarshal([]byte(update.Header.Get(protocol.HeaderSeq)), &w.seq))
	return true
}

func (w *plainWatch) patched(body []byte) []byte {
	data, err := vcdiff.Apply([]byte(w.said), body, bus.MaxPayload)
	if w.format != protocol.PatchVCDIFF {
		var patch jsonpatch.Patch
		patch, err = jsonpatch.DecodePatch(body)
		require.NoError(w.t, err)
		data, err = patch.Apply([]byte(w.said))
	}
	require.NoError(w.t, err)
	w.patches[w.format]++
	return data
}

func said(data []byte, refusal *bus.Error) string {
	if refusal != nil {
		return refusal.Text
	}
	return string(data)
}

func TestAWatchersCopyIsTheAnswerAtItsSeq(t *testing.T) {
	t.Parallel()
	type sighting struct {
		player, payload, said string
		seq                   uint64
	}
	patches := map[string]int{}
	defer func() {
		assert.Len(t, patches, 3, "patches have come in the default format, and in each that was named")
	}()
	for seed := range uint64(5) {
		game, inGuest := zooGame(nil), seed%2 == 1
		if inGuest {
			game = withGuest(game)
		}
		r, n := rand.New(rand.NewPCG(seed, 0)), openGame(t, game, reprise.Options{PlayerRate: 1e6})
		if inGuest {
			n.join(game.Guests[0])
		}
		watches, players := map[*plainWatch]string{}, map[string]*hosttest.Conn{"ann": n.player("ann"), "bob": n.player("bob")}
		for player, conn := range players {
			for _, of := range views {
				if inGuest && of == "setting" {
					of = "pause" // only the host knows who is present
				}
				watches[watchPlainly(t, conn, app.PlayerIn(player)+look.Topic(), `{"Of":"`+of+`"}`)] = player
			}
		}
		var seen []sighting
		require.NoError(t, lifecycle.WriteSave.Call(t.Context(), n, lifecycle.SaveRequest{Slot: "early"}))
		for round := range 60 {
			for range 1 + r.IntN(3) {
				switch what := r.IntN(24); what {
				case 0:
					require.NoError(t, lifecycle.WriteSave.Call(t.Context(), n, lifecycle.SaveRequest{Slot: "early"}))
				case 1:
					require.NoError(t, lifecycle.LoadSave.Call(t.Context(), n, lifecycle.SlotRequest{Slot: "early"}))
				case 2:
					require.NoError(t, lifecycle.Pause.Call(t.Context(), n, lifecycle.PauseRequest{By: "test", Paused: r.IntN(2) == 0}))
				case 3:
					n.player(fmt.Sprint("visitor", round)).Ask(app.PlayerIn(fmt.Sprint("visitor", round))+look.Topic(), "{}")
				default:
					_ = act.Call(t.Context(), n, deed{[]string{"feed", "feed", "feed", "free", "visit"}[what%5], []string{"ann", "bob"}[r.IntN(2)], r.IntN(42)}) // some are refused
				}
			}
			if round%10 == 4 { // a player's connection is lost
				lost := []string{"ann", "bob"}[r.IntN(2)]
				left := n.owner().Listen("app." + lifecycle.PlayerLeft.Topic())
				players[lost].Close()
				left()
				players[lost] = n.player(lost)
				for w, player := range watches {
					if player == lost {
						w.conn = players[lost]
						w.begin()
					}
				}
			}
			for w, player := range watches {
				if round%10 == 9 && len(w.payload)%2 == 0 { // it loses what is on its way
					w.ask(protocol.WatchStop)
					w.format = []string{protocol.PatchVCDIFF, protocol.PatchJSON}[round/10%2]
					w.begin()
				}
				now := players[player].Ask(w.subject, w.payload)
				for pulses := 0; w.said != said(now.Data, protocol.ErrorOf(now)); {
					if w.take() {
						seen = append(seen, sighting{player, w.payload, w.said, w.seq})
					} else {
						pulses++
						require.Less(t, pulses, 4, "seed %d: %s is stuck at %s, and should say %s", seed, w.payload, w.said, now.Data)
					}
				}
			}
		}
		for w := range watches {
			maps.Copy(patches, w.patches)
		}

		answerAt := n.hostsAnswers
		if inGuest {
			answerAt = n.guestsAnswers
		}
		ask := answerAt(zooGame(nil))
		slices.SortStableFunc(seen, func(a, b sighting) int { return cmp.Compare(a.seq, b.seq) })
		for _, s := range seen {
			reply := ask(s.seq, bus.Message{Topic: look.Topic(), Source: bus.PlayerPrefix + s.player, Data: []byte(s.payload)})
			require.Equal(t, said(reply.Data, reply.Err), s.said, "seed %d: %+v", seed, s)
		}
	}
}

// hostsAnswers closes the node, and returns what answers a query from its log.
func (n node) hostsAnswers(game *lifecycle.Game) func(seq uint64, query bus.Message) bus.Reply {
	require.NoError(n.t, n.Close())
	log, err := replay.Open(n.dir)
	require.NoError(n.t, err)
	tape, err := replay.NewPlayer(game, log)
	require.NoError(n.t, err)
	n.t.Cleanup(func() { tape.Close(); assert.NoError(n.t, log.Close()) })
	return func(seq uint64, query bus.Message) bus.Reply {
		require.NoError(n.t, tape.Seek(n.t.Context(), seq))
		reply, _ := tape.Call(n.t.Context(), query)
		return reply
	}
}

func pull[A any](t *testing.T, answers iter.Seq2[bus.Watched[A], error]) func() (bus.Watched[A], error, bool) {
	next, stop := iter.Pull2(answers)
	t.Cleanup(stop)
	return next
}

func TestEqualWatchesShareTheWorkAndAStepThatChangesNothingOfTheirsAsksNothing(t *testing.T) {
	var asked atomic.Int64
	n := openGame(t, zooGame(&asked), reprise.Options{})
	var counts []*plainWatch
	for conn := n.owner(); len(counts) < 200; {
		counts = append(counts, watchPlainly(t, conn, app.Game()+look.Topic(), `{"Of":"count"}`))
	}
	for _, w := range counts {
		w.take()
	}
	assert.EqualValues(t, 1, asked.Swap(0))

	visits := pull(t, look.Watch(t.Context(), n, view{Of: "visits"}))
	for i := range 20 {
		got, err, _ := visits()
		require.NoError(t, err)
		require.EqualValues(t, i, got.Answer)
		require.GreaterOrEqual(t, n.Status().DurableSeq, got.Seq)
		require.NoError(t, act.Call(t.Context(), n, deed{What: "visit", N: 1}))
	}
	assert.EqualValues(t, 20, asked.Swap(0), "only the visits, and not while nobody waits for them")
}

func TestAThousandWatchesAreNotAskedAgainAfterStepsThatDoNotAffectThem(t *testing.T) {
	var asked atomic.Int64
	n := openGame(t, zooGame(&asked), reprise.Options{NoSync: true})
	require.NoError(t, act.Call(t.Context(), n, deed{N: 6}))
	require.NoError(t, act.Call(t.Context(), n, deed{N: 1}))
	var watches []*plainWatch
	for conn := n.owner(); len(watches) < 1000; {
		i := len(watches)
		watches = append(watches, watchPlainly(t, conn, app.Game()+look.Topic(), fmt.Sprintf(`{"Of":%q,"Tag":%d}`, []string{"count", "mascot", "setting"}[i%3], i)))
	}
	for _, w := range watches {
		w.take()
	}
	require.EqualValues(t, 1000, asked.Swap(0), "no two are equal")

	// Queries are asked in the order in which they were outdated, so the last visit comes after any of those.
	visits := pull(t, look.Watch(t.Context(), n, view{Of: "visits"}))
	for range 20 {
		require.NoError(t, act.Call(t.Context(), n, deed{N: 1})) // another animal is fed
		require.NoError(t, act.Call(t.Context(), n, deed{What: "visit", N: 2}))
		_, err, _ := visits()
		require.NoError(t, err)
	}
	assert.EqualValues(t, 20, asked.Load())
}

func TestAWatchEndsWithTheGamesLastAnswer(t *testing.T) {
	n := openGame(t, zooGame(nil), reprise.Options{PlayerRate: 1e6})
	c, err := client.Connect(n.URL(), client.Options{})
	require.NoError(t, err)
	defer c.Close()
	var watches []func() (bus.Watched[any], error, bool)
	for _, watcher := range []bus.Watcher{n, c} {
		next := pull(t, look.Watch(t.Context(), watcher, view{Of: "mascot"}))
		_, err, _ := next()
		require.ErrorContains(t, err, "there is no mascot")
		watches = append(watches, next)
	}
	for range 50 { // more than a window, and nobody reads
		require.NoError(t, act.Call(t.Context(), n, deed{N: 6}))
		require.NoError(t, n.Sync())
	}
	require.NoError(t, n.Close())
	for _, next := range watches {
		var last any
		for got, err, more := next(); more; got, err, more = next() {
			require.NoError(t, err)
			last = got.Answer
		}
		assert.EqualValues(t, (1<<60+49)%1000, last)
	}
}

func requireReplays(t *testing.T, game *lifecycle.Game, n node) {
	require.NoError(t, n.Close())
	log, err := replay.Open(n.dir)
	require.NoError(t, err)
	defer log.Close()
	result, err := replay.Verify(t.Context(), game, log, replay.VerifyOptions{})
	require.NoError(t, err)
	require.True(t, result.OK, result.String())
}

// hoard has state of each kind that a careless query can change.
type hoard struct {
	Gems  []int
	Named map[string]int
	Purse purse
	dice  *rand.Rand `reprise:"transient"`
}

// purse keeps its coins where only its own methods reach them.
type purse struct{ coins *atomic.Value }

func (p purse) MarshalText() ([]byte, error) {
	if p.coins == nil {
		return nil, nil
	}
	return []byte(p.coins.Load().(string)), nil
}

func (p *purse) UnmarshalText(text []byte) error {
	p.coins = new(atomic.Value)
	p.coins.Store(string(text))
	return nil
}

func TestAWatchedQueryThatChangesTheGameLeavesNoTrace(t *testing.T) {
	rummage, roll := bus.NewQuery[string, []int]("hoard", "rummage"), bus.NewCommand[bus.None]("hoard", "roll")
	game := &lifecycle.Game{
		Name: "hoard",
		Types: []lifecycle.Type{
			lifecycle.Define[zoo]("zoo"),
			lifecycle.Define[hoard]("hoard",
				lifecycle.Handle(roll, func(h *hoard, ctx *lifecycle.Context, _ bus.None) error {
					h.dice = ctx.Rand()
					h.Gems = slices.Insert(h.Gems, 0, len(h.Gems), 100+h.dice.IntN(1000))
					return nil
				}),
				lifecycle.Answer(rummage, func(h *hoard, ctx *lifecycle.Context, how string) ([]int, error) {
					switch how {
					case "sort":
						slices.Sort(h.Gems)
					case "name":
						h.Named["new"]++
					case "spend":
						h.Purse.coins.Store("spent")
					case "roll":
						h.dice.Uint64()
					case "visit and panic":
						for _, z := range lifecycle.PeekAll[zoo](ctx) {
							z.Visits++
						}
						panic("caught")
					}
					return h.Gems, nil
				})),
		},
		Setup: func(ctx *lifecycle.Context) error {
			h := &hoard{Named: map[string]int{}}
			lifecycle.Register(ctx, state.IDFor("zoo"), &zoo{})
			lifecycle.Register(ctx, state.IDFor("hoard"), h)
			return h.Purse.UnmarshalText([]byte("full"))
		},
	}
	for _, how := range []string{"sort", "name", "spend", "roll", "visit and panic"} {
		t.Run(how, func(t *testing.T) {
			n := openGame(t, game, reprise.Options{Logger: slog.New(slog.DiscardHandler)})
			for range 3 {
				require.NoError(t, roll.Call(t.Context(), n, bus.None{}))
				got, err, _ := pull(t, rummage.Watch(t.Context(), n, how))()
				require.Equal(t, how == "visit and panic", err != nil, err)
				require.True(t, how != "sort" || slices.IsSorted(got.Answer), "the answer is the one that a request would get")
			}
			requireReplays(t, game, n)
		})
	}
}

func TestWatchingABuiltInQueryLeavesNoTrace(t *testing.T) {
	n := openGame(t, zooGame(nil), reprise.Options{})
	require.NoError(t, lifecycle.WriteSave.Call(t.Context(), n, lifecycle.SaveRequest{Slot: "early"}))
	owner, queries := n.owner(), 0
	for _, topic := range machine.DescribeBuiltIn().Topics {
		if topic.Answer != nil {
			seq := n.Status().Seq
			reply := owner.Ask("app."+topic.Name, "{}", protocol.HeaderWatch, protocol.WatchNew)
			require.NotEqual(t, 500, hosttest.Code(reply), reply.Header)
			require.Equal(t, seq, n.Status().Seq, topic.Name)
			queries++
		}
	}
	require.Greater(t, queries, 2)
	require.NoError(t, act.Call(t.Context(), n, deed{N: 1}))
	requireReplays(t, zooGame(nil), n)
}

func TestStrictModeTellsOfAWatchedQueryThatChangesTheGame(t *testing.T) {
	n := openGame(t, zooGame(nil), reprise.Options{Strict: true})
	_, err, _ := pull(t, look.Watch(t.Context(), n, view{Of: "vandal"}))()
	assert.ErrorContains(t, err, "may change nothing")
}

func TestWhatCannotBeWatchedIsRefusedAtOnce(t *testing.T) {
	n := openGame(t, zooGame(nil), reprise.Options{PlayerRate: 1e6})
	ann, mine := n.player("ann"), app.PlayerIn("ann")
	for code, reply := range map[int]*natsgo.Msg{
		403: ann.Ask(mine+weigh.Topic(), "{}", protocol.HeaderWatch, "new"),
		400: ann.Ask(mine+act.Topic(), "{}", protocol.HeaderWatch, "new"),
		404: n.owner().Ask("app.zoo.lost", "{}", protocol.HeaderWatch, "new"),
	} {
		assert.Equal(t, code, hosttest.Code(reply), reply.Header)
	}
	assert.Equal(t, protocol.WatchEnd, ann.Ask(mine+look.Topic(), `{"Off":1}`, protocol.HeaderWatch, "new").Header.Get(protocol.HeaderWatch))
	assert.Equal(t, 400, hosttest.Code(ann.Ask(mine+look.Topic(), "{}", protocol.HeaderWatch, "new", protocol.HeaderWindow, "99")))
	assert.Equal(t, 400, hosttest.Code(ann.Ask(mine+look.Topic(), "{}", protocol.HeaderWatch, "new", protocol.HeaderPatch, "xml")))

	bob := n.player("bob")
	inbox, again := bob.NewInbox(), n.player("bob")
	updates, err := bob.SubscribeSync(inbox + ".*")
	require.NoError(t, err)
	for i := range 64 {
		header := natsgo.Header{protocol.HeaderWatch: {"new"}, protocol.HeaderWindow: {"16"}}
		require.NoError(t, bob.PublishMsg(&natsgo.Msg{Subject: app.PlayerIn("bob") + look.Topic(), Reply: fmt.Sprint(inbox, ".", i), Header: header}))
	}
	assert.Equal(t, 429, hosttest.Code(bob.Ask(app.PlayerIn("bob")+look.Topic(), "{}", protocol.HeaderWatch, "new")))
	require.NoError(t, errors.Join(updates.Unsubscribe(), bob.Flush()))
	assert.Zero(t, hosttest.Code(again.Ask(app.PlayerIn("bob")+look.Topic(), "{}", protocol.HeaderWatch, "new")), "watches that nobody listens to give way")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err, _ = pull(t, look.Watch(ctx, n, view{}))()
	assert.ErrorIs(t, err, context.Canceled)
}

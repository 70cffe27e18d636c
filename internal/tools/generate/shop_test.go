package generate_test

import (
	"io"
	"math/big"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	natsserver "github.com/nats-io/nats-server/v2/server"
	natsgo "github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/cli"
	"github.com/reprise/reprise/internal/net/gateway"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/internal/testkit/browsertest"
	"github.com/reprise/reprise/internal/testkit/processtest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// The shop has what Sokoban lacks: awkward types, a long answer and players.
type (
	item  interface{ item() }
	sword struct{ Edge uint8 }
	sack  struct{ Items []item }
	_2D   struct{ X, Y float32 } // without its first letter, this is no name in either language

	everything struct {
		Name   string `json:"a */ name" reprise:"required"`
		Big    uint64
		Quoted int64 `json:",string"`
		Huge   *big.Int
		Speeds []float64
		Note   *string `json:",omitempty"`
		By     map[string]int64
		Held   item
		Place  _2D
		Next   *everything
	}

	shop struct {
		Sign  string
		Sales []int
	}
	edit struct {
		At, Cut int
		Text    string
	}
)

func (sword) item() {}
func (sack) item()  {}

var (
	echo  = bus.NewQuery[everything, everything]("shop", "echo")
	write = bus.NewCommand[edit]("shop", "write")
	sign  = bus.NewQuery[bus.None, string]("shop", "sign")
	sell  = bus.NewCommand[int]("shop", "sell", bus.ForPlayers)
	owed  = bus.NewEvent[int64]("shop", "owed", bus.ForOnePlayer)
	owe   = bus.NewCommand[int64]("shop", "owe", bus.ForPlayers)
	sales = bus.NewQuery[bus.None, []int]("shop", "sales", bus.ForPlayers)

	shopGame = &lifecycle.Game{
		Name:  "shop",
		Cases: []state.Cases{state.CasesOf(map[string]item{"sword": sword{}, "sack": sack{}})},
		Types: []lifecycle.Type{lifecycle.Define[shop]("shop",
			lifecycle.Answer(echo, func(_ *shop, _ *lifecycle.Context, e everything) (everything, error) { return e, nil }),
			lifecycle.Handle(write, func(s *shop, _ *lifecycle.Context, e edit) error {
				letters := []rune(s.Sign)
				s.Sign = string(letters[:e.At]) + e.Text + string(letters[e.At+e.Cut:])
				return nil
			}),
			lifecycle.Answer(sign, func(s *shop, _ *lifecycle.Context, _ bus.None) (string, error) { return s.Sign, nil }),
			lifecycle.Handle(sell, func(s *shop, _ *lifecycle.Context, n int) error { s.Sales = append(s.Sales, n); return nil }),
			lifecycle.Handle(owe, func(_ *shop, ctx *lifecycle.Context, n int64) error { owed.For("ann").Raise(ctx, n); return nil }),
			lifecycle.Raises(owed),
			lifecycle.Answer(sales, func(s *shop, _ *lifecycle.Context, _ bus.None) ([]int, error) { return s.Sales, nil }),
		)},
		Setup: func(ctx *lifecycle.Context) error {
			lifecycle.Register(ctx, state.IDFor("shop"), &shop{})
			return nil
		},
	}
)

// customer runs one part of testdata's shop.ts or Shop.cs against a URL.
type customer func(t *testing.T, part, url string)

func shopGenerator(t *testing.T, flags ...string) generator {
	return func(language, folder string) {
		cmd := cli.Command(shopGame)
		cmd.SetOut(io.Discard)
		cmd.SetArgs(append([]string{"generate", "--lang", language, "-o", folder}, flags...))
		require.NoError(t, cmd.Execute())
	}
}

func TestEachClientInAShop(t *testing.T) {
	suite := func(t *testing.T, dir, runtime, program string) {
		visit := func(t *testing.T, part, url string) {
			assert.Contains(t, run(t, dir, runtime, program, part, url), "done")
		}
		for name, test := range map[string]func(*testing.T, customer){
			"values come back as they were":              part("values"),
			"a watch takes compact patches":              patches,
			"a backlog above the player's rate is whole": backlog,
			"a call goes to another host only as resent": takeover,
			"a burst above the player's rate is whole":   part("burst"),
			"a mistake is named":                         part("mistakes"),
			"a watch ends with the game":                 part("quit"),
			"a dead connection is noticed":               silence,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t, visit)
			})
		}
	}
	t.Run("ts", func(t *testing.T) { suite(t, compileTypeScript(t, shopGenerator(t), "shop.ts"), "node", "program.mjs") })
	t.Run("csharp", func(t *testing.T) { suite(t, compileCSharp(t, shopGenerator(t), "Shop.cs"), "mono", "program.exe") })
}

func TestAPlayersClientHasItsPrivateEvents(t *testing.T) {
	_, _, url := openShop(t)
	assert.Contains(t, run(t, compileTypeScript(t, shopGenerator(t, "--players"), "debt.ts"), "node", "program.mjs", url), "done")
}

// openShop returns the owner's URL, through a proxy.
func openShop(t *testing.T) (*reprise.Node, *browsertest.Proxy, string) {
	node, err := reprise.Open(shopGame, reprise.Options{Dir: t.TempDir(), Authorize: func(_, password string) bool { return password != "wrong" }, PlayerRate: 50, PlayerBurst: 1})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, node.Close()) })
	address, err := url.Parse(node.URL())
	require.NoError(t, err)
	proxy := browsertest.NewProxy(t, address.Host)
	address.Host = proxy.Addr()
	return node, proxy, address.String()
}

// part is a test that the customer's program does alone.
func part(name string) func(*testing.T, customer) {
	return func(t *testing.T, visit customer) {
		_, _, url := openShop(t)
		visit(t, name, url)
	}
}

// patches has a long text edited 60 times. JSON Patch would send all of it each time.
func patches(t *testing.T, visit customer) {
	node, proxy, url := openShop(t)
	visit(t, "patches", url)
	text, err := sign.Call(t.Context(), node, bus.None{})
	require.NoError(t, err)
	assert.Less(t, proxy.Passed(), 6*len(text))
}

// backlog cuts the connection at the first sale, whose reply is lost. The player makes 99 more before it is back.
func backlog(t *testing.T, visit customer) {
	node, proxy, url := openShop(t)
	var once sync.Once
	defer node.Observe(func(step *bus.Step) {
		if step.Input().Topic == sell.Topic() {
			once.Do(func() { proxy.Cut(); proxy.Mend() })
		}
	})()
	visit(t, "backlog", url)
	sold, err := sales.Call(t.Context(), node, bus.None{})
	require.NoError(t, err)
	require.Len(t, sold, 100)
	assert.IsIncreasing(t, sold)
}

// silence stalls the network at the first sale.
func silence(t *testing.T, visit customer) {
	node, proxy, url := openShop(t)
	defer node.Observe(func(step *bus.Step) {
		if step.Input().Topic == sell.Topic() {
			proxy.Stall()
		}
	})()
	visit(t, "silence", url)
}

// takeover plays two hosts on a server that outlasts them. The second answers once the player has said that it is there.
func takeover(t *testing.T, visit customer) {
	server, err := natsserver.NewServer(&natsserver.Options{Host: "127.0.0.1", Port: natsserver.RANDOM_PORT, NoSigs: true})
	require.NoError(t, err)
	server.Start()
	defer server.Shutdown()
	require.True(t, server.ReadyForConnections(processtest.Patience))
	conn, err := natsgo.Connect(server.ClientURL(), natsgo.Timeout(time.Minute))
	require.NoError(t, err)
	defer conn.Close()

	host, pulsed, calls := "first", false, make(chan natsgo.Header, 1000)
	_, err = conn.Subscribe(protocol.Subjects(bus.DefaultNamespace).PlayerIn("ann")+">", func(msg *natsgo.Msg) {
		switch greets := strings.HasSuffix(msg.Subject, protocol.Here); {
		case greets && msg.Reply == "":
			pulsed = true
		case greets:
			assert.NoError(t, msg.RespondMsg(&natsgo.Msg{Header: natsgo.Header{gateway.HeaderHost: {host}}}))
		case msg.Header.Get(gateway.HeaderHost) == "first":
			host = "second"
			calls <- msg.Header
			assert.NoError(t, msg.RespondMsg(&natsgo.Msg{Header: natsgo.Header{gateway.HeaderHost: {host}, protocol.HeaderErrorCode: {"421"}}}))
		case pulsed:
			calls <- msg.Header
			assert.NoError(t, msg.Respond(nil))
		}
	})
	require.NoError(t, err)
	require.NoError(t, conn.Flush())
	visit(t, "takeover", server.ClientURL())

	first, last := <-calls, natsgo.Header{}
	for len(calls) > 0 {
		last = <-calls
	}
	assert.Equal(t, natsgo.Header{protocol.HeaderID: first[protocol.HeaderID], gateway.HeaderHost: {"second"}, protocol.HeaderWait: {"1"}}, last)
}

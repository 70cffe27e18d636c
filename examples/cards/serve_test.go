package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/examples/cards/briscola"
	"github.com/reprise/reprise/gametest"
)

const patience = time.Minute

// casino is a running serve.
type casino struct {
	t    *testing.T
	url  string
	stop func()
}

func start(t *testing.T, dir, listen string) casino {
	return startWith(t, config{dir: dir, listen: listen, tables: defaultTables})
}

func startWith(t *testing.T, flags config) casino {
	ctx, cancel := context.WithCancel(context.Background())
	urls := make(chan string, 1)
	var serving sync.WaitGroup
	serving.Go(func() {
		defer close(urls)
		flags.webSocket = "127.0.0.1:0"
		assert.NoError(t, serve(ctx, flags, slog.New(slog.DiscardHandler), func(url string) { urls <- url }))
	})
	c := casino{t, <-urls, func() { cancel(); serving.Wait() }}
	t.Cleanup(c.stop)
	return c
}

func (c casino) post(path, body string) (status int, answer []byte) {
	response, err := http.Post(c.url+path, "application/json", strings.NewReader(body))
	require.NoError(c.t, err)
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	require.NoError(c.t, err)
	return response.StatusCode, answer
}

func ask[T any](c casino, path, body string) (answer T) {
	status, data := c.post(path, body)
	require.Equal(c.t, http.StatusOK, status, "%s", data)
	require.NoError(c.t, json.Unmarshal(data, &answer))
	return answer
}

func (c casino) newTable() [2]ticket {
	first := ask[ticket](c, "/tables", `{"name": "Ada"}`)
	return [2]ticket{first, ask[ticket](c, "/tables/"+first.Table+"/seat", `{"name": "Grace"}`)}
}

// player is a [bus.Caller] over a WebSocket, and overhears all that it is allowed to.
type player struct {
	*natsgo.Conn
	prefix string
	heard  chan *natsgo.Msg
}

func (c casino) join(t ticket) (*player, error) {
	own := "_reprise." + t.Table + "." // docs/protocol.md lists the subjects
	mine := own + "player." + t.User
	url := ask[map[string]string](c, "/tables/"+t.Table+"/open", "{}")["websocket"]
	conn, err := natsgo.Connect(url, natsgo.UserInfo(t.Table+"."+t.User, t.Password), natsgo.CustomInboxPrefix(mine+".inbox"),
		natsgo.Timeout(patience), natsgo.NoReconnect(), natsgo.ErrorHandler(func(*natsgo.Conn, *natsgo.Subscription, error) {}))
	if err != nil {
		return nil, err
	}
	c.t.Cleanup(conn.Close)
	p := &player{conn, mine + ".in.", make(chan *natsgo.Msg, 1000)}
	subjects := []string{">", t.Table + ".>", own + "public.>", own + "player.>"}
	for _, user := range briscola.Users {
		subjects = append(subjects, own+"player."+user+".events.>", own+"player."+user+".inbox.>")
	}
	for _, subject := range subjects {
		_, err := conn.ChanSubscribe(subject, p.heard)
		require.NoError(c.t, err)
	}
	return p, conn.FlushTimeout(patience)
}

func (c casino) seat(t ticket) *player {
	p, err := c.join(t)
	require.NoError(c.t, err)
	return p
}

func (p *player) Call(_ context.Context, m bus.Message) (bus.Reply, error) {
	time.Sleep(time.Second / 100) // so that a seat's page is never refused for the test's haste
	reply, err := p.Request(p.prefix+m.Topic, m.Data, patience)
	if err != nil {
		return bus.Reply{}, err
	}
	if code, err := strconv.Atoi(reply.Header.Get("Nats-Service-Error-Code")); err == nil {
		return bus.Reply{}, &bus.Error{Code: code, Text: reply.Header.Get("Nats-Service-Error")}
	}
	return bus.Reply{Data: reply.Data}, nil
}

func (p *player) view(t *testing.T) briscola.View {
	view, err := briscola.Get.Call(t.Context(), p, bus.None{})
	require.NoError(t, err)
	return view
}

func TestPlayerLearnsNoCardBeforeItsTime(t *testing.T) {
	dir := t.TempDir()
	c := start(t, dir, "127.0.0.1:0")
	tickets := c.newTable()
	players := [2]*player{c.seat(tickets[0]), c.seat(tickets[1])}
	var overheard string
	for range 40 {
		mine, theirs := players[0].view(t), players[1].view(t)
		require.NoError(t, players[0].FlushTimeout(patience))
		for len(players[0].heard) > 0 {
			overheard += string((<-players[0].heard).Data)
		}
		for _, card := range slices.Concat(mine.Hand.Cards, theirs.Hand.Cards) {
			known := card == mine.Table.Trump || slices.Contains(mine.Hand.Cards, card)
			require.Equal(t, known, strings.Contains(overheard, fmt.Sprintf("%q", card)), "%s in %s", card, overheard)
		}
		turn := mine.Table.Turn
		card := []briscola.View{mine, theirs}[turn].Hand.Cards[0]
		require.NoError(t, briscola.Play.Call(t.Context(), players[turn], briscola.Move{Card: card}))
	}
	assert.True(t, players[0].view(t).Table.Over)
	c.stop()
	gametest.VerifyLogs(t, briscola.Game, filepath.Join(dir, tickets[0].Table))
}

func TestTablesAreApartAndSurviveARestart(t *testing.T) {
	tables := 10
	if os.Getenv("REPRISE_SOAK") == "1" {
		tables = defaultTables
	}
	dir := t.TempDir()
	c := start(t, dir, "127.0.0.1:0")
	views, deals := map[ticket]briscola.View{}, map[string]bool{}
	var last ticket
	for range tables {
		south := c.newTable()[0]
		p := c.seat(south)
		require.NoError(t, briscola.Play.Call(t.Context(), p, briscola.Move{Card: p.view(t).Hand.Cards[0]}))
		views[south] = p.view(t)
		deals[fmt.Sprint(views[south])] = true

		_, err := c.join(ticket{south.Table, "south", last.Password})
		require.ErrorIs(t, err, natsgo.ErrAuthorization, "another table's password")
		_, err = c.join(ticket{south.Table, "north", south.Password})
		require.ErrorIs(t, err, natsgo.ErrAuthorization, "the other seat's password")
		last = south
	}
	assert.Greater(t, len(deals), tables/2, "each table has a seed of its own")

	c.stop()
	c = start(t, dir, "127.0.0.1:0")
	for south, before := range views {
		assert.Equal(t, before, c.seat(south).view(t))
	}
}

func TestARequestThatIsSentAgainGetsTheSameSeat(t *testing.T) {
	dir := t.TempDir()
	c := start(t, dir, "127.0.0.1:0")
	const create = `{"name": "Ada", "house": true, "key": "a key to keep"}`
	first := ask[ticket](c, "/tables", create)
	assert.Equal(t, first, ask[ticket](c, "/tables", create))
	for _, key := range []string{"a key to keep", "house"} {
		status, _ := c.post("/tables/"+first.Table+"/seat", fmt.Sprintf(`{"name": "Ada", "key": %q}`, key))
		assert.Equal(t, http.StatusConflict, status, "the house's seat, with %q", key)
	}
}

func TestAGameInProgressTakesThePlaceOfAnEmptyTable(t *testing.T) {
	flags := config{dir: t.TempDir(), listen: "127.0.0.1:0", tables: 3}
	c := startWith(t, flags)
	games := [][2]ticket{c.newTable(), c.newTable(), c.newTable()}
	c.stop()

	flags.tables = 1
	c = startWith(t, flags)
	playing := c.seat(games[0][0])
	before := playing.view(t)
	for range 5 {
		for _, game := range games[1:] {
			ask[any](c, "/tables/"+game[0].Table+"/open", "{}")
		}
	}
	assert.Equal(t, before, playing.view(t), "a table with a player stays open")

	c.seat(games[1][0]).view(t)
	status, _ := c.post("/tables/"+games[2][0].Table+"/open", "{}")
	assert.Equal(t, http.StatusTooManyRequests, status, "twice the limit are in use")
}

func TestLobbyRefusals(t *testing.T) {
	dir := t.TempDir()
	c := start(t, dir, "127.0.0.1:0")
	full := c.newTable()[0].Table
	for _, bad := range []struct {
		path, body string
		status     int
	}{
		{"/tables", `{"name": " "}`, 400},
		{"/tables", `{"name": "` + strings.Repeat("x", 25) + `"}`, 400},
		{"/tables", strings.Repeat(" ", maxRequest) + `{"name": "Ada"}`, 400},
		{"/tables/" + full + "/seat", `{"name": "Late"}`, 409},
		{"/tables/" + full + "/invitation", `{"key": "another"}`, 409},
		{"/tables/" + full + "/invitation", "{}", 409},
		{"/tables/unknown/invitation", "{}", 404},
		{"/tables/unknown/seat", `{"name": "Ada"}`, 404},
		{"/tables/secret/open", "{}", 404},
		{"/tables/..%2F" + filepath.Base(dir) + "%2F" + full + "/open", "{}", 404},
	} {
		status, answer := c.post(bad.path, bad.body)
		assert.Equal(t, bad.status, status, bad.path)
		assert.NotContains(t, string(answer), "password")
	}
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, entries, 2, "the secret and one table")

	err = serve(t.Context(), config{dir: dir, listen: ":0", tables: 1}, nil, nil)
	assert.ErrorContains(t, err, "--tls-cert")
}

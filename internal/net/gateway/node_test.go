package gateway_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	natsgo "github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/internal/logfile"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/internal/testkit/hosttest"
	"github.com/reprise/reprise/lifecycle"
	"github.com/reprise/reprise/state"
)

// bank keeps a balance for each sender.
type bank struct{ Balances map[string]int }

var (
	deposit = bus.NewCommand[int]("bank", "deposit", bus.ForPlayers)
	balance = bus.NewQuery[bus.None, int]("bank", "balance", bus.ForPlayers)
	wipe    = bus.NewCommand[bus.None]("bank", "wipe")
	wiped   = bus.NewEvent[bus.None]("bank", "wiped", bus.ForPlayers)
)

var bankGame = &lifecycle.Game{
	Name: "bank",
	Types: []lifecycle.Type{lifecycle.Define[bank]("bank",
		lifecycle.Handle(deposit, func(b *bank, ctx *lifecycle.Context, n int) error {
			if n <= 0 {
				return bus.ErrRefused.Withf("a deposit is positive")
			}
			b.Balances[ctx.Sender()] += n
			return nil
		}),
		lifecycle.Answer(balance, func(b *bank, ctx *lifecycle.Context, _ bus.None) (int, error) { return b.Balances[ctx.Sender()], nil }),
		lifecycle.Handle(wipe, func(*bank, *lifecycle.Context, bus.None) error { panic("the vault is stuck") }),
		lifecycle.Raises(wiped),
	)},
	Setup: func(ctx *lifecycle.Context) error {
		lifecycle.Register(ctx, state.IDFor("bank"), &bank{map[string]int{}})
		return nil
	},
}

const (
	app            = protocol.Subjects(bus.DefaultNamespace)
	playerPassword = "open-sesame-1234"
)

// node is the whole product behind the gateway: machine, log and saves.
type node struct {
	*reprise.Node
	dir string
	t   testing.TB
}

func openNode(t testing.TB, o reprise.Options) node { return openGame(t, bankGame, o) }

func openGame(t testing.TB, game *lifecycle.Game, o reprise.Options) node {
	o.Dir, o.Authorize = t.TempDir(), func(_, password string) bool { return password == playerPassword }
	n, err := reprise.Open(game, o)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, n.Close()) })
	return node{n, o.Dir, t}
}

func (n node) owner() *hosttest.Conn { return hosttest.Connect(n.t, n.URL()) }

func (n node) url() *url.URL {
	u, err := url.Parse(n.URL())
	require.NoError(n.t, err)
	return u
}

func (n node) player(name string) *hosttest.Conn {
	return hosttest.Connect(n.t, n.url().Host, natsgo.UserInfo(name, playerPassword), natsgo.CustomInboxPrefix(app.PlayerInbox(name)))
}

// readLog closes the node, and visits each step in its log.
func (n node) readLog(visit func(*bus.Step)) {
	require.NoError(n.t, n.Close())
	var decoder block.Decoder
	for b, err := range logfile.Blocks(filepath.Join(n.dir, "sessions"), 1) {
		require.NoError(n.t, err)
		for step, err := range decoder.Steps(b) {
			if err != nil {
				n.t.Fatal(err)
			}
			visit(step)
		}
	}
}

func TestNodeAnswersWithTheCodeOfEachRefusal(t *testing.T) {
	c := openNode(t, reprise.Options{}).owner()
	for _, bad := range []struct {
		subject, payload string
		code             int
		logged           bool
	}{
		{"app.bank.deposit", "{", 400, false},
		{"app.bank.deposit", `"one"`, 400, false},
		{"app.bank.wiped", "", 403, false},
		{"app.lifecycle.boot", "", 403, false},
		{"app.bank.rob", "", 404, false},
		{"app.bank.deposit", "-1", 409, true},
		{"app.bank.deposit", "1" + strings.Repeat(" ", bus.MaxPayload), 413, false},
		{"app.bank.wipe", "", 500, true},
	} {
		reply := c.Ask(bad.subject, bad.payload)
		assert.Equal(t, bad.code, hosttest.Code(reply), "%s: %v", bad.subject, reply.Header)
		assert.Equal(t, bad.logged, reply.Header.Get(protocol.HeaderSeq) != "", bad.subject)
		assert.Zero(t, hosttest.Code(c.Ask("app.bank.deposit", "1")), "after %s", bad.subject)
	}
	assert.Equal(t, "8", string(c.Ask("app.bank.balance", "").Data))
}

func TestResendAppliesOnceAndGetsTheFirstReply(t *testing.T) {
	c := openNode(t, reprise.Options{}).owner()
	require.Zero(t, hosttest.Code(c.Ask("app.save.write", `{"slot": "empty"}`)))
	next := c.Listen("app.bank.deposit")
	require.NoError(t, c.PublishMsg(&natsgo.Msg{Subject: "app.bank.deposit", Reply: "lost", Data: []byte("5"), Header: natsgo.Header{protocol.HeaderID: {"a"}}}))

	resent := c.Ask("app.bank.deposit", "5", protocol.HeaderID, "a")
	assert.Equal(t, next().Header.Get(protocol.HeaderSeq), resent.Header.Get(protocol.HeaderSeq))
	assert.Equal(t, "5", string(c.Ask("app.bank.balance", "").Data))

	require.Zero(t, hosttest.Code(c.Ask("app.save.load", `{"slot": "empty"}`)))
	assert.Equal(t, resent.Header, c.Ask("app.bank.deposit", "5", protocol.HeaderID, "a").Header)
	assert.Equal(t, "0", string(c.Ask("app.bank.balance", "").Data))
}

func TestEqualIDsOfTwoPlayersDoNotCollide(t *testing.T) {
	n := openNode(t, reprise.Options{})
	for name, amount := range map[string]string{"ann": "3", "bob": "40"} {
		c := n.player(name)
		for range 2 {
			c.Ask(app.PlayerIn(name)+"bank.deposit", amount, protocol.HeaderID, "1")
		}
		assert.Equal(t, amount, string(c.Ask(app.PlayerIn(name)+"bank.balance", "", protocol.HeaderID, "2").Data))
	}
}

func TestPlayerMayUseOnlyWhatIsOpenToPlayers(t *testing.T) {
	n := openNode(t, reprise.Options{})
	require.Zero(t, hosttest.Code(n.owner().Ask("app.save.write", `{"slot": "a"}`)))
	ann := n.player("ann")
	for _, topic := range []string{
		"save.load", "save.write", "save.list", "scene.load", "lifecycle.quit", "lifecycle.join", "record.list",
		"application.quit", "application.get", "bank.wipe", "bank.wiped", "chat.undeclared",
	} {
		for _, headers := range [][]string{nil, {protocol.HeaderKind, "event"}} {
			assert.Equal(t, 403, hosttest.Code(ann.Ask(app.PlayerIn("ann")+topic, `{"slot": "a"}`, headers...)), topic)
		}
	}
	n.readLog(func(step *bus.Step) { assert.NotEqual(t, "player:ann", step.Input().Source) })
}

func TestCredentialsReachNoLog(t *testing.T) {
	path := filepath.Join(t.TempDir(), "warnings")
	warnings, err := os.Create(path)
	require.NoError(t, err)
	defer warnings.Close()
	n := openNode(t, reprise.Options{Logger: slog.New(slog.NewTextHandler(warnings, &slog.HandlerOptions{Level: slog.LevelDebug}))})
	ownerPassword, _ := n.url().User.Password()

	_, err = natsgo.Connect(n.url().Host, natsgo.UserInfo("bob", playerPassword+"!"))
	require.Error(t, err)
	ann := n.player("ann")
	require.NoError(t, ann.Publish(app.PlayerIn("ann")+"a.b.c", nil))
	ann.Ask(app.PlayerIn("ann")+"bank.deposit", "1", "Authorization", playerPassword)
	written := [][]byte{n.owner().Ask(app.Status(), "").Data}

	n.readLog(func(step *bus.Step) {
		for _, m := range step.Messages {
			written = append(written, m.Data, m.Blob, []byte(m.Source+m.ID+m.Stream))
		}
	})
	require.NoError(t, filepath.WalkDir(filepath.Dir(n.dir), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var data []byte
			data, err = os.ReadFile(path)
			written = append(written, data)
		}
		return err
	}))
	all := string(bytes.Join(written, nil))
	require.True(t, strings.Contains(all, "player:ann") && strings.Contains(all, "refused a message"), "the search covers both logs")
	assert.False(t, strings.Contains(all, playerPassword))
	assert.False(t, strings.Contains(all, ownerPassword))
}

func TestAnyJSONComesBackByteForByte(t *testing.T) {
	corpus := os.Getenv("REPRISE_CORPUS")
	if corpus == "" {
		t.Skip("REPRISE_CORPUS is not set")
	}
	paths, err := filepath.Glob(filepath.Join(corpus, "json", "*.json"))
	require.NoError(t, err)
	require.Len(t, paths, 95)

	n := openNode(t, reprise.Options{})
	c := n.owner()
	next := c.Listen("app.corpus.text")
	sent, logged := map[string]string{}, map[string]string{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		reply := c.Ask("app.corpus.text", string(text), protocol.HeaderKind, "event")
		require.Nil(t, protocol.ErrorOf(reply), path)
		assert.Equal(t, text, next().Data, path)
		sent[reply.Header.Get(protocol.HeaderSeq)] = string(text)
	}
	n.readLog(func(step *bus.Step) {
		if in := step.Input(); in.Topic == "corpus.text" {
			logged[strconv.FormatUint(in.Seq, 10)] = string(in.Data)
		}
	})
	assert.Equal(t, sent, logged)
}

// Whatever the owner sends, the game goes on.
func FuzzOwnersMessage(f *testing.F) {
	f.Add(uint8(0), "Nats-Msg-Id", "a", []byte("1"))
	f.Add(uint8(1), "Reprise-To", state.IDFor("bank").String(), []byte("{}"))
	f.Add(uint8(2), "Reprise-Kind", "answer", []byte("null"))
	f.Add(uint8(3), "Reprise-Offset", "0", []byte(`{"from": 1, "offset": 99999999}`))
	f.Add(uint8(4), "Reprise-Receipt", "1", []byte(numbered(1, bus.Message{Topic: "bank.deposit", Data: []byte("1")}))[4:])
	f.Add(uint8(4), "Reprise-Batch", "a", []byte(numbered(2, bus.Message{Topic: "lifecycle.rejected", Err: bus.ErrFailed}))[4:])
	subjects := []string{"app.bank.deposit", "app.bank.balance", "app.chat.said", app.Feed(), app.Batch()}
	c := openNode(f, reprise.Options{NoSync: true}).owner()
	f.Fuzz(func(t *testing.T, which uint8, header, value string, data []byte) {
		msg := &natsgo.Msg{Subject: subjects[int(which)%len(subjects)], Header: natsgo.Header{header: {value}}, Data: data}
		if msg.Subject == app.Batch() {
			msg.Header.Set(protocol.HeaderSource, "client:fuzz")
			msg.Data = append(binary.LittleEndian.AppendUint32(nil, crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))), data...)
		}
		// A poll may wait, and a batch whose numbers skip backwards gets no receipt.
		if _, err := c.RequestMsg(msg, time.Second); errors.Is(err, natsgo.ErrBadHeaderMsg) {
			t.Skip()
		}
		reply, err := c.Request("app.bank.balance", nil, hosttest.Timeout)
		require.NoError(t, err)
		require.Nil(t, protocol.ErrorOf(reply))
	})
}

package gateway_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	natsgo "github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/client"
	"github.com/reprise/reprise/internal/block"
	"github.com/reprise/reprise/internal/net/gateway"
	"github.com/reprise/reprise/internal/net/protocol"
	"github.com/reprise/reprise/internal/testkit/hosttest"
)

// numbered returns a batch of the stream "s", from number first.
func numbered(first uint64, inputs ...bus.Message) string {
	var b block.Builder
	for i, in := range inputs {
		in.Stream, in.N = "s", first+uint64(i)
		b.Add(&bus.Step{Messages: []bus.Message{in}})
	}
	return string(b.Seal().Frame)
}

func askForReceipt(g *hosttest.Game, c *hosttest.Conn, batch string) *natsgo.Msg {
	return c.Ask(g.Subjects.Batch(), batch, protocol.HeaderSource, "client:a", gateway.HeaderReceipt, "1")
}

func connect(t *testing.T, g *hosttest.Game, o client.Options) *client.Client {
	c, err := client.Connect(g.Mount.URL(), o)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	return c
}

func noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it never fails
	return data
}

var (
	plain      = bus.Message{Topic: "test.plain"}
	plainEvent = bus.NewEvent[json.RawMessage]("test", "plain")
)

func TestReceiptGivesEachInputsFate(t *testing.T) {
	g := hosttest.Start(t)
	reply := askForReceipt(g, g.Owner(t), numbered(1,
		plain, bus.Message{Topic: "test.echo", Data: []byte("7")}, bus.Message{Topic: "test.refuse", Data: []byte(`"no"`), Source: "host"}))

	var receipt gateway.Receipt
	require.NoError(t, receipt.Decode(reply.Data))
	assert.Equal(t, []uint64{1, 2, 4}, receipt.Seqs)
	assert.Equal(t, []gateway.Note{{Index: 1, Data: []byte("7")}, {Index: 2, Err: bus.ErrRefused.Withf("no")}}, receipt.Notes)
	assert.Equal(t, "client:a", g.Inputs()[2].Source)
}

func TestReceiptFitsOneMessage(t *testing.T) {
	g := hosttest.Start(t)
	refused := bus.Message{Topic: "test.refuse", Data: fmt.Appendf(nil, "%q", strings.Repeat("x", 2000))}
	reply := askForReceipt(g, g.Owner(t), numbered(1, slices.Repeat([]bus.Message{refused}, gateway.MaxBatchInputs)...))
	assert.Less(t, len(reply.Data), 600<<10)

	var receipt gateway.Receipt
	require.NoError(t, receipt.Decode(reply.Data))
	assert.ErrorIs(t, receipt.Notes[0].Err, bus.ErrRefused)
	assert.True(t, receipt.Notes[gateway.MaxBatchInputs-1].OnFeed)
}

func TestBatchThatDoesNotContinueItsStream(t *testing.T) {
	g := hosttest.Start(t)
	c := g.Owner(t)
	assert.Equal(t, 410, hosttest.Code(askForReceipt(g, c, numbered(5, plain))), "a stream that the host does not know")
	assert.Equal(t, 0, hosttest.Code(askForReceipt(g, c, numbered(1, plain, plain))))
	for _, resent := range []string{numbered(2, plain, plain), numbered(1, plain)} {
		var receipt gateway.Receipt
		require.NoError(t, receipt.Decode(askForReceipt(g, c, resent).Data))
		assert.Equal(t, &gateway.Position{N: 3, Seq: 3}, receipt.Position)
	}
	assert.JSONEq(t, `{"n": 3, "seq": 3, "noted": 0, "forgotten": 0}`, string(askForReceipt(g, c, numbered(5, plain)).Data))
	assert.EqualValues(t, 3, g.Seq())
}

func TestBatchLimits(t *testing.T) {
	g := hosttest.Start(t)
	c := g.Owner(t)
	piece := func(name string, offset, size int) int {
		return hosttest.Code(c.Ask(g.Subjects.Batch(), "data", protocol.HeaderSource, "guest:a",
			gateway.HeaderBatch, name, gateway.HeaderOffset, strconv.Itoa(offset), gateway.HeaderSize, strconv.Itoa(size)))
	}
	assert.Equal(t, 413, hosttest.Code(askForReceipt(g, c, numbered(1, make([]bus.Message, gateway.MaxBatchInputs+1)...))))
	assert.Equal(t, 400, hosttest.Code(askForReceipt(g, c, numbered(0, plain))))
	assert.Equal(t, 413, piece("a", 0, gateway.MaxBatch+1))
	assert.Equal(t, 400, piece("a", 7, 10))
	assert.Equal(t, 409, piece("a", 4, 10))
	assert.Equal(t, 0, piece("a", 0, gateway.MaxBatch))
	assert.Equal(t, 0, piece("b", 0, gateway.MaxBatch))
	assert.Equal(t, 429, piece("c", 0, gateway.MaxBatch))
	assert.Zero(t, g.Seq())
}

func TestGuestsInputsKeepTheirFieldsAndApplyOnce(t *testing.T) {
	g := hosttest.Start(t)
	c := connect(t, g, client.Options{Name: "ai", Guest: true})
	inputs := []bus.Message{
		{Kind: bus.KindEvent, Topic: "a.b", Stream: "raised", N: 1, Cause: 9, From: [16]byte{1}, Audience: "ann", Data: []byte("1")},
		{Kind: bus.KindEvent, Topic: "a.b", Stream: "captures", N: 1, Blob: noise(3*gateway.MaxPiece + 5)},
		{Kind: bus.KindAnswer, Topic: "a.c", Stream: "raised", N: 2, Err: bus.ErrFailed},
	}
	require.NoError(t, c.Relay(t.Context(), inputs[:2]...))
	require.NoError(t, c.Relay(t.Context(), inputs...))
	require.NoError(t, c.Flush(t.Context()))
	gap := g.Owner(t).Ask(g.Subjects.Batch(), numbered(2, plain), protocol.HeaderSource, "guest:ai")
	assert.Equal(t, bus.ErrRefused.Code, hosttest.Code(gap))

	for step, err := range c.Steps(t.Context(), 1) {
		require.NoError(t, err)
		in := *step.Input()
		want := inputs[in.Seq-1]
		want.Seq, want.Source = in.Seq, "guest:ai"
		require.True(t, assert.ObjectsAreEqual(want, in), "input %d", in.Seq)
		if in.Seq == 3 {
			break
		}
	}
	assert.EqualValues(t, 3, g.Seq())
}

func TestFeedServesAnySeqFromMemoryOrHistory(t *testing.T) {
	g := hosttest.Start(t)
	c := connect(t, g, client.Options{})
	r := rand.New(rand.NewPCG(1, 2))
	var sent [][]byte
	for range 60 { // far more than the feed keeps in memory
		data := fmt.Appendf(nil, `"%x"`, noise(r.IntN(400_000)))
		sent = append(sent, data)
		require.NoError(t, client.Send(c, plainEvent, data))
	}
	require.NoError(t, c.Flush(t.Context()))

	for _, from := range []uint64{1, 23, 59, 60} {
		for step, err := range c.Steps(t.Context(), from) {
			require.NoError(t, err)
			m := step.Input()
			require.Equal(t, from, m.Seq)
			require.True(t, bytes.Equal(sent[from-1], m.Data), "seq %d", from)
			if from++; from > 60 {
				break
			}
		}
	}
}

func TestPollThatFindsNothingEndsEmpty(t *testing.T) {
	g := hosttest.Start(t)
	c := g.Owner(t)
	c.Ask("app.test.plain", "")
	reply := c.Ask(g.Subjects.Feed(), `{"from": 2, "wait_ms": 10}`)
	assert.Empty(t, reply.Data)
	assert.Equal(t, "1", reply.Header.Get(gateway.HeaderLast))
}

// The client's connection stays up, as it does on a cluster, and the old host never answers again.
func TestClientCarriesOnWithAHostThatTakesOver(t *testing.T) {
	g := hosttest.Start(t)
	c := connect(t, g, client.Options{})
	_, err := c.Call(t.Context(), plain)
	require.NoError(t, err)

	require.NoError(t, g.Gateway().Close())
	swallowed, err := g.Mount.Conn().SubscribeSync(g.Subjects.Batch())
	require.NoError(t, err)
	require.NoError(t, g.Mount.Conn().Flush())
	require.NoError(t, client.Send(c, plainEvent, json.RawMessage("{}")))
	_, err = swallowed.NextMsg(hosttest.Timeout)
	require.NoError(t, err)

	g.Serve(t, gateway.Options{LastSeq: 1})
	reply, err := c.Call(t.Context(), plain)
	require.NoError(t, err)
	assert.EqualValues(t, 3, reply.Seq)
}

// A host that wakes after a takeover must not tell a client to renumber what its successor has taken.
func TestOnlyTheHostThatABatchNamesJudgesIt(t *testing.T) {
	g := hosttest.Start(t)
	c := g.Owner(t)
	host := c.Ask(g.Subjects.Feed(), "{}").Header.Get(gateway.HeaderHost)
	send := func(first uint64) int {
		return hosttest.Code(c.Ask(g.Subjects.Batch(), numbered(first, plain), protocol.HeaderSource, "client:a", gateway.HeaderReceipt, "1", gateway.HeaderHost, host))
	}
	assert.Zero(t, send(1))

	require.NoError(t, g.Gateway().Close())
	g.Serve(t, gateway.Options{LastSeq: 1})
	assert.Equal(t, []int{421, 421}, []int{send(2), send(7)})
	assert.EqualValues(t, 1, g.Seq())
}
